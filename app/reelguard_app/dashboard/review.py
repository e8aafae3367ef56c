"""The queue for people, and their decisions."""

from fastapi import Response

from reelguard.clock import now
from reelguard.errors import ConflictError, InvalidError
from reelguard_app.api import reviews as api
from reelguard_app.api.reviews import REVIEWERS
from reelguard_app.dashboard.jobs import show_job
from reelguard_app.dashboard.visiting import Visit, VisitDep, parsed, signed_in_router

router = signed_in_router()
MAX_COLLECTIONS = 200


@router.get("/review", openapi_extra=REVIEWERS)
def review_page(visit: VisitDep) -> Response:
    wanted, seen_at = parsed(api.QueueFilter, visit.request.query_params.items()), now()
    waiting = visit.caller.reviews.waiting()
    chosen = [part for part in waiting if wanted.collection in (None, part.collection)]
    return visit.page(
        "review.html",
        page=api.list_reviews(visit.caller, wanted),
        collection=wanted.collection,
        collections=[part for part in waiting if part.collection][:MAX_COLLECTIONS],
        total=sum(part.jobs for part in chosen),
        fresh=sum(part.fresh for part in chosen),
        reopened=sum(part.reopened for part in chosen),
        seen_at=seen_at,
    )


@router.post("/review/next", openapi_extra=REVIEWERS)
def next_job(visit: VisitDep) -> Response:
    return _move_on(visit, None)


@router.post("/jobs/{job_id}/review", openapi_extra=REVIEWERS)
def decide(job_id: str, visit: VisitDep) -> Response:
    queued = visit.caller.jobs.get(job_id).awaits_review
    try:
        ruling = parsed(api.Reviewing, _fields(visit))
        api.review_job(job_id, ruling, visit.caller)
    except (ConflictError, InvalidError) as error:
        return show_job(visit, job_id, error.message)
    if queued:
        return _move_on(visit, ruling.decision)
    return visit.go(f"/jobs/{job_id}", said=ruling.decision)


@router.post("/review/all", openapi_extra=REVIEWERS)
def decide_all(visit: VisitDep) -> Response:
    ruling = parsed(api.ReviewingAll, _fields(visit))
    api.review_collection(ruling, visit.caller)
    return visit.go("/review", said=ruling.decision)


def _fields(visit: Visit) -> list[tuple[str, object]]:
    """A decision for context is one button, and two fields."""
    decision, _, context = visit.form.get("decision", "").partition(" for ")
    return [*visit.form.items(), ("decision", decision), ("context", bool(context))]


def _move_on(visit: Visit, said: str | None) -> Response:
    collection = visit.form.get("collection") or None
    job_id = visit.caller.reviews.next(collection)
    return visit.go(f"/jobs/{job_id}" if job_id else "/review", collection=collection, said=said)
