"""The workers' side of the ledger: leases, attempts and results, across all tenants."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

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
from reelguard.ledger.tallies import tally
from reelguard.ledger.transitions import add_report, attach_review, move, pin_policy
from reelguard.ledger.twins import earlier_review
from reelguard.policy import Policy, with_active_classes
from reelguard.report import Report
from reelguard.settings import Settings
from reelguard.storage.uploads import Receipt

# A fresh job that has waited this long has found no idle worker.
PATIENCE = timedelta(seconds=0.5)
SILENT = Failure(code="worker_lost", message="The worker stopped answering.")


class LeaseLostError(Exception):
    """The job was cancelled, erased, put back, or given to another worker."""


@dataclass(frozen=True)
class Claim:
    job_id: str
    tenant: str
    owner: str
    policy: Policy
    sha256: str | None
    url: str | None
    """Set if the video must be fetched first."""
    waited: float
    catalogue: Catalogue


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._lease = timedelta(seconds=settings.lease_seconds)

    def claim(self, owner: str, worst: int = LOW) -> Claim | None:
        with self._database.writing() as session:
            row = _next(session, now(), worst)
            if row is None:
                return None
            catalogue = Catalogue(self._settings.nudity, active_models(session, row.tenant))
            models = catalogue.models
            move(session, row, "running")
            row.attempts += 1
            row.started_at, row.lease_owner, row.lease_ends_at = now(), owner, now() + self._lease
            row.models = [model.model_dump() for model in models]
            session.execute(delete(JobModelRow).filter_by(job_id=row.id))
            tags = {tag for model in models for tag in (model.name, model.version)}
            session.add_all(JobModelRow(job_id=row.id, tenant=row.tenant, tag=tag) for tag in tags)
            session.get_one(TenantRow, row.tenant).served_at = now()
            policy = with_active_classes(Policy.model_validate(row.policy), catalogue)
            pin_policy(row, policy)
            waited = (now() - row.due_at).total_seconds()
            return Claim(
                row.id, row.tenant, owner, policy, row.sha256, row.secret_url, waited, catalogue
            )

    def due(self, most: int) -> int:
        """Jobs and tasks that no worker has taken."""
        jobs = select(JobRow.id).where(JobRow.status == "queued", JobRow.due_at <= now() - PATIENCE)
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

    def fetched(self, claim: Claim, receipt: Receipt) -> None:
        with self._held(claim) as (_, row):
            row.sha256, row.size = receipt.sha256, receipt.size
            row.upload_kept, row.secret_url = True, None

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
            if not row.review and (review := earlier_review(session, row)):
                attach_review(session, row, review)
            # By its bytes, so that a video which is sent again is sampled again, or not.
            share = session.get_one(TenantRow, row.tenant).keep_safe
            row.sampled = report.verdict == "safe" and int(str(row.sha256)[:8], 16) < share * 16**8
            add_report(session, row, stored.id, report)
            times = {f"seconds:{stage}": seconds for stage, seconds in stages.items()}
            tally(session, row.tenant, times | {f"runs:{stage}": 1 for stage in stages})
            return as_job(row)

    def fail(self, claim: Claim, error: ReelguardError) -> Job:
        with self._held(claim) as (session, row):
            move(session, row, "failed", error=Failure(code=error.code, message=error.message))
            return as_job(row)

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
        # After a failure other jobs get the worker first, in case this one brings it down again.
        row.due_at = now() + timedelta(
            seconds=max(1, delay) * row.attempts**2 if failure else delay
        )
        row.attempts -= failure is None
        move(session, row, "queued")

    @contextmanager
    def _held(self, claim: Claim) -> Iterator[tuple[Session, JobRow]]:
        query = select(JobRow).filter_by(
            tenant=claim.tenant, id=claim.job_id, lease_owner=claim.owner
        )
        with self._database.writing() as session:
            row = session.scalar(query.with_for_update())
            if row is None:
                raise LeaseLostError
            yield session, row


def makes_way(session: Session) -> bool:
    """Whether work that can wait should stop, for a fresh job that has found no worker."""
    fresh = _next(session, now(), LOW - 1, unpromised=True)
    if fresh:
        # One worker makes way for it, not all of them.
        fresh.promised_until = now() + 10 * PATIENCE
    return fresh is not None


def _next(session: Session, time: datetime, worst: int, unpromised: bool = False) -> JobRow | None:
    """Fresh jobs come before low ones, then tenants take turns, then priority and age decide."""
    due = [JobRow.status == "queued", JobRow.rank <= worst, JobRow.due_at <= time]
    if unpromised:
        due += [
            JobRow.due_at <= time - PATIENCE,
            func.coalesce(JobRow.promised_until, JobRow.due_at) < time,
        ]
    order = JobRow.rank, JobRow.id
    first = select(JobRow.rank).where(JobRow.tenant == TenantRow.name, *due).order_by(*order)
    tenants = select(TenantRow.name, first.limit(1).scalar_subquery()).order_by(TenantRow.served_at)
    waiting = [(name, rank) for name, rank in session.execute(tenants) if rank is not None]
    for name, _ in sorted(waiting, key=lambda pair: pair[1] == LOW):
        query = select(JobRow).where(JobRow.tenant == name, *due).order_by(*order).limit(1)
        if row := session.scalar(query.with_for_update(skip_locked=True)):
            return row
    return None
