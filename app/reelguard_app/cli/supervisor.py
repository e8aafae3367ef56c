"""Keeps `serve`'s worker processes running, and takes back the jobs of those that die."""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress

import structlog

from reelguard.installation import Installation
from reelguard.jobs.schemas import Failure
from reelguard.process.budget import OVER_BUDGET_SIGNAL
from reelguard.queue.presence import Presence
from reelguard.queue.service import Queue
from reelguard.settings import Settings

# A worker that can't even start is not restarted in a tight loop.
RESTART_SECONDS = 2


class WorkerProcess:
    def __init__(self, settings: Settings) -> None:
        self.name = f"worker-{secrets.token_hex(4)}"
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            # -P keeps packages in the working directory from being imported.
            [sys.executable, "-P", "-m", "reelguard_worker.runner.embedded", self.name],
            stdin=subprocess.PIPE,
            bufsize=0,
            # Ctrl-C goes to the server alone, which then stops its workers in order.
            start_new_session=True,
        )
        assert self.process.stdin
        self._input = self.process.stdin
        self.send(settings.model_dump_json().encode() + b"\n")
        os.set_blocking(self._input.fileno(), False)

    def send(self, data: bytes) -> None:
        # It may have just died, or been stopped.
        with suppress(OSError, ValueError):
            self._input.write(data)

    def close_input(self) -> None:
        self._input.close()


class Supervisor:
    def __init__(self, installation: Installation) -> None:
        self._settings, database = installation.settings, installation.database
        self._queue, self._presence = Queue(database, self._settings), Presence(database)
        self._log = structlog.get_logger()
        self._workers = [WorkerProcess(self._settings) for _ in range(self._settings.workers)]

    def close(self) -> None:
        for worker in self._workers:
            worker.close_input()
        for worker in self._workers:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(3)
            worker.process.kill()
            worker.process.wait()
        for worker in self._workers:
            self._queue.release(worker.name, None)

    def wake(self) -> None:
        for worker in self._workers:
            worker.send(b".")

    def check(self) -> None:
        timed_out = self._queue.reap()
        for index, worker in enumerate(self._workers):
            if worker.name in timed_out:
                worker.process.kill()
            if (status := worker.process.poll()) is None:
                continue
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            message = f"The worker crashed while it had the file ({how})."
            # A job over its budget is failed by the monitor, and must not be retried meanwhile.
            if status != -OVER_BUDGET_SIGNAL:
                self._queue.release(worker.name, Failure(code="worker_crashed", message=message))
            self._presence.leave(worker.name)
            if time.monotonic() - worker.started > RESTART_SECONDS:
                self._log.warning("worker replaced", worker=worker.name, cause=how)
                worker.close_input()
                self._workers[index] = WorkerProcess(self._settings)
