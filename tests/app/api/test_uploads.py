"""Bad uploads are refused by name, as early as they can be, and leave nothing behind."""

import os
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.serving import WAIT, Server, eventually, problem

BOUNDARY = {"Content-Type": "multipart/form-data; boundary=x"}
FILE_PART = b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\nvideo'


def begin_upload(server, size, key=None, query="", headers=""):
    """Send the headers alone."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)
    connection.sendall(
        f"POST /v1/jobs{query} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key or server.key}\r\n"
        f"{headers}Content-Length: {size}\r\n\r\n".encode()
    )
    return connection


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"size": 1000, "key": "wrong"}, b"401"),
        ({"size": 21 * 2**30}, b"413"),
        ({"size": 1000, "query": "?policy=nope"}, b"422"),
    ],
)
def test_refusal_comes_before_any_of_the_body(server, request_, status):
    with begin_upload(server, **request_) as connection:
        assert connection.recv(12).endswith(status)


@pytest.mark.parametrize(
    ("request_", "status", "code", "named"),
    [
        ({"content": b""}, 422, "empty_file", "empty"),
        ({"files": {"file": ("v.mp4", b"")}}, 422, "empty_file", "empty"),
        ({"content": [bytes(2**20)] * 29}, 413, "too_large", "REELGUARD_MAX_UPLOAD_BYTES"),
        ({"content": b"v", "params": {"polcy": "strict"}}, 422, "invalid_request", "polcy"),
        ({"content": b"v", "params": {"priority": "now"}}, 422, "invalid_request", "priority"),
        ({"content": b"v", "params": {"metadata": "{"}}, 422, "invalid_request", "metadata"),
        ({"content": b"v", "params": {"metadata": "[]"}}, 422, "invalid_request", "metadata"),
        (
            {"content": b"v", "params": {"metadata": '{"a":1e999}'}},
            422,
            "invalid_request",
            "metadata",
        ),
        (
            {"content": b"v", "params": {"metadata": '{"a":' * 40 + "1" + "}" * 40}},
            422,
            "invalid_request",
            "nested",
        ),
        ({"content": b"v", "params": {"external_id": "x" * 2000}}, 422, "invalid_request", "512"),
        (
            {"content": b"v", "params": "policy=strict&policy=default"},
            422,
            "invalid_request",
            "twice",
        ),
        ({"files": {"file": b"v"}, "data": {"policy": "nope"}}, 422, "unknown_policy", "nope"),
        (
            {"files": {"file": b"v"}, "data": {"metadata": "x" * 70000}},
            422,
            "invalid_form",
            "limit",
        ),
        ({"files": {"video": b"v"}}, 422, "no_file", "'video'"),
        ({"files": [("file", b"v"), ("file", b"w")]}, 422, "several_files", "one file"),
        ({"content": FILE_PART, "headers": BOUNDARY}, 422, "invalid_form", "closing boundary"),
        ({"content": b"video", "headers": BOUNDARY}, 422, "invalid_form", "multipart"),
    ],
)
def test_bad_upload_is_refused_by_name(server, request_, status, code, named):
    before = server.uploads()
    answer = server.http.post("/v1/jobs", **request_)
    assert problem(answer) == (status, code)
    assert named in answer.json()["detail"]
    assert server.uploads() <= before


def test_broken_connection_leaves_no_file_and_no_job(server):
    before = server.uploads()
    with begin_upload(server, 10**7, query="?external_id=broken") as connection:
        connection.sendall(bytes(2**21))
        # A bucket shows nothing until an object is whole.
        eventually(lambda: server.celery or server.uploads() - before)
    eventually(lambda: server.uploads() <= before)
    assert server.http.get("/v1/jobs?external_id=broken").json()["items"] == []


def test_upload_that_stalls_is_dropped(tmp_path):
    with Server(tmp_path, upload_idle_seconds=0.2, workers=1) as server:
        with begin_upload(server, 1000) as connection:
            assert connection.recv(12).endswith(b"408")
        assert not server.uploads()


def test_upload_that_would_eat_the_reserve_gets_507(tmp_path):
    server = Server(tmp_path, workers=1, max_upload_bytes="900PB")
    with server, begin_upload(server, 800 * 10**15) as connection:
        assert connection.recv(12).endswith(b"507")


@pytest.mark.parametrize("reserve", ["", 0])
def test_disk_that_really_fills_gives_507_and_harms_no_other_job(tmp_path, minute_video, reserve):
    mount = f'mount -t tmpfs -o size=40m tmpfs {tmp_path} && exec "$@"'
    wrapper = ["unshare", "--mount", "--map-root-user", "sh", "-c", mount, "sh"]
    if subprocess.run(["env", *wrapper, "true"], capture_output=True).returncode:
        pytest.skip("a small disk can't be mounted here")
    with Server(tmp_path, wrapper, workers=1, reserved_disk_bytes=reserve) as server:
        running = server.submit(minute_video)
        answer = server.http.post("/v1/jobs", content=iter([os.urandom(2**20)] * 50))
        assert problem(answer) == (507, "disk_full")
        assert server.job(running, WAIT)["verdict"] == "safe"
        eventually(lambda: not server.uploads())
