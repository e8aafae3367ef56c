"""Reads a job's row, and checks what may be done with it."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.clock import time_of
from reelguard.db.database import Database
from reelguard.errors import ConflictError, HeldError, NotFoundError
from reelguard.jobs.schemas import Job, Priority, Status
from reelguard.jobs.tables import JobRow
from reelguard.outbound.urls import redact_url
from reelguard.tenants.service import TenantService

RANKS: tuple[Priority, ...] = ("high", "normal", "low")
LOW = RANKS.index("low")

_DERIVED = {"policy", "priority", "metadata", "created_at", "webhook_url", "legal_hold"}
_SAME = tuple(Job.model_fields.keys() - _DERIVED)


def as_job(row: JobRow, notes: bool = False) -> Job:
    job = Job(
        **{name: getattr(row, name) for name in _SAME},
        policy=row.policy["name"],
        priority=RANKS[row.rank],
        metadata=row.caller_metadata,
        webhook_url=row.webhook_url and redact_url(row.webhook_url),
        created_at=time_of(row.id),
        legal_hold=row.held_by is not None,
    )
    return job if notes else job.without_notes()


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


def require_no_hold(row: JobRow, verb: str) -> None:
    if row.held_by:
        raise HeldError(verb)


class JobService(TenantService):
    def __init__(
        self, database: Database, tenant: str, actor: str = "command line", notes: bool = False
    ) -> None:
        """`notes` is whether the actor may read reviewers' notes and complaints."""
        super().__init__(database, tenant, actor)
        self._notes = notes

    def audit_outcomes(self, session: Session, rows: Iterable[JobRow]) -> None:
        """Logs the new outcome of each job that a change to another job has affected."""
        for row in rows:
            self._audit(session, f"job.outcome_changed.{row.outcome}", row.id)

    def _as_job(self, row: JobRow) -> Job:
        return as_job(row, self._notes)
