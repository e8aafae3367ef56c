"""The job routes."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict

from app.api.access import CallerDep, guarded_router
from app.api.problems import problems
from app.api.uploads import accept_upload, upload_schema
from app.api.waiting import WaiterDep
from reelguard.errors import InvalidError
from reelguard.job import Job, Text
from reelguard.ledger.jobs import JobFilter, JobPage
from reelguard.report import Report
from reelguard.retention import erase, tidy
from reelguard.timeline import Timeline, build_timeline
from reelguard.values import Value

router = guarded_router("jobs")


class Rejudging(Value):
    model_config = ConfigDict(json_schema_extra={"examples": [{"policy": "strict"}]})

    policy: Text


class Reports(Value):
    items: list[Report]
    """Oldest first."""


@router.post("", status_code=202, responses=problems(408, 413, 507), openapi_extra=upload_schema())
async def create_job(
    request: Request, response: Response, caller: CallerDep, waiter: WaiterDep
) -> Job:
    """Upload a video: as the raw body with options in the query, or as the form field `file`."""
    job = await accept_upload(request, caller)
    response.headers["Location"] = request.url_for("get_job", job_id=job.id).path
    return await waiter.job(job.id) if waiter.seconds else job


@router.get("")
def list_jobs(caller: CallerDep, wanted: Annotated[JobFilter, Query()]) -> JobPage:
    return caller.jobs.page(wanted)


@router.get("/{job_id}", responses=problems(404))
async def get_job(job_id: str, waiter: WaiterDep) -> Job:
    return await waiter.job(job_id)


@router.get("/{job_id}/result", responses=problems(404, 409))
async def get_result(job_id: str, caller: CallerDep, waiter: WaiterDep) -> Report:
    """The current report. 409 unless the job is done."""
    if waiter.seconds:
        await waiter.job(job_id)
    return await run_in_threadpool(caller.jobs.report, job_id)


@router.get("/{job_id}/reports", responses=problems(404))
def list_reports(job_id: str, caller: CallerDep) -> Reports:
    """Every report that the job has had."""
    return Reports(items=caller.jobs.reports(job_id))


@router.get("/{job_id}/timeline", responses=problems(404, 409))
def get_timeline(job_id: str, caller: CallerDep) -> Timeline:
    """A score for each second and label."""
    _, evidence = caller.jobs.evidence(job_id)
    return build_timeline(evidence, caller.jobs.report(job_id).checked)


@router.post("/{job_id}/cancel", responses=problems(404, 409))
def cancel_job(job_id: str, caller: CallerDep) -> Job:
    return caller.jobs.cancel(job_id)


@router.post("/{job_id}/retry", status_code=202, responses=problems(404, 409))
def retry_job(job_id: str, caller: CallerDep) -> Job:
    """Run a failed or cancelled job again."""
    job = caller.jobs.retry(job_id)
    caller.service.wake_workers()
    return job


@router.post(
    "/{job_id}/rejudge",
    responses={202: {"model": Job, "description": "Queued, to be examined again"}}
    | problems(400, 404, 409, 413, 415),
)
def rejudge_job(
    job_id: str,
    response: Response,
    caller: CallerDep,
    body: Rejudging | None = None,
    policy: Text | None = None,
) -> Job:
    """Add a report under another policy, named in the body or the query."""
    name = body.policy if body else policy
    if name is None:
        raise InvalidError("invalid_request", 'Name a policy, as in {"policy": "strict"}.')
    job = caller.jobs.rejudge(job_id, caller.policies.chosen(name), caller.service.catalogue.models)
    tidy(caller.service.storage, caller.tenant, job)
    if not job.ended:
        response.status_code = 202
        caller.service.wake_workers()
    return job


@router.delete("/{job_id}", status_code=204, responses=problems(404))
def erase_job(job_id: str, caller: CallerDep) -> None:
    """Erase the job with its upload, evidence and reports, stopping it if it is running."""
    erase(caller.service.storage, caller.service.database, caller.tenant, job_id)
