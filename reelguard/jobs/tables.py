"""The tables of jobs and of all that is derived from them."""

from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, validates

from reelguard.clock import now
from reelguard.db.base import Row, job_column, tenant_column
from reelguard.decision import Outcome
from reelguard.jobs.schemas import Status, title_text
from reelguard.outcome import Scope
from reelguard.report import Verdict

# Pictures for a reviewer, or a second examination that a bundle is compared by.
TaskKind = Literal["exhibits", "trial"]
NO_BUNDLE = ""


class Queued:
    """The columns by which the queue handles a job or a task."""

    tenant: Mapped[str]
    status: Mapped[Status] = mapped_column(default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    queued_at: Mapped[datetime | None] = mapped_column(default=now)
    due_at: Mapped[datetime] = mapped_column(default=now)
    lease_owner: Mapped[str | None]
    lease_ends_at: Mapped[datetime | None]

    def set_status(self, status: Status) -> None:
        self.status, self.lease_owner, self.lease_ends_at = status, None, None

    def wait(self, seconds: float) -> None:
        self.queued_at = now()
        self.due_at = self.queued_at + timedelta(seconds=seconds)


class JobRow(Queued, Row):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "to_fetch", "tenant", "rank", "id"),
        Index(None, "upload_kept", "expiring_since"),
        Index(None, "tenant", "id"),
        Index(None, "tenant", "review_rank", "id"),
        Index(None, "tenant", "sha256", "legal_hold"),
        *(
            Index(None, "tenant", column, "id")
            for column in ("status", "verdict", "outcome", "external_id", "collection")
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = tenant_column()
    progress: Mapped[float] = mapped_column(default=0)
    verdict: Mapped[Verdict | None]
    scores: Mapped[dict[str, Any] | None]
    review: Mapped[dict[str, Any] | None]
    """Like `outcome` and `held_by`, worked out from the video's decisions and holds."""
    outcome: Mapped[Outcome] = mapped_column(default="hold")
    revision: Mapped[int] = mapped_column(default=1)
    error: Mapped[dict[str, Any] | None]

    url: Mapped[str | None]
    secret_url: Mapped[str | None]
    """The whole link, until it has been fetched."""
    to_fetch: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether it has a `secret_url`, for the queue's index."""
    sha256: Mapped[str | None]
    size: Mapped[int | None]
    upload_kept: Mapped[bool] = mapped_column(default=False)
    expiring_since: Mapped[datetime | None]
    """Cleared once the upload has really been deleted."""

    policy: Mapped[dict[str, Any]]
    """A copy, so that editing a policy doesn't change the jobs that were sent under it."""
    policy_version: Mapped[str]
    models: Mapped[list[Any]] = mapped_column(default=list)
    external_id: Mapped[str | None]
    collection: Mapped[str | None]
    filename: Mapped[str | None]
    title: Mapped[str | None]
    description: Mapped[str | None]
    webhook_url: Mapped[str | None]
    caller_metadata: Mapped[dict[str, Any]]

    rank: Mapped[int]
    """The priority's place in the queue: 0 is first."""
    promised_until: Mapped[datetime | None]
    """A low-priority job was preempted for it, and no other is until then."""
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    reopened: Mapped[dict[str, Any] | None]
    legal_hold: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether a hold was placed on this very job."""
    held_by: Mapped[str | None]
    sampled: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Kept for training, though it is safe."""
    review_rank: Mapped[int | None]
    """Its place in the queue for a person: 0 is fresh, 1 the back catalogue."""
    review_since: Mapped[datetime | None]
    viewer: Mapped[str | None]
    viewed_at: Mapped[datetime | None]

    @property
    def awaits_review(self) -> bool:
        return self.review_rank is not None

    @property
    def title_text(self) -> str:
        return title_text(self.title, self.description)

    @validates("secret_url")
    def _track_link(self, _: str, url: str | None) -> str | None:
        self.to_fetch = url is not None
        return url


class JobModelRow(Row):
    """For filtering: a row for the name and one for the version of each of a job's models."""

    __tablename__ = "job_models"
    __table_args__ = (Index(None, "tenant", "tag", "job_id"),)

    job_id: Mapped[str] = job_column(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str]


def _evidence_column() -> Mapped[int]:
    return mapped_column(ForeignKey("evidence.id", ondelete="CASCADE"), index=True)


class EvidenceRow(Row):
    __tablename__ = "evidence"
    __table_args__ = (Index(None, "tenant", "sha256", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = job_column(index=True)
    tenant: Mapped[str]
    sha256: Mapped[str]
    gzipped_json: Mapped[bytes]


class FindingsRow(Row):
    __tablename__ = "findings"

    id: Mapped[int] = mapped_column(primary_key=True)
    evidence_id: Mapped[int] = _evidence_column()
    detector: Mapped[str]
    version: Mapped[str]
    kind: Mapped[str]
    gzipped_json: Mapped[bytes]


class ReportRow(Row):
    __tablename__ = "reports"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = job_column(index=True)
    evidence_id: Mapped[int] = _evidence_column()
    body: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)


class DecisionRow(Row):
    """A `VideoDecision`. It outlives the job on which it was made."""

    __tablename__ = "decisions"

    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    video: Mapped[str] = mapped_column(index=True)
    """A digest of the tenant and the SHA-256, or the job's id if its link had not been fetched."""
    job_id: Mapped[str | None] = mapped_column(index=True)
    review: Mapped[dict[str, Any]]
    scope: Mapped[Scope]
    collection: Mapped[str | None]
    shown: Mapped[dict[str, Any] | None]
    finished_at: Mapped[datetime | None]
    lifts: Mapped[list[Any]]


class IdempotencyRow(Row):
    __tablename__ = "idempotency_keys"

    tenant: Mapped[str] = tenant_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str]
    job_id: Mapped[str | None] = job_column(index=True)
    fingerprint: Mapped[str] = mapped_column(default="")
    expires_at: Mapped[datetime] = mapped_column(index=True)


class TaskRow(Queued, Row):
    """A worker's further work on a finished job."""

    __tablename__ = "tasks"
    __table_args__ = (
        Index(None, "tenant", "kind", "bundle"),
        Index(None, "status", "kind", "due_at"),
    )

    job_id: Mapped[str] = job_column(primary_key=True)
    kind: Mapped[TaskKind] = mapped_column(primary_key=True)
    bundle: Mapped[str] = mapped_column(primary_key=True)
    result: Mapped[dict[str, Any] | None]


class WorkerRow(Row):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    present_until: Mapped[datetime]


Work = JobRow | TaskRow
