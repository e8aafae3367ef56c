"""Renews a lease while the work makes progress, and ends the process when it doesn't."""

import os
import time
from threading import Event, Thread
from typing import Self

from reelguard.jobs.schemas import Failure
from reelguard.queue.attempts import logger_for
from reelguard.queue.service import Lease, LeaseLostError, Queue

# Also how soon progress shows, and how soon a cancelled job stops.
HEARTBEAT_SECONDS = 0.25


class Watchdog:
    def __init__(self, queue: Queue, lease: Lease) -> None:
        self._queue, self._lease, self._log = queue, lease, logger_for(lease)
        self._progress, self._alive_at = 0.0, time.monotonic()
        self._lost, self._over = False, Event()
        self._thread = Thread(target=self._watch, name="watchdog", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        self._thread.join()

    def keep_alive(self, progress: float = 0) -> None:
        self._progress, self._alive_at = progress, time.monotonic()
        if self._lost:
            raise LeaseLostError

    def _watch(self) -> None:
        while not self._over.wait(HEARTBEAT_SECONDS):
            if time.monotonic() - self._alive_at > self._queue.settings.stall_seconds:
                self._give_up()
            try:
                self._lost |= bool(self._queue.heartbeat([self._lease], self._progress))
            except Exception as error:
                self._log.warning("heartbeat failed", cause=repr(error))

    def _give_up(self) -> None:
        stall = self._queue.settings.stall_seconds
        message = f"The worker made no progress on the file for {stall:g} seconds."
        try:
            self._log.error(f"{self._lease.kind} hung")
            self._queue.release(self._lease.owner, Failure(code="worker_hung", message=message))
        finally:
            # A thread that is stuck inside a decoder can't be stopped in any other way.
            os._exit(1)
