"""`serve` as an operator meets it, and what happens when its processes die."""

import json
import os
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from tests.quick import python_path
from tests.serving import WAIT, Server, alive, closing_database, eventually, reelguard


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_printed_lines_upload_a_video_and_fetch_its_report(server, faceless, tmp_path):
    shutil.copy(faceless, tmp_path / "video.mp4")
    upload, result = [line for line in server.welcome.splitlines() if "curl" in line]

    def run(line):
        environment = server.environment
        return json.loads(subprocess.check_output(line, shell=True, cwd=tmp_path, env=environment))

    report = run(result.replace("/ID/", f"/{run(upload)['id']}/"))
    assert (report["verdict"], report["coverage"]["examined"]) == ("safe", 6)


def test_api_process_loads_no_decoder_or_model(server, faceless):
    def libraries(process):
        return " ".join(mapping.path for mapping in process.memory_maps())

    server.moderate(faceless)
    assert any("libavcodec" in libraries(worker) for worker in server.workers())
    for name in ("libavcodec", "openvino", "cv2"):
        assert name not in libraries(psutil.Process(server.process.pid))


def test_second_server_on_the_same_port_says_why_it_stops(server, tmp_path):
    same_port = reelguard("serve", "--port", urlsplit(server.url).port, "--data-dir", tmp_path)
    assert (same_port.returncode, "already in use" in same_port.stderr) == (2, True)


def test_job_survives_the_killing_of_its_worker(server, long_video, faceless):
    job = server.submit(long_video)
    server.shorten(job, faceless)
    server.worker_on(job).kill()
    job = server.job(job, WAIT)
    assert (job["verdict"], job["attempts"]) == ("safe", 2)
    eventually(lambda: len(server.workers()) >= 2)


@pytest.mark.parametrize("victims", ["server", "everything"])
def test_job_survives_the_killing_of_the_server(tmp_path, long_video, faceless, victims):
    with Server(tmp_path, workers=1, lease_seconds=2) as first:
        job = first.submit(long_video)
        first.shorten(job, faceless)
        worker = first.worker_on(job)
        if victims == "everything":
            worker.suspend()
        first.stop(signal.SIGKILL)
        if victims == "everything":
            worker.kill()
        eventually(lambda: not alive(worker))
    with Server(tmp_path, workers=1) as second:
        assert second.key == first.key
        assert second.job(job, WAIT)["verdict"] == "safe"
        assert len(second.http.get(f"/v1/jobs/{job['id']}/reports").json()["items"]) == 1


@pytest.mark.parametrize(
    ("how", "code"), [(signal.SIGSEGV, "worker_crashed"), (signal.SIGSTOP, "worker_lost")]
)
def test_file_that_brings_down_every_worker_fails_alone(tmp_path, long_video, faceless, how, code):
    with Server(tmp_path, workers=1, max_attempts=2, lease_seconds=2) as server:
        poison, other = server.submit(long_video), server.submit(faceless)
        for _ in range(2):
            worker = server.worker_on(poison)
            # With the write lock taken, the worker can't be stopped while it holds that lock.
            with closing_database(server) as database, database.writing() as session:
                session.connection()
                worker.send_signal(how)
            eventually(lambda worker=worker: not alive(worker))
        poison = server.job(poison, WAIT)
        assert (poison["error"]["code"], poison["attempts"]) == (code, 2)
        other = server.job(other, WAIT)
        assert (other["verdict"], other["attempts"]) == ("safe", 1)


def test_file_that_hangs_a_worker_fails_alone(tmp_path, long_video, faceless):
    with Server(tmp_path, workers=1, max_attempts=2, stall_seconds=2) as server:
        job = server.submit(long_video)
        server.act(job, "cancel")
        # Opening a pipe that nobody writes to blocks for ever, inside C.
        server.upload_of(job).unlink()
        os.mkfifo(server.upload_of(job))
        server.act(job, "retry")
        other = server.submit(faceless)
        job = server.job(job, WAIT)
        assert (job["error"]["code"], job["attempts"]) == ("worker_hung", 2)
        assert server.job(other, WAIT)["verdict"] == "safe"


def test_ctrl_c_leaves_no_process_and_costs_the_job_no_attempt(tmp_path, long_video, faceless):
    with Server(tmp_path) as server:
        job = server.submit(long_video)
        server.shorten(job, faceless)
        workers = server.workers()
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(30) == 0
        assert len(workers) >= 2 and not any(map(alive, workers))
    with Server(tmp_path, workers=1) as server:
        job = server.job(job, WAIT)
        assert (job["verdict"], job["attempts"]) == ("safe", 1)


def test_service_makes_no_connection(tmp_path, faceless, monkeypatch):
    """Every process notes each look-up or connection that it tries, and is refused it."""
    log = tmp_path / "attempts"
    (tmp_path / "sitecustomize.py").write_text(f"""
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        with open({str(log)!r}, "a") as log:
            print(event, file=log)
        raise OSError("no connections")

sys.addaudithook(refuse)
""")
    monkeypatch.setenv("PYTHONPATH", python_path(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    # OpenVINO keeps quiet by itself on CI, and other tests have opted this process out.
    for name in ("CI", "OPENVINO_TELEMETRY_OPTOUT"):
        monkeypatch.delenv(name, raising=False)
    with Server(tmp_path / "data") as server:
        assert server.moderate(faceless)["verdict"] == "safe"
        for worker in server.workers():
            assert worker.net_connections() == []
            assert not any("onnxruntime" in mapping.path for mapping in worker.memory_maps())
    assert not log.exists()

    # The same trap does catch OpenVINO when it is imported plainly.
    subprocess.run([sys.executable, "-c", "import openvino"], capture_output=True)
    assert log.exists()


def test_start_on_the_wrong_database_loses_no_upload_or_key(tmp_path):
    (tmp_path / "notes.pdf").write_bytes(b"%PDF-1.7")
    with Server(tmp_path / "data", workers=1) as first:
        job = first.moderate(tmp_path / "notes.pdf")
    with Server(tmp_path / "data", workers=1, database_url=f"sqlite:///{tmp_path}/typo") as second:
        assert second.key == first.key
        assert second.upload_of(job).exists()
    assert (tmp_path / "data" / "admin.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("prefix", ["", "/moderation"])
def test_trailing_slash_redirects_within_the_callers_own_scheme_and_host(tmp_path, prefix):
    with Server(tmp_path, workers=1, root_path=prefix) as server:
        for path in ("/v1/jobs/", f"{prefix}/v1/jobs/"):
            answer = server.http.get(f"{path}?limit=1", headers={"Host": "videos.example"})
            assert answer.status_code == 307
            assert answer.headers["location"] == f"{prefix}/v1/jobs?limit=1"


def test_erasure_that_a_reader_holds_up_is_finished_even_after_a_restart(tmp_path):
    def on_disk(name):
        return any(name.encode() in path.read_bytes() for path in tmp_path.glob("*.db*"))

    def pending(server):
        return server.http.get("/v1/stats").json()["erasure_pending"]

    def erase_while_read(server, name):
        job = server.moderate(b"%PDF-1.7", external_id=name)
        reader.stdin.write("BEGIN; SELECT count(*) FROM jobs\n")
        reader.stdout.readline()
        assert server.http.delete(f"/v1/jobs/{job['id']}", timeout=20).status_code == 202
        assert server.http.post("/v1/jobs", content=b"video", timeout=20).status_code == 202
        assert on_disk(name) and pending(server)

    def let_go(server, name):
        reader.stdin.write("COMMIT\n")
        reader.stdout.readline()
        eventually(lambda: not pending(server))
        assert not on_disk(name)

    # In another process, since closing any copy of a file drops a process's locks on it.
    script = f"""import sqlite3, sys
database = sqlite3.connect({str(tmp_path / "reelguard.db")!r}, isolation_level=None)
for line in sys.stdin:
    print([database.execute(sql).fetchall() for sql in line.split(";")], flush=True)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as reader:
        with Server(tmp_path, workers=1) as server:
            erase_while_read(server, "first-pupil")
            let_go(server, "first-pupil")
            erase_while_read(server, "second-pupil")
            server.stop(signal.SIGKILL)
        with Server(tmp_path, workers=1) as server:
            assert on_disk("second-pupil") and pending(server)
            let_go(server, "second-pupil")
