import pytest

from reelguard.errors import UnavailableError
from reelguard.queue.broker import WakeUps
from tests.servers import TlsRedis


@pytest.fixture(scope="module")
def tls_redis():
    with TlsRedis() as server:
        yield server


@pytest.mark.parametrize(
    ("host", "query", "trusted", "accepted"),
    [
        ("localhost", "", False, False),
        ("localhost", "", True, True),
        ("127.0.0.1", "", True, False),
        ("localhost", "?ssl_ca_certs=CA", False, True),
        ("127.0.0.1", "?ssl_ca_certs=CA", False, False),
        ("127.0.0.1", "?ssl_ca_certs=CA&ssl_check_hostname=false", False, True),
        ("127.0.0.1", "?ssl_check_hostname=false", False, False),
        ("127.0.0.1", "?ssl_cert_reqs=none", False, True),
    ],
)
def test_certificate_and_name_are_checked(tls_redis, monkeypatch, host, query, trusted, accepted):
    authority = str(tls_redis.folder / "ca.pem")
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", authority)
    hints = WakeUps(f"rediss://{host}:{tls_redis.port}/0{query.replace('CA', authority)}", None)
    hints.add()
    if accepted:
        hints.publish()
    else:
        with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
            hints.publish()
