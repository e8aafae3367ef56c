"""A job, as callers see it."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, JsonValue

from reelguard.decision import (
    Outcome,
    Reopening,
    Review,
)
from reelguard.evidence import Model
from reelguard.outbound.urls import Url
from reelguard.report import Verdict
from reelguard.values import Value

Status = Literal["queued", "running", "done", "failed", "cancelled"]
Priority = Literal["low", "normal", "high"]

MAX_METADATA_BYTES = 16 * 1024
MAX_METADATA_DEPTH = 32


def _storable(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"larger than the limit of {MAX_METADATA_BYTES} bytes")
    level: list[Any] = [metadata]
    for _ in range(MAX_METADATA_DEPTH + 1):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [x for item in nested for x in (item.values() if isinstance(item, dict) else item)]
    if level:
        raise ValueError(f"nested deeper than the limit of {MAX_METADATA_DEPTH} levels")
    return metadata


# Not every database can store a NUL.
Text = Annotated[str, Field(max_length=512, pattern=r"^[^\x00]*$")]
Metadata = Annotated[dict[str, JsonValue], AfterValidator(_storable)]


class JobOptions(Value):
    policy: Text = "default"
    external_id: Text | None = None
    """Your own name for the video. It need not be unique."""
    collection: Text | None = None
    """A course, a channel or any other group to filter by."""
    priority: Priority = "normal"
    filename: Text | None = None
    """Only shown. The bytes alone decide how the file is read."""
    title: Text | None = None
    """Checked by the policy's rules on words, as the description is. Null in webhooks."""
    description: Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")] | None = None
    webhook_url: Url | None = None
    """Also gets this job's events, signed with the tenant's secret."""
    metadata: Metadata = Field(default_factory=dict)
    """A JSON object of your own, returned with the job."""


class Failure(Value):
    code: str
    message: str


class Job(JobOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "0663f3c1b2a40091c1d27e90b35f18a4",
                    "status": "done",
                    "progress": 1.0,
                    "verdict": "safe",
                    "scores": {"nudity": 0.0},
                    "outcome": "publish",
                    "review": None,
                    "awaits_review": False,
                    "reopened": None,
                    "legal_hold": False,
                    "held_by": None,
                    "error": None,
                    "revision": 1799055004000,
                    "url": None,
                    "sha256": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
                    "size": 48211930,
                    "upload_kept": False,
                    "attempts": 1,
                    "policy": "default",
                    "policy_version": "0b7a41c9e2d6",
                    "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}],
                    "external_id": "lecture-4711",
                    "collection": "biology-101",
                    "priority": "normal",
                    "filename": "week-3.mp4",
                    "metadata": {"room": "B12"},
                    "created_at": "2027-01-04T09:30:00Z",
                    "started_at": "2027-01-04T09:30:00Z",
                    "finished_at": "2027-01-04T09:30:04Z",
                }
            ]
        }
    )

    id: str
    status: Status
    progress: float
    verdict: Verdict | None
    scores: dict[str, float | None] | None
    """The report's."""
    outcome: Outcome
    """The one field that a platform needs."""
    review: Review | None
    awaits_review: bool
    """Whether it is in the queue for a person."""
    reopened: Reopening | None
    """A complaint or an appeal that nobody has decided yet."""
    legal_hold: bool
    held_by: str | None = None
    """The job on which that hold was placed, and can be lifted: this one, or one with its bytes."""
    error: Failure | None
    revision: int
    """Rises with each change of status, verdict, review or hold, by any amount. 64 bits."""
    url: str | None
    """Where the video is fetched from, without the query."""
    sha256: str | None
    """Null until a URL has been fetched."""
    size: int | None
    upload_kept: bool
    attempts: int
    policy_version: str
    models: tuple[Model, ...]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    def without_notes(self) -> Self:
        """As a platform may see it: notes and complaints are for reviewers."""
        review = self.review and self.review.model_copy(
            update={"note": "", "reopened": _without_note(self.review.reopened)}
        )
        return self.model_copy(update={"review": review, "reopened": _without_note(self.reopened)})


def _without_note(reopening: Reopening | None) -> Reopening | None:
    return reopening and reopening.model_copy(update={"note": ""})


def title_text(title: str | None, description: str | None) -> str:
    """What the source `title` holds."""
    return "\n\n".join(filter(None, (title, description))).strip()
