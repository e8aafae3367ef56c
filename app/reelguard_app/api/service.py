"""What the routes share: the installation, and its limits on request rates and queue depth."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from reelguard.installation import Installation
from reelguard.jobs.service import Jobs
from reelguard.settings import Settings
from reelguard_app.api.problems import HttpError

RECOUNT_SECONDS = 10


class Admission:
    """Refuses requests with 429. Low-priority jobs have a rate and a queue limit of their own."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rate = RateLimitItemPerMinute(settings.requests_per_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._depths: dict[tuple[str, bool], tuple[int, float]] = {}

    def count_request(self, key_id: str, kind: Literal["fresh", "low", "other"]) -> None:
        if not self._limiter.hit(self._rate, key_id, kind):
            wait = self._limiter.get_window_stats(self._rate, key_id, kind).reset_time - time.time()
            message = f"This key is over its rate of {self._rate} (REELGUARD_REQUESTS_PER_MINUTE)."
            raise _too_many("rate_exceeded", message, wait)

    def admit_job(self, jobs: Jobs, key_id: str, low: bool) -> None:
        self.count_request(key_id, "low" if low else "fresh")
        limit = self._settings.max_queued_low if low else self._settings.max_queued
        # Counting a long queue is slow, so a recent count serves while it is far from the limit.
        depth, counted = self._depths.get((jobs.tenant, low), (limit, 0))
        age = time.monotonic() - counted
        if age > RECOUNT_SECONDS or (depth >= limit / 2 and age > depth / 100_000):
            depth, counted = jobs.waiting(low), time.monotonic()
        self._depths[jobs.tenant, low] = depth + (depth < limit), counted
        if depth >= limit:
            setting = "REELGUARD_MAX_QUEUED_LOW" if low else "REELGUARD_MAX_QUEUED"
            raise _too_many("queue_full", f"{limit} jobs are already waiting ({setting}).", 30)


def _too_many(code: str, message: str, seconds: float) -> HttpError:
    return HttpError(429, code, message, {"Retry-After": str(max(1, math.ceil(seconds)))})


@dataclass(frozen=True)
class Service(Installation):
    """The installation, with the rest of what the routes need."""

    admission: Admission
    wake_workers: Callable[[], None]
    stopping: Callable[[], bool]
