"""The list of jobs, one job's page, and what can be done to it there."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial

from fastapi import Response
from fastapi.responses import StreamingResponse

from reelguard.coverage import read_text
from reelguard.errors import ConflictError, HeldError, NotFoundError
from reelguard.files.spreadsheets import BYTE_ORDER_MARK, csv_line
from reelguard.jobs.filters import JobFilter
from reelguard.jobs.schemas import Job, title_text
from reelguard.reviews.exhibits import open_exhibits
from reelguard.reviews.schemas import Exhibit, Form
from reelguard.timeline import build_timeline
from reelguard.transcript import context_of
from reelguard_app.api import jobs as api
from reelguard_app.api import reviews
from reelguard_app.api.access import ANY_ROLE, open_to
from reelguard_app.dashboard.plots import plot_timeline
from reelguard_app.dashboard.rendering import HEADERS
from reelguard_app.dashboard.views import View, ViewDep, parsed, signed_in_router

router = signed_in_router()


@router.get("/jobs", openapi_extra=ANY_ROLE)
def jobs_page(view: ViewDep) -> Response:
    query = parsed(JobFilter, view.request.query_params.items())
    filters = query.model_dump(exclude={"limit", "cursor"}, exclude_none=True)
    return view.render("jobs.html", page=view.caller.jobs.page(query), filters=filters)


@router.get("/jobs.csv", openapi_extra=ANY_ROLE)
def jobs_csv(view: ViewDep) -> Response:
    jobs = view.caller.jobs.all(parsed(JobFilter, view.request.query_params.items()))
    headers = HEADERS | {"Content-Disposition": 'attachment; filename="jobs.csv"'}
    return StreamingResponse(as_csv(jobs), headers=headers, media_type="text/csv")


@router.get("/jobs/{job_id}", openapi_extra=ANY_ROLE)
def job_page(job_id: str, view: ViewDep) -> Response:
    return show_job(view, job_id)


def show_job(view: View, job_id: str, refusal: str | None = None) -> Response:
    caller, report, plot, reviewer = view.caller, None, None, view.may("review")
    job = caller.jobs.get(job_id)
    if job.status == "done":
        # The job may have been queued again since, and then it has no report.
        with suppress(ConflictError):
            (_, evidence), report = caller.jobs.evidence(job_id), caller.jobs.report(job_id)
            plot = plot_timeline(build_timeline(evidence, report), report)
    # The words around a quote are for reviewers, and a legal hold hides them as it does exhibits.
    readable = report and reviewer and not job.legal_hold
    text = read_text(evidence.findings, title_text(job.title, job.description)) if readable else []
    state, exhibits = _exhibits(view, job_id) if reviewer else ("forbidden", [])
    return view.render(
        "job.html",
        409 if refusal else 200,
        job=job,
        report=report,
        plot=plot,
        context_of=cache(partial(context_of, passages=text)),
        has_transcript=any(passage.source != "title" for passage in text),
        exhibit_state=state,
        exhibits=exhibits,
        metadata=json.dumps(job.metadata, indent=2, ensure_ascii=False),
        decisions=caller.reviews.decisions(job_id) if reviewer else [],
        other_viewer=caller.reviews.open(job_id) if job.awaits_review and reviewer else None,
        refusal=refusal,
    )


def _exhibits(view: View, job_id: str) -> tuple[str, list[tuple[Exhibit, str]]]:
    """The exhibits' state, and each with its blurred picture. Sharp ones load on request."""
    try:
        if (state := view.caller.reviews.exhibit_state(job_id)) != "ready":
            return state, []
        with open_exhibits(view.caller.service.store, view.caller.key.tenant, job_id) as found:
            pictures = ((item, found.read(item.number, "blurred")) for item in found.items)
            return state, [(item, base64.b64encode(jpeg).decode()) for item, jpeg in pictures]
    except HeldError:
        return "held", []
    except (ConflictError, NotFoundError):
        return "none", []


@router.post("/jobs/{job_id}/exhibits/{number}/{form}", openapi_extra=reviews.REVIEWERS)
def unblur(job_id: str, number: int, form: Form, view: ViewDep) -> Response:
    """This is a POST so that no link, prefetch or history entry shows or audits the picture."""
    return reviews.get_exhibit(job_id, number, form, view.caller)


@router.get("/jobs/{job_id}/transcript.vtt", openapi_extra=reviews.REVIEWERS)
def transcript(job_id: str, view: ViewDep) -> Response:
    response = api.get_transcript(job_id, view.caller)
    response.headers["Content-Disposition"] = 'attachment; filename="transcript.vtt"'
    return response


@router.post("/jobs/{job_id}/retry", openapi_extra=open_to("submit"))
def retry(job_id: str, view: ViewDep) -> Response:
    api.retry_job(job_id, view.caller, parsed(api.RetryRequest, view.form.items()))
    return view.redirect("/failures" if "list" in view.form else f"/jobs/{job_id}", said="retried")


@router.post("/jobs/{job_id}/cancel", openapi_extra=open_to("submit"))
def cancel(job_id: str, view: ViewDep) -> Response:
    view.caller.jobs.cancel(job_id)
    return view.redirect(f"/jobs/{job_id}", said="cancelled")


@router.post("/jobs/{job_id}/reopen", openapi_extra=ANY_ROLE)
def reopen(job_id: str, view: ViewDep) -> Response:
    reviews.reopen_job(job_id, view.caller, parsed(reviews.ReopenRequest, view.form.items()))
    return view.redirect(f"/jobs/{job_id}", said="reopened")


@router.post("/jobs/{job_id}/hold")
def hold(job_id: str, view: ViewDep) -> Response:
    job = view.caller.jobs.set_hold(job_id, "lift" not in view.form)
    return view.redirect(f"/jobs/{job_id}", said="held" if job.legal_hold else "released")


@router.post("/jobs/{job_id}/erase")
def erase(job_id: str, view: ViewDep) -> Response:
    pending = api.erase_job(job_id, view.caller).status_code == 202
    return view.redirect("/jobs", said="erasing" if pending else "erased")


_JOB_FIELDS = ["id", "created_at", "status", "verdict", "outcome", "filename", "url", "external_id"]
_JOB_FIELDS += ["collection", "policy", "priority", "sha256", "legal_hold"]
_REVIEW_FIELDS = ("decision", "by", "at", "label", "context", "note", "reason")
BATCH_CHARACTERS = 2**16


def as_csv(jobs: Iterable[Job]) -> Iterator[bytes]:
    reviews = (f"review_{name}" for name in _REVIEW_FIELDS)
    text = BYTE_ORDER_MARK + csv_line(
        [*_JOB_FIELDS, *reviews, "error", "metadata", "title", "description"]
    )
    for job in jobs:
        cells = [getattr(job, name) for name in _JOB_FIELDS]
        cells += [getattr(job.review, name, None) for name in _REVIEW_FIELDS]
        metadata = json.dumps(job.metadata, ensure_ascii=False) if job.metadata else None
        text += csv_line(
            [*cells, job.error and job.error.message, metadata, job.title, job.description]
        )
        if len(text) > BATCH_CHARACTERS:
            yield text.encode(errors="replace")
            text = ""
    yield text.encode(errors="replace")
