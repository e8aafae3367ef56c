"""Keeps `serve`'s worker processes running, and takes back the jobs of those that die."""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event, Thread
from typing import Self

import structlog

from reelguard.job import Failure
from reelguard.ledger.database import Database
from reelguard.ledger.queue import Queue
from reelguard.retention import sweep
from reelguard.settings import Settings
from reelguard.storage import Storage

CHECK_SECONDS = 0.25
SWEEP_SECONDS = 600
# A worker that can't even start is not restarted in a tight loop.
RESTART_SECONDS = 2


class WorkerProcess:
    def __init__(self, settings: Settings) -> None:
        self.name = f"worker-{secrets.token_hex(4)}"
        self.started = time.monotonic()
        self._loaded = False
        self.process = subprocess.Popen(
            # -P: a folder named worker or app where the operator stands must not be imported.
            [sys.executable, "-P", "-m", "worker.embedded", self.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # Ctrl-C goes to the server alone, which then stops its workers in order.
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self.send(settings.model_dump_json().encode() + b"\n")
        for pipe in (self._input, self._output):
            os.set_blocking(pipe.fileno(), False)

    @property
    def ready(self) -> bool:
        with suppress(ValueError):
            self._loaded = self._loaded or bool(self._output.read(64))
        return self._loaded and self.process.poll() is None

    def send(self, data: bytes) -> None:
        # It may have just died, or been stopped.
        with suppress(OSError, ValueError):
            self._input.write(data)

    def hang_up(self) -> None:
        self._input.close()
        self._output.close()


class Supervisor:
    def __init__(self, settings: Settings, database: Database, storage: Storage) -> None:
        self._settings, self._database, self._storage = settings, database, storage
        self._queue = Queue(database, settings)
        self._log = structlog.get_logger()
        self._workers: list[WorkerProcess] = []
        self._swept = time.monotonic()
        self._stopping = Event()
        self._thread = Thread(target=self._supervise, name="supervisor")

    def __enter__(self) -> Self:
        sweep(self._storage, self._database, idle_seconds=0)
        self._workers = [WorkerProcess(self._settings) for _ in range(self._settings.workers)]
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._thread.join()
        for worker in self._workers:
            worker.hang_up()
        for worker in self._workers:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(3)
            worker.process.kill()
            worker.process.wait()
        for worker in self._workers:
            self._queue.release(worker.name, None)

    def ready(self) -> bool:
        return any(worker.ready for worker in self._workers)

    def wake(self) -> None:
        for worker in self._workers:
            worker.send(b".")

    def _supervise(self) -> None:
        while not self._stopping.wait(CHECK_SECONDS):
            try:
                self._check()
            except Exception:
                self._log.exception("supervising failed")

    def _check(self) -> None:
        silent = self._queue.reap()
        for index, worker in enumerate(self._workers):
            if worker.name in silent:
                worker.process.kill()
            if (status := worker.process.poll()) is None:
                continue
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            message = f"The worker crashed while it had the file ({how})."
            self._queue.release(worker.name, Failure(code="worker_crashed", message=message))
            if time.monotonic() - worker.started > RESTART_SECONDS:
                self._log.warning("worker replaced", worker=worker.name, cause=how)
                worker.hang_up()
                self._workers[index] = WorkerProcess(self._settings)
        if time.monotonic() - self._swept > SWEEP_SECONDS:
            self._swept = time.monotonic()
            sweep(self._storage, self._database, SWEEP_SECONDS + self._settings.upload_idle_seconds)
