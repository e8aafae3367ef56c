"""`Prefer: wait=SECONDS` (RFC 7240): hold the answer until the job ends."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from reelguard.db.database import Database
from reelguard.errors import ReelguardError
from reelguard.jobs.schemas import Job
from reelguard.jobs.service import unfinished
from reelguard_app.api.access import Caller, CallerDep

MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.01, 0.25


class JobWatcher:
    """Polls the database once for all the requests that are waiting for their jobs."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[None], str] = {}
        self._poller: asyncio.Task[None] | None = None
        self._newest = 0.0

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Future[None]]:
        """The future resolves when the job has ended or been erased, or the database fails."""
        ended = asyncio.get_running_loop().create_future()
        self._waiting[ended], self._newest = job_id, time.monotonic()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            yield ended
        finally:
            del self._waiting[ended]

    async def _poll(self) -> None:
        while self._waiting:
            # The delay that this adds stays a small share of a job's own time.
            age, floor = time.monotonic() - self._newest, MIN_POLL_SECONDS * len(self._waiting)
            await asyncio.sleep(min(max(floor, age / 100), MAX_POLL_SECONDS))
            asked = dict(self._waiting)
            try:
                running = await run_in_threadpool(unfinished, self._database, set(asked.values()))
            except ReelguardError:
                running = set()
            for ended, job_id in asked.items():
                if job_id not in running and not ended.done():
                    ended.set_result(None)


@dataclass(frozen=True)
class Waiter:
    request: Request
    caller: Caller
    seconds: float

    async def job(self, job_id: str) -> Job:
        deadline = time.monotonic() + self.seconds
        job = await run_in_threadpool(self.caller.jobs.get, job_id)
        if job.ended or not self.seconds:
            return job
        with self.request.app.state.job_watcher.watch(job_id) as ended:
            while not ended.done() and (left := deadline - time.monotonic()) > 0:
                await asyncio.wait([ended], timeout=min(left, 0.5))
                if self.caller.service.stopping() or await self.request.is_disconnected():
                    break
        return await run_in_threadpool(self.caller.jobs.get, job_id)


_PREFER = Header(description="`wait=SECONDS` holds the answer until the job ends.")


async def _waiter(
    request: Request, response: Response, caller: CallerDep, prefer: Annotated[str, _PREFER] = ""
) -> Waiter:
    # `prefer` has only the first of several such headers.
    preferences = ",".join(request.headers.getlist("prefer"))
    asked = re.search(r'(?i)\bwait\s*=\s*"?(\d+(\.\d+)?)', preferences)
    seconds = min(float(asked[1]), caller.service.settings.max_wait_seconds) if asked else 0
    if asked:
        response.headers["Preference-Applied"] = f"wait={seconds:g}"
    return Waiter(request, caller, seconds)


WaiterDep = Annotated[Waiter, Depends(_waiter)]
