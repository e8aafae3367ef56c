"""Keeps a job's lease alive while it makes progress, and ends the process when it doesn't."""

import os
import time
from threading import Event, Thread
from typing import Self

import structlog

from reelguard.job import Failure
from reelguard.ledger.queue import Claim, LeaseLostError, Queue
from reelguard.settings import Settings

# Also how soon progress shows, and a cancelled job stops.
BEAT_SECONDS = 0.25


class Watchdog:
    def __init__(self, queue: Queue, claim: Claim, settings: Settings) -> None:
        self._queue, self._claim, self._stall = queue, claim, settings.stall_seconds
        self._log = structlog.get_logger(job=claim.job_id)
        self._progress, self._pulsed = 0.0, time.monotonic()
        self._lost, self._over = False, Event()
        self._thread = Thread(target=self._watch, name="watchdog", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        self._thread.join()

    def pulse(self, progress: float) -> None:
        self._progress, self._pulsed = progress, time.monotonic()
        if self._lost:
            raise LeaseLostError

    def _watch(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            if time.monotonic() - self._pulsed > self._stall:
                self._give_up()
            try:
                self._queue.heartbeat(self._claim, self._progress)
            except LeaseLostError:
                self._lost = True
            except Exception as error:
                self._log.warning("heartbeat failed", cause=repr(error))

    def _give_up(self) -> None:
        message = f"The worker made no progress on the file for {self._stall:g} seconds."
        try:
            self._log.error("job hung")
            self._queue.release(self._claim.owner, Failure(code="worker_hung", message=message))
        finally:
            # A thread that is stuck inside a decoder can't be stopped any other way.
            os._exit(1)
