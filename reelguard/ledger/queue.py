"""The workers' side of the ledger: leases, attempts and results, across all tenants."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from reelguard.catalogue import Catalogue
from reelguard.errors import ReelguardError
from reelguard.evidence import Evidence
from reelguard.job import Failure, Job
from reelguard.ledger.database import Database
from reelguard.ledger.job_rows import LOW, as_job
from reelguard.ledger.models import active_models
from reelguard.ledger.tables import EvidenceRow, JobModelRow, JobRow, TaskRow, TenantRow, now
from reelguard.ledger.tallies import tally_stages
from reelguard.ledger.transitions import add_report, enqueue, move, pin_policy
from reelguard.policy import Policy, with_active_classes
from reelguard.report import Report
from reelguard.settings import Settings

# A fresh job that has waited this long has found no idle worker.
PATIENCE = timedelta(seconds=0.5)
PROMISE = 10 * PATIENCE
SILENT = Failure(code="worker_lost", message="The worker stopped answering.")


class LeaseLostError(Exception):
    """The job was cancelled, erased, put back, or given to another worker."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    tenant: str
    owner: str


@dataclass(frozen=True)
class Claim(Lease):
    policy: Policy
    sha256: str
    waited: float
    catalogue: Catalogue


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._lease = timedelta(seconds=settings.lease_seconds)

    def claim(self, owner: str, worst: int = LOW) -> Claim | None:
        with self._database.writing() as session:
            row = _next(session, worst)
            if row is None:
                return None
            catalogue = Catalogue(self._settings.nudity, active_models(session, row.tenant))
            models = catalogue.models
            self._start(session, row, owner)
            row.models = [model.model_dump() for model in models]
            session.execute(delete(JobModelRow).filter_by(job_id=row.id))
            tags = {tag for model in models for tag in (model.name, model.version)}
            session.add_all(JobModelRow(job_id=row.id, tenant=row.tenant, tag=tag) for tag in tags)
            session.get_one(TenantRow, row.tenant).served_at = now()
            policy = with_active_classes(Policy.model_validate(row.policy), catalogue)
            pin_policy(row, policy)
            waited = max(0, (now() - row.due_at).total_seconds())
            return Claim(row.id, row.tenant, owner, policy, str(row.sha256), waited, catalogue)

    def due(self, most: int) -> int:
        """Jobs and tasks that no worker has taken."""
        jobs = select(JobRow.id).where(is_due(to_fetch=False, since=PATIENCE))
        tasks = select(TaskRow.job_id).where(TaskRow.due_at <= now())
        with self._database.reading() as session:
            counts = (
                select(func.count()).select_from(q.limit(most).subquery()) for q in (jobs, tasks)
            )
            return min(most, sum(session.scalars(count).one() for count in counts))

    def heartbeat(self, claim: Claim, progress: float) -> None:
        """A low-priority job is put back if a fresh one has no worker."""
        with self._held(claim) as (session, row):
            if row.rank < LOW or not makes_way(session):
                row.lease_ends_at = now() + self._lease
                row.progress = max(row.progress, round(min(progress, 0.99), 3))
                return
            self._put_back(session, row, None, 0)
        raise LeaseLostError

    def finish(
        self, claim: Claim, evidence: Evidence, report: Report, stages: Mapping[str, float]
    ) -> Job:
        packed = evidence.pack()
        with self._held(claim) as (session, row):
            stored = EvidenceRow(
                job_id=row.id, tenant=row.tenant, sha256=row.sha256, gzipped_json=packed
            )
            session.add(stored)
            session.flush()
            # By its bytes, so that a video which is sent again is sampled again, or not.
            share = session.get_one(TenantRow, row.tenant).keep_safe
            row.sampled = report.verdict == "safe" and int(str(row.sha256)[:8], 16) < share * 16**8
            add_report(session, row, stored.id, report)
            tally_stages(session, row.tenant, stages)
            return as_job(row)

    def fail(self, lease: Lease, error: ReelguardError) -> None:
        with self._held(lease) as (session, row):
            move(session, row, "failed", error=Failure(code=error.code, message=error.message))

    def release(self, owner: str, failure: Failure | None, delay: float = 0) -> None:
        """Take back a worker's job. With no failure, it is not to blame and loses no attempt."""
        self._take_back(JobRow.lease_owner == owner, failure, delay)

    def reap(self) -> list[str]:
        """Take back the jobs whose leases have run out, and name the workers that held them."""
        return self._take_back(JobRow.lease_ends_at < now(), SILENT, 0)

    def _take_back(
        self, which: ColumnElement[bool], failure: Failure | None, delay: float
    ) -> list[str]:
        query = select(JobRow).where(JobRow.status == "running", which).order_by(JobRow.id)
        with self._database.writing() as session:
            rows = session.scalars(query.with_for_update()).all()
            owners = [str(row.lease_owner) for row in rows]
            for row in rows:
                self._put_back(session, row, failure, delay)
        return owners

    def _put_back(
        self, session: Session, row: JobRow, failure: Failure | None, delay: float
    ) -> None:
        if failure and row.attempts >= self._settings.max_attempts:
            message = f"{failure.message} Gave up after {row.attempts} attempts."
            move(session, row, "failed", error=Failure(code=failure.code, message=message))
            return
        row.attempts -= failure is None
        # After a failure other jobs get the worker first, in case this one brings it down again.
        enqueue(session, row, max(1, delay) * row.attempts**2 if failure else delay)

    def _start(self, session: Session, row: JobRow, owner: str) -> None:
        move(session, row, "running")
        row.attempts += 1
        row.started_at, row.lease_owner, row.lease_ends_at = now(), owner, now() + self._lease

    @contextmanager
    def _held(self, lease: Lease) -> Iterator[tuple[Session, JobRow]]:
        with self._database.writing() as session:
            yield session, self._leased_row(session, lease)

    def _leased_row(self, session: Session, lease: Lease) -> JobRow:
        query = select(JobRow).filter_by(
            tenant=lease.tenant, id=lease.job_id, lease_owner=lease.owner
        )
        if row := session.scalar(query.with_for_update()):
            return row
        raise LeaseLostError


def is_due(to_fetch: bool, since: timedelta = timedelta()) -> ColumnElement[bool]:
    """A job that seems to have been queued in the future is due too: the clock was set back."""
    time = now()
    due = (JobRow.due_at <= time - since) | (JobRow.queued_at > time)
    return (JobRow.status == "queued") & (JobRow.to_fetch == to_fetch) & due


def makes_way(session: Session) -> bool:
    """Whether work that can wait should stop, for a fresh job that has found no worker."""
    fresh = _next(session, LOW - 1, unpromised=True)
    if fresh:
        # One worker makes way for it, not all of them.
        fresh.promised_until = now() + PROMISE
    return fresh is not None


def _next(session: Session, worst: int, unpromised: bool = False) -> JobRow | None:
    """Fresh jobs come before low ones, then tenants take turns, then priority and age decide."""
    due = [is_due(to_fetch=False, since=PATIENCE * unpromised), JobRow.rank <= worst]
    if unpromised:
        promised = JobRow.promised_until.between(now(), now() + PROMISE)
        due.append(JobRow.promised_until.is_(None) | ~promised)
    order = JobRow.rank, JobRow.id
    first = select(JobRow.rank).where(JobRow.tenant == TenantRow.name, *due).order_by(*order)
    tenants = select(TenantRow.name, first.limit(1).scalar_subquery()).order_by(TenantRow.served_at)
    waiting = [(name, rank) for name, rank in session.execute(tenants) if rank is not None]
    for name, _ in sorted(waiting, key=lambda pair: pair[1] == LOW):
        query = select(JobRow).where(JobRow.tenant == name, *due).order_by(*order).limit(1)
        if row := session.scalar(query.with_for_update(skip_locked=True)):
            return row
    return None
