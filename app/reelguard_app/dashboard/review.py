"""The review queue's page, and the forms that record decisions."""

from fastapi import Response

from reelguard.clock import now
from reelguard.errors import ConflictError, InvalidError
from reelguard_app.api import reviews as api
from reelguard_app.api.reviews import REVIEWERS
from reelguard_app.dashboard.jobs import show_job
from reelguard_app.dashboard.views import View, ViewDep, parsed, signed_in_router

router = signed_in_router()
MAX_COLLECTIONS = 200


@router.get("/review", openapi_extra=REVIEWERS)
def review_page(view: ViewDep) -> Response:
    filters, seen_at = parsed(api.QueueFilter, view.request.query_params.items()), now()
    waiting = view.caller.reviews.waiting()
    chosen = [part for part in waiting if filters.collection in (None, part.collection)]
    return view.render(
        "review.html",
        page=api.list_reviews(view.caller, filters),
        collection=filters.collection,
        collections=[part for part in waiting if part.collection][:MAX_COLLECTIONS],
        total=sum(part.jobs for part in chosen),
        fresh=sum(part.fresh for part in chosen),
        reopened=sum(part.reopened for part in chosen),
        seen_at=seen_at,
    )


@router.post("/review/next", openapi_extra=REVIEWERS)
def next_job(view: ViewDep) -> Response:
    return _open_next(view, None)


@router.post("/jobs/{job_id}/review", openapi_extra=REVIEWERS)
def decide(job_id: str, view: ViewDep) -> Response:
    queued = view.caller.jobs.get(job_id).awaits_review
    try:
        body = parsed(api.ReviewRequest, _fields(view))
        api.review_job(job_id, body, view.caller)
    except (ConflictError, InvalidError) as error:
        return show_job(view, job_id, error.message)
    if queued:
        return _open_next(view, body.decision)
    return view.redirect(f"/jobs/{job_id}", said=body.decision)


@router.post("/review/all", openapi_extra=REVIEWERS)
def decide_all(view: ViewDep) -> Response:
    body = parsed(api.CollectionReviewRequest, _fields(view))
    api.review_collection(body, view.caller)
    return view.redirect("/review", said=body.decision)


def _fields(view: View) -> list[tuple[str, object]]:
    """Split a button's value, such as "approve for context", into the API's two fields."""
    decision, _, context = view.form.get("decision", "").partition(" for ")
    return [*view.form.items(), ("decision", decision), ("context", bool(context))]


def _open_next(view: View, said: str | None) -> Response:
    collection = view.form.get("collection") or None
    job_id = view.caller.reviews.next(collection)
    path = f"/jobs/{job_id}" if job_id else "/review"
    return view.redirect(path, collection=collection, said=said)
