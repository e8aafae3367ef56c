"""`Prefer: wait=SECONDS` (RFC 7240): hold the answer until the job ends."""

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from reelguard.jobs.schemas import Job
from reelguard_app.api.access import Caller, CallerDep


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
        with self.request.app.state.endings.of(job_id) as ended:
            while not ended.done() and (left := deadline - time.monotonic()) > 0:
                await asyncio.wait([ended], timeout=min(left, 0.5))
                if self.caller.service.stopping() or await self.request.is_disconnected():
                    break
        return await run_in_threadpool(self.caller.jobs.get, job_id)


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
