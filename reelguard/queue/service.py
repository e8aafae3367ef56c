"""The one queue, across all tenants: leases, attempts and putting work back.

Its work is fetching a job's link, examining its video, and the tasks on a finished job. All of
them have the columns of `Queued`.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, inspect, select
from sqlalchemy.orm import Session, class_mapper

from reelguard.clock import now
from reelguard.db.database import Database
from reelguard.errors import ReelguardError
from reelguard.jobs.rows import LOW
from reelguard.jobs.schemas import Failure, Status
from reelguard.jobs.tables import NO_BUNDLE, JobRow, TaskKind, TaskRow, Work
from reelguard.jobs.transitions import move
from reelguard.jobs.videos import lock_video
from reelguard.queue.order import next_work, should_preempt
from reelguard.settings import Settings
from reelguard.tenants.tables import TenantRow

SILENT = Failure(code="worker_lost", message="The worker stopped answering.")


class LeaseLostError(CancelledError):
    """The work was cancelled, erased, put back, or given to another worker."""


@dataclass(frozen=True)
class Lease:
    kind: Literal["fetch", "job"] | TaskKind
    job_id: str
    tenant: str
    owner: str
    low: bool
    """Whether the work is of low priority."""
    waited: float
    bundle: str = NO_BUNDLE
    url: str = field(default="", repr=False)


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self._length = timedelta(seconds=settings.lease_seconds)

    def claim(
        self, owner: str, choose: Callable[[Session], Work | None] = next_work
    ) -> Lease | None:
        """`choose` locks the row that it returns."""
        with self.database.writing() as session:
            if (row := choose(session)) is None:
                return None
            _set_status(session, row, "running")
            row.attempts += 1
            row.lease_owner, row.lease_ends_at = owner, now() + self._length
            waited = max(0, (now() - row.due_at).total_seconds())
            if isinstance(row, TaskRow):
                return Lease(
                    row.kind, row.job_id, row.tenant, owner, row.kind == "trial", waited, row.bundle
                )
            row.started_at, low = now(), row.rank == LOW
            if row.secret_url:
                return Lease("fetch", row.id, row.tenant, owner, low, waited, url=row.secret_url)
            session.get_one(TenantRow, row.tenant).served_at = now()
            return Lease("job", row.id, row.tenant, owner, low, waited)

    def heartbeat(self, leases: Collection[Lease], progress: float = 0) -> set[Lease]:
        """Renews leases of one kind, and returns those that are lost.

        A worker's low-priority work is put back if a fresh job has found no worker.
        """
        lost = set(leases)
        with self.database.writing() as session:
            for lease, row in _leased_rows(session, leases).items():
                if lease.low and lease.kind != "fetch" and should_preempt(session):
                    self.put_back(session, row)
                    continue
                row.lease_ends_at = now() + self._length
                if isinstance(row, JobRow):
                    row.progress = max(row.progress, round(min(progress, 0.99), 3))
                lost.remove(lease)
        return lost

    @contextmanager
    def holding(self, lease: Lease, video: str = "") -> Iterator[tuple[Session, JobRow, Work]]:
        """A transaction with the job and the leased row, if the lease still holds.

        `video` is the SHA-256 of a video to lock first.
        """
        with self.database.writing() as session:
            if video:
                lock_video(session, lease.tenant, video)
            # The job before its task, which is the order in which an erasure locks the two.
            job = session.get(JobRow, lease.job_id, with_for_update=True)
            if not (job and (rows := _leased_rows(session, [lease]))):
                raise LeaseLostError
            yield session, job, rows[lease]

    def fail(self, lease: Lease, error: ReelguardError) -> None:
        with self.holding(lease) as (session, _, row):
            _set_status(session, row, "failed", Failure(code=error.code, message=error.message))

    def release(self, owner: str, failure: Failure | None = None, delay: float = 0) -> None:
        """Takes back a worker's work. With no failure, that doesn't count as an attempt."""
        self._take_back(lambda table: table.lease_owner == owner, failure, delay)

    def reap(self) -> list[str]:
        """Takes back the work whose leases have run out, and returns the owners."""
        return self._take_back(lambda table: table.lease_ends_at < now(), SILENT, 0)

    def put_back(
        self, session: Session, row: Work, failure: Failure | None = None, delay: float = 0
    ) -> None:
        if failure and row.attempts >= self.settings.max_attempts:
            message = f"{failure.message} Gave up after {row.attempts} attempts."
            _set_status(session, row, "failed", Failure(code=failure.code, message=message))
            return
        row.attempts -= failure is None
        # After a failure other work gets the worker first, in case this brings it down again.
        row.wait(max(1, delay) * row.attempts**2 if failure else delay)
        _set_status(session, row, "queued")

    def _take_back(
        self,
        which: Callable[[type[Work]], ColumnElement[bool]],
        failure: Failure | None,
        delay: float,
    ) -> list[str]:
        owners = []
        with self.database.writing() as session:
            for table in (JobRow, TaskRow):
                for row in _lock_running(session, table, which(table)):
                    owners.append(str(row.lease_owner))
                    self.put_back(session, row, failure, delay)
        return owners


def _set_status(session: Session, row: Work, status: Status, error: Failure | None = None) -> None:
    if isinstance(row, JobRow):
        move(session, row, status, error=error)
    else:
        row.set_status(status)


def _leased_rows(session: Session, leases: Collection[Lease]) -> dict[Lease, Work]:
    is_job = next(iter(leases)).kind in ("fetch", "job")
    table = JobRow if is_job else TaskRow
    keys = {x: ((x.job_id,) if is_job else (x.job_id, x.kind, x.bundle), x.owner) for x in leases}
    rows = _lock_running(session, table, _key(table)[0].in_([x.job_id for x in leases]))
    held = {(inspect(row).identity, row.lease_owner): row for row in rows}
    return {lease: held[key] for lease, key in keys.items() if key in held}


def _lock_running(session: Session, table: type[Work], which: ColumnElement[bool]) -> list[Any]:
    query = select(table).where(table.status == "running", which).order_by(*_key(table))
    return list(session.scalars(query.with_for_update()))


def _key(table: type[Work]) -> Sequence[ColumnElement[Any]]:
    return class_mapper(table).primary_key
