"""The routes for people: the queue, decisions, complaints, and what a reviewer is shown."""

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

of_a_job, queue = guarded_router("jobs"), guarded_router("reviews")
REVIEWERS = open_to("review")
NEVER_KEPT = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_CHANGING = problems(409, 413, 415)
_PICTURES: dict[int | str, Any] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}
_NO_EXHIBITS = {
    "pending": "A worker has yet to make the frames and clips.",
    "failed": "No frames or clips could be made of this video.",
    "none": "There are no frames or clips: the job has no report, or its upload is not kept.",
}


class Reviewing(DecisionInput):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"decision": "approve", "reason": "A sculpture."}]}
    )

    revision: int | None = None
    """The job's, as the reviewer saw it. If it has changed since, the answer is 409."""


class ReviewingAll(DecisionInput):
    collection: Annotated[Text, Field(min_length=1)]
    queued_before: AwareDatetime | None = None
    """When the reviewer saw the queue. Jobs that joined it later are left in it."""


class Reopening(Value):
    note: Note = ""
    """The complaint or the appeal. Only reviewers can read it back."""


class QueueFilter(Paging):
    collection: Text | None = None


class Decided(Value):
    decided: int


@queue.get("", openapi_extra=REVIEWERS)
def list_reviews(caller: CallerDep, wanted: Annotated[QueueFilter, Query()]) -> Page[Job]:
    """The jobs that wait for a person: fresh ones before the back catalogue, the oldest first."""
    return caller.reviews.page(wanted.collection, wanted)


@queue.post("", responses=problems(413, 415), openapi_extra=REVIEWERS)
def review_collection(body: ReviewingAll, caller: CallerDep) -> Decided:
    """One decision on every job of a collection that waits for a person, but those reopened."""
    before = min(max(body.queued_before or now(), datetime.fromtimestamp(0, UTC)), now())
    return Decided(
        decided=caller.reviews.decide_all(body.collection, before, body, caller.key.name)
    )


@of_a_job.post("/{job_id}/review", responses=_CHANGING, openapi_extra=REVIEWERS)
def review_job(job_id: str, body: Reviewing, caller: CallerDep) -> Job:
    """A person's decision on the video. It outranks the verdict."""
    job = caller.reviews.decide(job_id, body, caller.key.name, body.revision)
    delete_unkept_upload(caller.service, caller.key.tenant, job)
    return job


@of_a_job.post("/{job_id}/reopen", responses=_CHANGING, openapi_extra=ANY_ROLE)
def reopen_job(job_id: str, caller: CallerDep, body: Reopening | None = None) -> Job:
    """Queue any finished job for a person. Its outcome stands until they decide."""
    job = caller.reviews.reopen(job_id, body.note if body else "", caller.key.name)
    caller.service.wake_workers()
    return job


@of_a_job.get("/{job_id}/exhibits", responses=problems(409), openapi_extra=REVIEWERS)
def list_exhibits(job_id: str, caller: CallerDep) -> ExhibitList:
    """The moments of which a worker has made a frame and a clip."""
    with exhibits_of(job_id, caller) as exhibits:
        return ExhibitList(items=exhibits.items)


@of_a_job.get(
    "/{job_id}/exhibits/{number}/{form}",
    response_class=Response,
    responses=_PICTURES | problems(409),
    openapi_extra=REVIEWERS,
)
def get_exhibit(job_id: str, number: int, form: Form, caller: CallerDep) -> Response:
    """Each request for a `frame` or a `clip` is audited, as unblurring."""
    with exhibits_of(job_id, caller) as exhibits:
        content = exhibits.read(number, form)
    if form != "blurred":
        caller.reviews.note_unblurring(job_id, form)
    return Response(content, headers=NEVER_KEPT, media_type=MEDIA_TYPES[form])


@contextmanager
def exhibits_of(job_id: str, caller: Caller) -> Iterator[Exhibits]:
    if (state := caller.reviews.exhibit_state(job_id)) != "ready":
        code = "exhibits_pending" if state == "pending" else "no_exhibits"
        raise ConflictError(code, _NO_EXHIBITS[state])
    with open_exhibits(caller.service.store, caller.key.tenant, job_id) as exhibits:
        yield exhibits
