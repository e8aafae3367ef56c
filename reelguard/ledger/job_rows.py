"""Reading a job's row."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from reelguard.errors import ConflictError, NotFoundError
from reelguard.ids import time_of
from reelguard.job import Job, Priority, Status
from reelguard.ledger.tables import JobRow
from reelguard.urls import shown

RANKS: tuple[Priority, ...] = ("high", "normal", "low")
LOW = RANKS.index("low")

_DERIVED = {"policy", "priority", "metadata", "created_at", "webhook_url"}
_SAME = tuple(Job.model_fields.keys() - _DERIVED)


def as_job(row: JobRow) -> Job:
    return Job(
        **{name: getattr(row, name) for name in _SAME},
        policy=row.policy["name"],
        priority=RANKS[row.rank],
        metadata=row.caller_metadata,
        webhook_url=row.webhook_url and shown(row.webhook_url),
        created_at=time_of(row.id),
    )


def job_row(session: Session, tenant: str, job_id: str, lock: bool = True) -> JobRow:
    query = select(JobRow).filter_by(tenant=tenant, id=job_id)
    row = session.scalar(query.with_for_update() if lock else query)
    if row is None:
        raise NotFoundError("job_not_found", "There is no such job.")
    return row


def require_status(row: JobRow, allowed: tuple[Status, ...], verb: str) -> None:
    if row.status not in allowed:
        message = f"The job is {row.status}. Only one that is {' or '.join(allowed)} can be {verb}."
        raise ConflictError("wrong_status", message)


def held_digests(tenant: str) -> Select[str | None]:
    """A hold is on the video, so it also covers other jobs with the same bytes."""
    return (
        select(JobRow.sha256)
        .filter_by(tenant=tenant, legal_hold=True)
        .where(JobRow.sha256.is_not(None))
    )


def is_held(session: Session, row: JobRow) -> bool:
    twin = held_digests(row.tenant).where(JobRow.sha256 == row.sha256).limit(1)
    return row.legal_hold or session.scalar(twin) is not None
