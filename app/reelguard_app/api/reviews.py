"""The review routes: the queue, decisions, reopening and exhibits."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import AwareDatetime, ConfigDict, Field

from reelguard.clock import now
from reelguard.decision import DecisionInput, Note
from reelguard.errors import ConflictError
from reelguard.jobs.retention import delete_unkept_upload
from reelguard.jobs.schemas import Job, Text
from reelguard.reviews.exhibits import MEDIA_TYPES, Exhibits, open_exhibits
from reelguard.reviews.schemas import ExhibitList, Form
from reelguard.tenants.schemas import Page, Paging
from reelguard.values import Value
from reelguard_app.api.access import ANY_ROLE, Caller, CallerDep, guarded_router, open_to
from reelguard_app.api.problems import problems

job_reviews, queue = guarded_router("jobs"), guarded_router("reviews")
REVIEWERS = open_to("review")
NO_STORE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_CHANGE_PROBLEMS = problems(409, 413, 415)
_PICTURES: dict[int | str, Any] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}
_NO_EXHIBITS = {
    "pending": "A worker has yet to make the frames and clips.",
    "failed": "No frames or clips could be made of this video.",
    "none": "There are no frames or clips: the job has no report, or its upload is not kept.",
}


class ReviewRequest(DecisionInput):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"decision": "approve", "reason": "A sculpture."}]}
    )

    revision: int | None = None
    """The job's revision that the reviewer saw. If it has changed since, the answer is 409."""


class CollectionReviewRequest(DecisionInput):
    collection: Annotated[Text, Field(min_length=1)]
    queued_before: AwareDatetime | None = None
    """When the reviewer saw the queue. Jobs that joined it later are left in it."""


class ReopenRequest(Value):
    note: Note = ""
    """The complaint or the appeal. Only reviewers can read it back."""


class QueueFilter(Paging):
    collection: Text | None = None


class Decided(Value):
    decided: int


@queue.get("", openapi_extra=REVIEWERS)
def list_reviews(caller: CallerDep, filters: Annotated[QueueFilter, Query()]) -> Page[Job]:
    """The jobs that wait for a person: fresh ones before the back catalogue, the oldest first."""
    return caller.reviews.page(filters.collection, filters)


@queue.post("", responses=problems(413, 415), openapi_extra=REVIEWERS)
def review_collection(body: CollectionReviewRequest, caller: CallerDep) -> Decided:
    """Decide all of a collection's jobs that wait for review, except reopened ones."""
    before = min(max(body.queued_before or now(), datetime.fromtimestamp(0, UTC)), now())
    count = caller.reviews.decide_all(body.collection, before, body, caller.key.name)
    return Decided(decided=count)


@job_reviews.post("/{job_id}/review", responses=_CHANGE_PROBLEMS, openapi_extra=REVIEWERS)
def review_job(job_id: str, body: ReviewRequest, caller: CallerDep) -> Job:
    """A person's decision on the video. It outranks the verdict."""
    job = caller.reviews.decide(job_id, body, caller.key.name, body.revision)
    delete_unkept_upload(caller.service, caller.key.tenant, job)
    return job


@job_reviews.post("/{job_id}/reopen", responses=_CHANGE_PROBLEMS, openapi_extra=ANY_ROLE)
def reopen_job(job_id: str, caller: CallerDep, body: ReopenRequest | None = None) -> Job:
    """Queue any finished job for a person. Its outcome stands until they decide."""
    job = caller.reviews.reopen(job_id, body.note if body else "", caller.key.name)
    caller.service.wake_workers()
    return job


@job_reviews.get("/{job_id}/exhibits", responses=problems(409), openapi_extra=REVIEWERS)
def list_exhibits(job_id: str, caller: CallerDep) -> ExhibitList:
    """The moments of the video for which a frame and a clip are ready."""
    with _ready_exhibits(job_id, caller) as exhibits:
        return ExhibitList(items=exhibits.items)


@job_reviews.get(
    "/{job_id}/exhibits/{number}/{form}",
    response_class=Response,
    responses=_PICTURES | problems(409),
    openapi_extra=REVIEWERS,
)
def get_exhibit(job_id: str, number: int, form: Form, caller: CallerDep) -> Response:
    """Each request for a `frame` or a `clip` is audited, as unblurring."""
    with _ready_exhibits(job_id, caller) as exhibits:
        content = exhibits.read(number, form)
    if form != "blurred":
        caller.reviews.note_unblurring(job_id, form)
    return Response(content, headers=NO_STORE, media_type=MEDIA_TYPES[form])


@contextmanager
def _ready_exhibits(job_id: str, caller: Caller) -> Iterator[Exhibits]:
    if (state := caller.reviews.exhibit_state(job_id)) != "ready":
        code = "exhibits_pending" if state == "pending" else "no_exhibits"
        raise ConflictError(code, _NO_EXHIBITS[state])
    with open_exhibits(caller.service.store, caller.key.tenant, job_id) as exhibits:
        yield exhibits
