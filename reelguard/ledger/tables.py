"""The schema. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, ForeignKey, Index, MetaData, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship
from sqlalchemy.types import TypeDecorator

from reelguard.job import Outcome, Status
from reelguard.report import Verdict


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
        dict[str, Any]: JSON,
        Status: String,
        Verdict: String,
        Outcome: String,
    }


class TenantRow(Row):
    __tablename__ = "tenants"

    name: Mapped[str] = mapped_column(primary_key=True)


class KeyRow(Row):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = mapped_column(ForeignKey("tenants.name"))
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class PolicyRow(Row):
    __tablename__ = "policies"

    tenant: Mapped[str] = mapped_column(ForeignKey("tenants.name"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    body: Mapped[dict[str, Any]]


class JobModelRow(Row):
    __tablename__ = "job_models"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]


class JobRow(Row):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "rank", "id"),
        Index(None, "tenant", "id"),
        Index(None, "tenant", "status", "id"),
        Index(None, "tenant", "verdict", "id"),
        Index(None, "tenant", "outcome", "id"),
        Index(None, "tenant", "external_id", "id"),
        Index(None, "tenant", "collection", "id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = mapped_column(ForeignKey("tenants.name"))
    status: Mapped[Status] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0)
    verdict: Mapped[Verdict | None]
    outcome: Mapped[Outcome] = mapped_column(default="hold")
    revision: Mapped[int] = mapped_column(default=1)
    error: Mapped[dict[str, Any] | None]

    sha256: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    upload_kept: Mapped[bool] = mapped_column(default=True)
    policy: Mapped[dict[str, Any]]
    """A copy, so that editing a policy doesn't change the jobs that were sent under it."""
    external_id: Mapped[str | None]
    collection: Mapped[str | None]
    filename: Mapped[str | None]
    caller_metadata: Mapped[dict[str, Any]]
    models: Mapped[list[JobModelRow]] = relationship(lazy="selectin", cascade="all, delete-orphan")

    rank: Mapped[int]
    """The priority's place in the queue: 0 is first."""
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now)
    lease_owner: Mapped[str | None]
    lease_ends_at: Mapped[datetime | None]

    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class EvidenceRow(Row):
    __tablename__ = "evidence"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    gzipped_json: Mapped[bytes]


class ReportRow(Row):
    __tablename__ = "reports"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    evidence_id: Mapped[int] = mapped_column(
        ForeignKey("evidence.id", ondelete="CASCADE"), index=True
    )
    body: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
