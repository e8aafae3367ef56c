"""`Prefer: wait=SECONDS` (RFC 7240): hold the answer until the job ends."""

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.access import Caller, CallerDep
from reelguard.job import Job


@dataclass(frozen=True)
class Waiter:
    request: Request
    caller: Caller
    seconds: float

    async def job(self, job_id: str) -> Job:
        started = time.monotonic()
        while True:
            job = await run_in_threadpool(self.caller.jobs.get, job_id)
            waited = time.monotonic() - started
            over = job.ended or waited >= self.seconds or self.caller.service.stopping()
            if over or await self.request.is_disconnected():
                return job
            # The delay that polling adds stays a small share of the job's own time.
            await asyncio.sleep(min(max(0.02, waited / 20), 0.5, self.seconds - waited))


async def _waiter(
    request: Request,
    response: Response,
    caller: CallerDep,
    prefer: Annotated[
        str, Header(description="`wait=SECONDS` holds the answer until the job ends.")
    ] = "",
) -> Waiter:
    asked = re.search(
        r'(?i)\bwait\s*=\s*"?(\d+(\.\d+)?)', ",".join(request.headers.getlist("prefer"))
    )
    seconds = min(float(asked[1]), caller.service.settings.max_wait_seconds) if asked else 0
    if asked:
        response.headers["Preference-Applied"] = f"wait={seconds:g}"
    return Waiter(request, caller, seconds)


WaiterDep = Annotated[Waiter, Depends(_waiter)]
