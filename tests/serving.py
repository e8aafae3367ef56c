"""A real `reelguard serve`, started and stopped by a test."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

REELGUARD = str(Path(sys.executable).with_name("reelguard"))
WAIT = {"Prefer": "wait=60"}


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def reelguard(*arguments, **options):
    command = [REELGUARD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def problem(answer):
    assert answer.headers["content-type"] == "application/problem+json"
    assert answer.json()["status"] == answer.status_code
    return answer.status_code, answer.json()["code"]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Server:
    def __init__(self, data_dir, wrapper=(), **settings):
        variables = {f"REELGUARD_{name.upper()}": str(value) for name, value in settings.items()}
        self.process = subprocess.Popen(
            [*wrapper, REELGUARD, "serve", "--port", "0", "--data-dir", str(data_dir)],
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.welcome = "".join(self.process.stdout.readline() for _ in range(6))
        self.url = re.search(r"http://[\d.:]+\d", self.welcome)[0]
        # A wrapper may have mounted a disk that only the server sees.
        self.data_dir = Path(f"/proc/{self.process.pid}/root{data_dir}") if wrapper else data_dir
        self.key = (self.data_dir / "admin.key").read_text().strip()
        self.http = self.client(self.key)
        eventually(lambda: self.http.get("/readyz").is_success)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(30)
        self.process.stdout.close()
        self.http.close()

    def workers(self):
        return [child for child in psutil.Process(self.process.pid).children() if alive(child)]

    def submit(self, path, headers=None, **options):
        answer = self.http.post(
            "/v1/jobs", content=path.read_bytes(), params=options, headers=headers
        )
        assert answer.status_code == 202, answer.text
        return answer.json()

    def moderate(self, path, **options):
        return self.submit(path, WAIT, **options)

    def job(self, job, headers=None):
        return self.http.get(f"/v1/jobs/{job['id']}", headers=headers).json()

    def report(self, job):
        return self.http.get(f"/v1/jobs/{job['id']}/result").json()

    def act(self, job, action, **request):
        return self.http.post(f"/v1/jobs/{job['id']}/{action}", **request)

    def upload_of(self, job):
        return self.data_dir / "uploads" / "default" / job["id"]

    def uploads(self):
        return set((self.data_dir / "uploads").glob("*/*"))

    def worker_on(self, job):
        """The process that has this job's upload open."""

        def find():
            for worker in self.workers():
                with suppress(psutil.Error):
                    if any(file.path.endswith(job["id"]) for file in worker.open_files()):
                        return worker
            return None

        return eventually(find)
