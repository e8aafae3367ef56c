"""One watch on the database for every request that waits for its job."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi.concurrency import run_in_threadpool

from reelguard.db.database import Database
from reelguard.errors import ReelguardError
from reelguard.jobs.service import unfinished

SOONEST, LATEST = 0.01, 0.25


class Endings:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[None], str] = {}
        self._watch: asyncio.Task[None] | None = None
        self._newest = 0.0

    @contextmanager
    def of(self, job_id: str) -> Iterator[asyncio.Future[None]]:
        """Done once the job has ended or gone, or the database can't say."""
        ended = asyncio.get_running_loop().create_future()
        self._waiting[ended], self._newest = job_id, time.monotonic()
        if self._watch is None or self._watch.done():
            self._watch = asyncio.create_task(self._poll())
        try:
            yield ended
        finally:
            del self._waiting[ended]

    async def _poll(self) -> None:
        while self._waiting:
            # The delay that this adds stays a small share of a job's own time.
            age = time.monotonic() - self._newest
            await asyncio.sleep(min(max(SOONEST * len(self._waiting), age / 100), LATEST))
            asked = dict(self._waiting)
            try:
                running = await run_in_threadpool(unfinished, self._database, set(asked.values()))
            except ReelguardError:
                running = set()
            for ended, job_id in asked.items():
                if job_id not in running and not ended.done():
                    ended.set_result(None)
