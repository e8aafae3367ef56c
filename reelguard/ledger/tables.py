"""The schema. A change here needs a migration."""

import base64
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, validates
from sqlalchemy.types import TypeDecorator

from reelguard.job import Outcome, Status
from reelguard.outcome import Scope
from reelguard.report import Verdict
from reelguard.webhook import DeliveryStatus


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """Stored as UTC with no zone, which SQLite would drop anyway."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: Moment,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON,
        # SQLite counts only an INTEGER key by itself.
        int: BigInteger().with_variant(Integer, "sqlite"),
        Status: String,
        Verdict: String,
        Outcome: String,
        Scope: String,
        DeliveryStatus: String,
    }


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def _tenant(**options: Any) -> Mapped[str]:
    return mapped_column(ForeignKey("tenants.name"), **options)


def _job(**options: Any) -> Mapped[Any]:
    """All that is derived from a job goes when it is erased."""
    return mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), **options)


class Signer:
    """Whatever signs webhooks. For a day after a rotation, it signs with the old secret too."""

    secret: Mapped[str] = mapped_column(default=_new_secret)
    old_secret: Mapped[str | None]
    rotated_at: Mapped[datetime | None]

    def rotate(self) -> str:
        self.old_secret, self.secret, self.rotated_at = self.secret, _new_secret(), now()
        return self.secret

    def secrets_in_use(self) -> tuple[str, ...]:
        recent = self.rotated_at and now() - self.rotated_at < timedelta(days=1)
        return (self.secret, self.old_secret) if recent and self.old_secret else (self.secret,)


class TenantRow(Signer, Row):
    __tablename__ = "tenants"

    name: Mapped[str] = mapped_column(primary_key=True)
    served_at: Mapped[datetime] = mapped_column(default=now)
    keep_safe: Mapped[float] = mapped_column(server_default="0")
    """The share of safe uploads that are kept, for training."""


class KeyRow(Row):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = _tenant()
    name: Mapped[str]
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class PolicyRow(Row):
    __tablename__ = "policies"

    tenant: Mapped[str] = _tenant(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    body: Mapped[dict[str, Any]]


class JobRow(Row):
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
    tenant: Mapped[str] = _tenant()
    status: Mapped[Status] = mapped_column(default="queued")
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
    webhook_url: Mapped[str | None]
    caller_metadata: Mapped[dict[str, Any]]

    rank: Mapped[int]
    """The priority's place in the queue: 0 is first."""
    attempts: Mapped[int] = mapped_column(default=0)
    queued_at: Mapped[datetime | None] = mapped_column(default=now)
    due_at: Mapped[datetime] = mapped_column(default=now)
    promised_until: Mapped[datetime | None]
    lease_owner: Mapped[str | None]
    lease_ends_at: Mapped[datetime | None]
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

    @validates("secret_url")
    def _track_link(self, _: str, url: str | None) -> str | None:
        self.to_fetch = url is not None
        return url


class JobModelRow(Row):
    """For filtering: a row for the name and one for the version of each of a job's models."""

    __tablename__ = "job_models"
    __table_args__ = (Index(None, "tenant", "tag", "job_id"),)

    job_id: Mapped[str] = _job(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str]


class EvidenceRow(Row):
    __tablename__ = "evidence"
    __table_args__ = (Index(None, "tenant", "sha256", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = _job(index=True)
    tenant: Mapped[str]
    sha256: Mapped[str]
    gzipped_json: Mapped[bytes]


class ReportRow(Row):
    __tablename__ = "reports"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = _job(index=True)
    evidence_id: Mapped[int] = mapped_column(
        ForeignKey("evidence.id", ondelete="CASCADE"), index=True
    )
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


class EndpointRow(Signer, Row):
    __tablename__ = "endpoints"

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = _tenant(index=True)
    url: Mapped[str]
    events: Mapped[list[Any]]
    enabled: Mapped[bool] = mapped_column(default=True)


class DeliveryRow(Row):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "status", "due_at"), Index(None, "tenant", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = _tenant()
    job_id: Mapped[str | None] = _job(index=True)
    endpoint_id: Mapped[str | None] = mapped_column(
        ForeignKey("endpoints.id", ondelete="CASCADE"), index=True
    )
    url: Mapped[str]
    receiver: Mapped[str]
    type: Mapped[str]
    body: Mapped[str]
    status: Mapped[DeliveryStatus] = mapped_column(default="pending")
    due_at: Mapped[datetime] = mapped_column(default=now)
    tries: Mapped[int] = mapped_column(default=0)
    log: Mapped[list[Any]] = mapped_column(default=list)


class IdempotencyRow(Row):
    __tablename__ = "idempotency_keys"

    tenant: Mapped[str] = _tenant(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str]
    job_id: Mapped[str | None] = _job(index=True)
    fingerprint: Mapped[str] = mapped_column(default="")
    expires_at: Mapped[datetime] = mapped_column(index=True)


class AuditRow(Row):
    __tablename__ = "audit_log"
    __table_args__ = (Index(None, "tenant", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = _tenant()
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]


class TallyRow(Row):
    __tablename__ = "tallies"

    tenant: Mapped[str] = _tenant(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    total: Mapped[float]


class ModelRow(Row):
    __tablename__ = "models"

    version: Mapped[str] = mapped_column(primary_key=True)
    manifest: Mapped[str]
    active: Mapped[bool] = mapped_column(default=False)
    registered_at: Mapped[datetime] = mapped_column(default=now)
    owner: Mapped[str | None]
    """The tenant whose decisions trained it. With none, it is the operator's."""


class ChoiceRow(Row):
    """A tenant's latest choice of a bundle is in use. Rolling back removes it."""

    __tablename__ = "bundle_choices"

    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str] = _tenant(index=True)
    version: Mapped[str]


class TaskRow(Row):
    """A worker's further work on a finished job."""

    __tablename__ = "tasks"
    __table_args__ = (Index(None, "tenant", "kind", "bundle"),)

    job_id: Mapped[str] = _job(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    bundle: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """While it runs, the end of its lease. None once it has ended."""
    owner: Mapped[str | None]
    attempts: Mapped[int]
    result: Mapped[dict[str, Any] | None]


class HourRow(Row):
    __tablename__ = "hours"

    tenant: Mapped[str] = _tenant(primary_key=True)
    hour: Mapped[datetime] = mapped_column(primary_key=True)
    result: Mapped[str] = mapped_column(primary_key=True)
    jobs: Mapped[int]
    seconds: Mapped[float]
    """Of video."""


class SessionRow(Row):
    __tablename__ = "sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("keys.id"))
    expires_at: Mapped[datetime] = mapped_column(index=True)


class WorkerRow(Row):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    present_until: Mapped[datetime]
