"""The list of jobs, one job's page, and what can be done to it there."""

import base64
import json
from contextlib import suppress

from fastapi import Response
from fastapi.responses import StreamingResponse

from reelguard.errors import ConflictError, HeldError, NotFoundError
from reelguard.jobs.filters import JobFilter
from reelguard.reviews.schemas import Exhibit, Form
from reelguard_app.api import jobs as api
from reelguard_app.api import reviews
from reelguard_app.api.access import ANY_ROLE, open_to
from reelguard_app.dashboard.export import as_csv
from reelguard_app.dashboard.plots import plot_timeline
from reelguard_app.dashboard.rendering import HEADERS
from reelguard_app.dashboard.visiting import Visit, VisitDep, parsed, signed_in_router

router = signed_in_router()


@router.get("/jobs", openapi_extra=ANY_ROLE)
def jobs_page(visit: VisitDep) -> Response:
    wanted = parsed(JobFilter, visit.request.query_params.items())
    filters = wanted.model_dump(exclude={"limit", "cursor"}, exclude_none=True)
    return visit.page("jobs.html", page=visit.caller.jobs.page(wanted), filters=filters)


@router.get("/jobs.csv", openapi_extra=ANY_ROLE)
def jobs_csv(visit: VisitDep) -> Response:
    jobs = visit.caller.jobs.all(parsed(JobFilter, visit.request.query_params.items()))
    headers = HEADERS | {"Content-Disposition": 'attachment; filename="jobs.csv"'}
    return StreamingResponse(as_csv(jobs), headers=headers, media_type="text/csv")


@router.get("/jobs/{job_id}", openapi_extra=ANY_ROLE)
def job_page(job_id: str, visit: VisitDep) -> Response:
    return show_job(visit, job_id)


def show_job(visit: Visit, job_id: str, refusal: str | None = None) -> Response:
    caller, report, plot = visit.caller, None, None
    job = caller.jobs.get(job_id)
    # It has no report unless it is done, which it may just have ceased to be.
    with suppress(ConflictError):
        report = caller.jobs.report(job_id) if job.status == "done" else None
        plot = plot_timeline(api.get_timeline(job_id, caller), report) if report else None
    state, exhibits = _exhibits(visit, job_id) if visit.may("review") else ("forbidden", [])
    return visit.page(
        "job.html",
        409 if refusal else 200,
        job=job,
        report=report if plot else None,
        plot=plot,
        exhibit_state=state,
        exhibits=exhibits,
        metadata=json.dumps(job.metadata, indent=2, ensure_ascii=False),
        decisions=caller.reviews.decisions(job_id) if visit.may("review") else [],
        other_viewer=caller.reviews.open(job_id)
        if job.awaits_review and visit.may("review")
        else None,
        refusal=refusal,
    )


def _exhibits(visit: Visit, job_id: str) -> tuple[str, list[tuple[Exhibit, str]]]:
    """Each with its blurred picture. Nothing sharper is in the page until the reviewer asks."""
    try:
        if (state := visit.caller.reviews.exhibit_state(job_id)) != "ready":
            return state, []
        with reviews.exhibits_of(job_id, visit.caller) as found:
            pictures = (
                base64.b64encode(found.read(item.number, "blurred")) for item in found.items
            )
            return state, list(zip(found.items, map(bytes.decode, pictures), strict=True))
    except HeldError:
        return "held", []
    except (ConflictError, NotFoundError):
        return "none", []


@router.post("/jobs/{job_id}/exhibits/{number}/{form}", openapi_extra=reviews.REVIEWERS)
def unblur(job_id: str, number: int, form: Form, visit: VisitDep) -> Response:
    """Not a GET, so that no link, prefetch or history can show it, or put it in the audit log."""
    return reviews.get_exhibit(job_id, number, form, visit.caller)


@router.post("/jobs/{job_id}/retry", openapi_extra=open_to("submit"))
def retry(job_id: str, visit: VisitDep) -> Response:
    api.retry_job(job_id, visit.caller, parsed(api.Retrying, visit.form.items()))
    return visit.go("/failures" if "list" in visit.form else f"/jobs/{job_id}", said="retried")


@router.post("/jobs/{job_id}/cancel", openapi_extra=open_to("submit"))
def cancel(job_id: str, visit: VisitDep) -> Response:
    visit.caller.jobs.cancel(job_id)
    return visit.go(f"/jobs/{job_id}", said="cancelled")


@router.post("/jobs/{job_id}/reopen", openapi_extra=ANY_ROLE)
def reopen(job_id: str, visit: VisitDep) -> Response:
    reviews.reopen_job(job_id, visit.caller, parsed(reviews.Reopening, visit.form.items()))
    return visit.go(f"/jobs/{job_id}", said="reopened")


@router.post("/jobs/{job_id}/hold")
def hold(job_id: str, visit: VisitDep) -> Response:
    job = visit.caller.jobs.set_hold(job_id, "lift" not in visit.form)
    return visit.go(f"/jobs/{job_id}", said="held" if job.legal_hold else "released")


@router.post("/jobs/{job_id}/erase")
def erase(job_id: str, visit: VisitDep) -> Response:
    pending = api.erase_job(job_id, visit.caller).status_code == 202
    return visit.go("/jobs", said="erasing" if pending else "erased")
