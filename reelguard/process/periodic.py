"""Repeats a function on a background thread, even after it raises."""

from collections.abc import Callable
from threading import Event, Thread
from typing import Self

import structlog

from reelguard.errors import ReelguardError


class PeriodicTask:
    def __init__(self, name: str, seconds: float, work: Callable[[], object]) -> None:
        self._name, self._seconds, self._work = name, seconds, work
        self._woken, self._stopped = Event(), False
        self._thread = Thread(target=self._repeat, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped = True
        self.wake()
        self._thread.join(5)

    def wake(self) -> None:
        self._woken.set()

    def _repeat(self) -> None:
        log, failing = structlog.get_logger(), False
        while not self._stopped:
            self._woken.clear()
            try:
                self._work()
                failing = False
            except Exception as error:
                # Log once for each outage, with a traceback only for an unexpected error.
                known = isinstance(error, ReelguardError)
                if not failing:
                    log.error(f"{self._name} failed", cause=repr(error), exc_info=not known)
                failing = True
            self._woken.wait(self._seconds)
