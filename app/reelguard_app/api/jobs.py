"""The job routes."""

from collections import Counter
from typing import Annotated

from fastapi import Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict

from reelguard.errors import ConflictError, HeldError, InvalidError, NotFoundError
from reelguard.evidence import TextSource
from reelguard.jobs.filters import JobFilter
from reelguard.jobs.retention import delete_unkept_upload, erase
from reelguard.jobs.schemas import Job, Text
from reelguard.outbound.guard import refuse_early
from reelguard.outbound.urls import Url
from reelguard.report import Report
from reelguard.tenants.schemas import Page
from reelguard.timeline import Timeline, build_timeline
from reelguard.transcript import as_webvtt
from reelguard.values import Value
from reelguard_app.api.access import ANY_ROLE, CallerDep, guarded_router, open_to
from reelguard_app.api.options import submission_schema
from reelguard_app.api.problems import problems
from reelguard_app.api.reviews import NO_STORE
from reelguard_app.api.submission import Submission
from reelguard_app.api.waiting import WaiterDep

router = guarded_router("jobs")
_CHANGE_PROBLEMS = problems(409, 413, 415)
_STILL_ON_DISK = {"description": "Erased, but on disk until another program ends its transaction"}


class RetryRequest(Value):
    url: Url | None = None
    """A new link, in place of one that has expired."""


class RejudgeRequest(Value):
    model_config = ConfigDict(json_schema_extra={"examples": [{"policy": "strict"}]})

    policy: Text


class Reports(Value):
    items: list[Report]
    """Oldest first."""


class Erased(Value):
    erased: int


@router.post(
    "",
    status_code=202,
    responses=problems(408, 409, 413, 507),
    openapi_extra=submission_schema() | open_to("submit"),
)
async def create_job(
    request: Request,
    response: Response,
    caller: CallerDep,
    waiter: WaiterDep,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Job:
    """A video as the raw body, as the form field `file`, or by its `url` in JSON."""
    submission = Submission(request, caller)
    job = await submission.accept(idempotency_key)
    response.headers["Location"] = request.url_for("get_job", job_id=job.id).path
    if submission.earlier:
        response.headers["Idempotent-Replayed"] = "true"
    return await waiter.job(job.id) if waiter.seconds else job


@router.get("", openapi_extra=ANY_ROLE)
def list_jobs(caller: CallerDep, filters: Annotated[JobFilter, Query()]) -> Page[Job]:
    return caller.jobs.page(filters)


@router.delete("", responses={202: {"model": Erased} | _STILL_ON_DISK} | problems(409))
def erase_jobs(
    response: Response, caller: CallerDep, external_id: Annotated[Text, Query(min_length=1)]
) -> Erased:
    """Erase every job that has this `external_id`. If any is held, the rest are still erased."""
    results = Counter[str]()
    for job in caller.jobs.all(JobFilter(external_id=external_id)):
        try:
            erase(caller.service, caller.jobs, job.id)
            results["erased"] += 1
        except (NotFoundError, HeldError) as error:
            results[error.code] += 1
    if held := results["legal_hold"]:
        message = f"{held} of these jobs are under a legal hold. {results['erased']} were erased."
        raise ConflictError("legal_hold", message)
    response.status_code = 202 if caller.service.database.erasure_pending else 200
    return Erased(erased=results["erased"])


@router.get("/{job_id}", openapi_extra=ANY_ROLE)
async def get_job(job_id: str, waiter: WaiterDep) -> Job:
    return await waiter.job(job_id)


@router.get("/{job_id}/result", responses=problems(409), openapi_extra=ANY_ROLE)
async def get_result(job_id: str, caller: CallerDep, waiter: WaiterDep) -> Report:
    """The current report. 409 unless the job is done."""
    if waiter.seconds:
        await waiter.job(job_id)
    return await run_in_threadpool(caller.jobs.report, job_id)


@router.get("/{job_id}/reports", openapi_extra=ANY_ROLE)
def list_reports(job_id: str, caller: CallerDep) -> Reports:
    """Every report that the job has had."""
    return Reports(items=caller.jobs.reports(job_id))


@router.get("/{job_id}/timeline", responses=problems(409), openapi_extra=ANY_ROLE)
def get_timeline(job_id: str, caller: CallerDep) -> Timeline:
    """A score for each second and label."""
    _, evidence = caller.jobs.evidence(job_id)
    return build_timeline(evidence, caller.jobs.report(job_id))


@router.get(
    "/{job_id}/transcript",
    response_class=Response,
    responses={200: {"content": {"text/vtt": {}}}} | problems(409),
    openapi_extra=ANY_ROLE,
)
def get_transcript(job_id: str, caller: CallerDep, source: TextSource | None = None) -> Response:
    """All the timed text that was read, or one source's, as WebVTT. It goes with the upload."""
    passages = caller.jobs.transcript(job_id, caller.service.settings.keep_transcripts)
    text = as_webvtt(passage for passage in passages if source in (None, passage.source))
    return Response(text, headers=NO_STORE, media_type="text/vtt")


@router.post("/{job_id}/cancel", responses=problems(409), openapi_extra=open_to("submit"))
def cancel_job(job_id: str, caller: CallerDep) -> Job:
    return caller.jobs.cancel(job_id)


@router.post(
    "/{job_id}/retry", status_code=202, responses=_CHANGE_PROBLEMS, openapi_extra=open_to("submit")
)
def retry_job(job_id: str, caller: CallerDep, body: RetryRequest | None = None) -> Job:
    """Run a failed or cancelled job again."""
    url = body.url if body else None
    refuse_early(url, caller.service.settings.allowed_hosts)
    job = caller.jobs.retry(job_id, url)
    caller.service.wake_workers()
    return job


@router.post(
    "/{job_id}/rejudge",
    responses={202: {"model": Job, "description": "Queued, to be examined again"}}
    | _CHANGE_PROBLEMS,
    openapi_extra=open_to("review"),
)
def rejudge_job(
    job_id: str,
    response: Response,
    caller: CallerDep,
    body: RejudgeRequest | None = None,
    policy: Text | None = None,
) -> Job:
    """Add a report under another policy, named in the body or the query."""
    name, policies = body.policy if body else policy, caller.policies
    if name is None:
        raise InvalidError("invalid_request", 'Name a policy, as in {"policy": "strict"}.')
    chosen = policies.chosen(name)
    # Text that has been read stays good, whichever model would read it now.
    models = [spec.model for spec in policies.catalogue.for_policy(chosen) if not spec.source]
    job = caller.jobs.rejudge(job_id, chosen, models)
    if job.ended:
        delete_unkept_upload(caller.service, caller.key.tenant, job)
    else:
        response.status_code = 202
    caller.service.wake_workers()
    return job


@router.put("/{job_id}/hold")
def hold_job(job_id: str, caller: CallerDep) -> Job:
    """A legal hold: the video is not published, expired, erased, viewed, decided or trained on."""
    return caller.jobs.set_hold(job_id, True)


@router.delete("/{job_id}/hold")
def release_job(job_id: str, caller: CallerDep) -> Job:
    """Lift this job's hold. A hold placed on another job of the same video stays."""
    return caller.jobs.set_hold(job_id, False)


@router.delete("/{job_id}", status_code=204, responses={202: _STILL_ON_DISK} | problems(409))
def erase_job(job_id: str, caller: CallerDep) -> Response:
    """Erase the job with all that was derived from it, stopping it if it is running."""
    erase(caller.service, caller.jobs, job_id)
    return Response(status_code=202 if caller.service.database.erasure_pending else 204)
