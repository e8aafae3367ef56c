"""A real `reelguard serve`, started and stopped by a test."""

import copy
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from obstore.store import LocalStore, S3Store

from reelguard.db.database import Database
from reelguard.settings import Settings
from reelguard.tenants.keys import Keys, new_secret
from tests.quick import refuse_if_quick

REELGUARD = str(Path(sys.executable).with_name("reelguard"))
WAIT = {"Prefer": "wait=60"}


def eventually(check, seconds=60):
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
        # Asking takes CPU time from the process that is waited for.
        pause = min(1.2 * pause, 0.2)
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


def unique(path):
    """The same video in other bytes, so that no earlier evidence is reused for it."""
    padding = {".ts": b"\x47\x1f\xff\x10", ".mp4": (188).to_bytes(4) + b"free"}.get(path.suffix)
    return path.read_bytes() + ((padding + os.urandom(188))[:188] if padding else b"")


def variables(settings):
    """Lower-case names are Reelguard's settings, and the rest are passed as they are."""
    return {f"REELGUARD_{k.upper()}" if k.islower() else k: str(v) for k, v in settings.items()}


class Server:
    """One machine. Given the settings of real servers, it is many, with a Celery worker."""

    def __init__(self, data_dir, wrapper=(), **settings):
        refuse_if_quick("the service")
        usual = {"log_format": "json", "data_dir": data_dir, "port": 0}
        inherited = {k: v for k, v in os.environ.items() if not re.match("(?i)aws_|.*_proxy$", k)}
        self.environment = inherited | variables(usual | settings)
        self.log = data_dir.with_name(f"{data_dir.name}-{secrets.token_hex(4)}.log")
        self.celery = []
        self.start_api(wrapper)
        # A wrapper may have mounted a disk that only the server sees.
        self.data_dir = Path(f"/proc/{self.process.pid}/root{data_dir}") if wrapper else data_dir
        self.key = settings.get("admin_key") or (self.data_dir / "admin.key").read_text().strip()
        self.http = self.client(self.key)
        if "broker_url" in settings:
            self.start_worker()
        try:
            eventually(lambda: self.http.get("/readyz").is_success)
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def spawn(self, command, **options):
        with self.log.open("a") as log:
            return subprocess.Popen(
                command,
                env=self.environment,
                stderr=log,
                text=True,
                start_new_session=True,
                **options,
            )

    def start_api(self, wrapper=()):
        self.process = self.spawn([*wrapper, REELGUARD, "serve"], stdout=subprocess.PIPE)
        with self.process.stdout as output:
            self.welcome = "".join(output.readline() for _ in range(7))
        assert self.welcome, self.log.read_text()
        self.url, port = re.search(r"http://[\d.]+:(\d+)", self.welcome).group(0, 1)
        self.environment["REELGUARD_PORT"] = port

    def start_worker(self):
        self.celery.append(self.spawn([REELGUARD, "worker"]))
        return self.celery[-1]

    def command(self, *arguments):
        run = reelguard(*arguments, env=self.environment)
        assert run.returncode == 0, run.stderr
        return run.stdout.strip()

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        # It speaks no TLS, and loading the certificates is most of what a client costs.
        options = {"timeout": 90, "trust_env": False, "verify": False}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def tenant(self):
        """This server as a new tenant's admin sees it."""
        view, name = copy.copy(self), f"t{secrets.token_hex(4)}"
        view.key = new_secret()
        with closing_database(self) as database:
            Keys(database, name).add(view.key, "test", "admin")
        view.http = self.client(view.key)
        return view

    def as_role(self, role, name="Reviewer"):
        """This tenant as a new key of that role sees it."""
        view = copy.copy(self)
        view.key = self.http.post("/v1/keys", json={"name": name, "role": role}).json()["key"]
        view.http = self.client(view.key)
        return view

    def exhibits(self, job):
        """Once a worker has made them."""

        def made():
            answer = self.http.get(f"/v1/jobs/{job['id']}/exhibits")
            assert answer.is_success or answer.json()["code"] == "exhibits_pending", answer.text
            return answer.is_success and answer

        return eventually(made).json()["items"]

    def audited(self):
        return [(x["action"], x["subject"]) for x in self.http.get("/v1/audit").json()["items"]]

    def stop(self, how=signal.SIGTERM):
        for process in (self.process, *self.celery):
            process.send_signal(how)
        for process in (self.process, *self.celery):
            process.wait(60)
        self.http.close()

    def events(self, job):
        lines = self.log.read_text().splitlines(keepends=True)
        return [json.loads(x) for x in lines if job["id"] in x and x.endswith("}\n")]

    def workers(self):
        parents = [p for p in self.celery or [self.process] if p.poll() is None]
        return [c for p in parents for c in psutil.Process(p.pid).children() if alive(c)]

    def worker_on(self, job):
        """The live process that last logged the start of this job."""

        def find():
            starts = [event for event in self.events(job) if event["event"] == "job started"]
            for name in (event["worker"] for event in starts[-1:]):
                for worker in self.workers():
                    with suppress(psutil.Error):
                        if name in worker.cmdline() or name.endswith(f"-{worker.pid}"):
                            return worker
            return None

        return eventually(find)

    def submit(self, video, headers=None, **options):
        """A path is made unique first, and bytes are sent as they are."""
        content = unique(video) if isinstance(video, Path) else video
        answer = self.http.post("/v1/jobs", content=content, params=options, headers=headers)
        assert answer.status_code == 202, answer.text
        return answer.json()

    def moderate(self, video, **options):
        return self.submit(video, WAIT, **options)

    def job(self, job, headers=None):
        return self.http.get(f"/v1/jobs/{job['id']}", headers=headers).json()

    def report(self, job):
        return self.http.get(f"/v1/jobs/{job['id']}/result").json()

    def act(self, job, action, **request):
        return self.http.post(f"/v1/jobs/{job['id']}/{action}", **request)

    def upload_of(self, job):
        return self.data_dir / "uploads" / "default" / job["id"]

    def store(self):
        if url := self.environment.get("REELGUARD_STORAGE_URL"):
            config = {k.lower(): v for k, v in self.environment.items() if k.startswith("AWS_")}
            options = {"allow_http": config.pop("aws_allow_http") == "true"}
            return S3Store.from_url(url, config=config, client_options=options)
        return None

    def shorten(self, job, video):
        """Waits until a worker is reading the job's upload, and replaces that with the video.

        The worker keeps the file that it has open, so only a later attempt is short.
        """
        eventually(lambda: self.job(job)["progress"] > 0)
        (self.store() or LocalStore(self.data_dir)).put(f"uploads/default/{job['id']}", video)

    def uploads(self, prefix="uploads"):
        """The names of the files that are in storage."""
        if store := self.store():
            return {Path(x["path"]).name for x in store.list(prefix).collect()}
        return {path.name for path in (self.data_dir / prefix).glob("*/*")}


@contextmanager
def closing_database(server):
    url = server.environment.get("REELGUARD_DATABASE_URL")
    database = Database(Settings(data_dir=server.data_dir, database_url=url))
    yield database
    database.engine.dispose()
