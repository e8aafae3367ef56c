"""Keeps a job's lease alive while it makes progress, and ends the process when it doesn't."""

import os
import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Self

import structlog

from reelguard.ledger.queue import LeaseLostError

# Also how soon progress shows, and a cancelled job stops.
BEAT_SECONDS = 0.25


class Watchdog:
    def __init__(
        self,
        job_id: str,
        stall: float,
        beat: Callable[[float], None],
        on_hang: Callable[[], object],
    ) -> None:
        self._stall, self._beat, self._on_hang = stall, beat, on_hang
        self._log = structlog.get_logger(job=job_id)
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
                self._beat(self._progress)
            except LeaseLostError:
                self._lost = True
            except Exception as error:
                self._log.warning("heartbeat failed", cause=repr(error))

    def _give_up(self) -> None:
        try:
            self._log.error("job hung")
            self._on_hang()
        finally:
            # A thread that is stuck inside a decoder can't be stopped any other way.
            os._exit(1)
