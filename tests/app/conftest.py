import pytest

from tests.footage import film
from tests.serving import Server
from tests.site import Site

NO_FACES = {"name": "no-faces", "rules": [{"labels": ["face_female", "face_male"]}]}


@pytest.fixture(scope="session", params=["embedded", "celery"])
def server(tmp_path_factory, request):
    """Every test that uses this is part of the one contract that both modes keep."""
    settings = request.getfixturevalue("cluster")() if request.param == "celery" else {}
    settings |= {"max_upload_bytes": "30MB", "workers": 2, "allowed_hosts": "127.0.0.1"}
    settings |= {"webhook_retry_seconds": "0.2,0.2,0.2", "webhook_timeout_seconds": 4}
    with Server(tmp_path_factory.mktemp("server") / "data", **settings) as server:
        assert server.http.post("/v1/policies", json=NO_FACES).status_code == 201
        yield server


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Ten minutes, which keep a worker busy for long enough to be interrupted."""
    path = film(tmp_path_factory.mktemp("footage") / "long.ts", seconds=5, rate=1)
    path.write_bytes(path.read_bytes() * 120)
    return path


@pytest.fixture
def site():
    with Site() as site:
        yield site
