"""Senders that never finish a request are cut off, and stall nobody else."""

import resource
import select
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from tests.serving import Server, eventually

JSON = "Authorization: Bearer KEY\r\nContent-Type: application/json\r\nContent-Length: 9999\r\n\r\n"
HALVES = {
    "header": "GET /healthz HTTP/1.1\r\nHost: x\r\nX-Slow: ",
    "second header": "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /healthz HTTP/1.1\r\nX-Slow: ",
    "refused body": "POST /v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n\r\n",
    "policy": f"POST /v1/policies HTTP/1.1\r\nHost: x\r\n{JSON}{{",
    "link": f"POST /v1/jobs HTTP/1.1\r\nHost: x\r\n{JSON}{{",
    "form": "POST /sign-in HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n\r\nkey=",
}
UPLOAD = (
    "POST /v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer KEY\r\nContent-Length: 2\r\n\r\nv"
)


def begin(server, text):
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)
    connection.sendall(text.replace("KEY", server.key).encode())
    return connection


def hold(server, site):
    """A request that is waiting for a job, which goes on until the site closes."""
    site.routes["/v"] = site.hang
    job = server.http.post("/v1/jobs", json={"url": f"{site.url}/v"}).json()
    headers = "Host: x\r\nAuthorization: Bearer KEY\r\nPrefer: wait=60\r\n\r\n"
    return job, begin(server, f"GET /v1/jobs/{job['id']} HTTP/1.1\r\n{headers}")


def trickle_until_closed(connection):
    """What the server said before it closed the connection."""
    said = bytearray()

    def closed():
        with suppress(ConnectionError):
            while select.select([connection], [], [], 0)[0]:
                said.extend(data := connection.recv(4096))
                if not data:
                    return True
            connection.sendall(b" ")
            return False
        return True

    with connection:
        eventually(closed, 20)
    return said


def test_trickled_request_is_cut_off_but_not_a_slow_upload_or_a_wait(tmp_path, site):
    with Server(tmp_path, workers=1, request_seconds=0.5, allowed_hosts="127.0.0.1") as server:
        (job, waiting), upload = hold(server, site), begin(server, UPLOAD)
        statuses = {
            name: trickle_until_closed(begin(server, half))[9:12] for name, half in HALVES.items()
        }
        answered = {"header": b"", "second header": b"200", "refused body": b"401"}
        assert statuses == answered | dict.fromkeys(("policy", "link", "form"), b"408")
        with waiting, upload:
            upload.sendall(b"v")
            server.act(job, "cancel")
            assert (upload.recv(12)[9:], waiting.recv(12)[9:]) == (b"202", b"200")


@pytest.fixture(scope="module")
def few_files(tmp_path_factory):
    data = tmp_path_factory.mktemp("server") / "data"
    wrapper = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    with Server(data, wrapper, workers=1, allowed_hosts="127.0.0.1") as server:
        yield server


@pytest.mark.parametrize("half", ["", *HALVES.values()], ids=["nothing", *HALVES])
def test_more_half_requests_than_open_files_stall_nobody(few_files, site, half):
    server, before = few_files, few_files.uploads()
    (job, waiting), upload = hold(server, site), begin(server, UPLOAD)
    eventually(lambda: server.uploads() - before)
    with waiting, upload, ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(begin(server, half))
        with server.client(server.key) as caller:
            assert caller.get("/healthz", timeout=20).status_code == 200
            assert caller.post("/v1/jobs", content=b"video").status_code == 202
            upload.sendall(b"v")
            assert caller.post(f"/v1/jobs/{job['id']}/cancel").status_code == 200
        assert (upload.recv(12)[9:], waiting.recv(12)[9:]) == (b"202", b"200")
    assert "Traceback" not in server.log.read_text()


def test_soft_limit_on_open_files_is_raised(tmp_path):
    wrapper = ["sh", "-c", 'ulimit -Sn 256 && ulimit -Hn 1000 && exec "$@"', "sh"]
    with Server(tmp_path, wrapper, workers=1) as server:
        assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
