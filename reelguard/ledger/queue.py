"""The workers' side of the ledger: leases, attempts and results, across all tenants."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from reelguard.errors import ReelguardError
from reelguard.evidence import Evidence, Model
from reelguard.job import Failure, Job
from reelguard.ledger.database import Database
from reelguard.ledger.tables import EvidenceRow, JobModelRow, JobRow, now
from reelguard.ledger.transitions import add_report, as_job, move
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.settings import Settings

# Other jobs get the worker first, in case this one brings it down again.
RETRY_DELAY = timedelta(seconds=1)
SILENT = Failure(code="worker_lost", message="The worker stopped answering.")


class LeaseLostError(Exception):
    """The job was cancelled, erased or given to another worker."""


@dataclass(frozen=True)
class Claim:
    job_id: str
    tenant: str
    owner: str
    policy: Policy


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._lease = timedelta(seconds=settings.lease_seconds)

    def claim(self, owner: str, models: Sequence[Model]) -> Claim | None:
        due = select(JobRow).where(JobRow.status == "queued", JobRow.due_at <= now())
        with self._database.writing() as session:
            row = session.scalar(due.order_by(JobRow.rank, JobRow.id).limit(1))
            if row is None:
                return None
            move(row, "running")
            row.attempts += 1
            row.started_at, row.lease_owner, row.lease_ends_at = now(), owner, now() + self._lease
            row.models = [JobModelRow(name=model.name, version=model.version) for model in models]
            return Claim(row.id, row.tenant, owner, Policy.model_validate(row.policy))

    def heartbeat(self, claim: Claim, progress: float) -> None:
        with self._held(claim) as (_, row):
            row.lease_ends_at = now() + self._lease
            row.progress = max(row.progress, round(min(progress, 0.99), 3))

    def finish(self, claim: Claim, evidence: Evidence, report: Report) -> Job:
        stored = EvidenceRow(job_id=claim.job_id, gzipped_json=evidence.pack())
        with self._held(claim) as (session, row):
            session.add(stored)
            session.flush()
            add_report(session, row, stored.id, report)
            return as_job(row)

    def fail(self, claim: Claim, error: ReelguardError) -> Job:
        with self._held(claim) as (_, row):
            move(row, "failed", error=Failure(code=error.code, message=error.message))
            return as_job(row)

    def release(self, owner: str, failure: Failure | None) -> None:
        """Take back a worker's job. A stop on purpose has no failure, and costs no attempt."""
        self._take_back(JobRow.lease_owner == owner, failure)

    def reap(self) -> list[str]:
        """Take back the jobs whose leases have run out, and name the workers that held them."""
        return self._take_back(JobRow.lease_ends_at < now(), SILENT)

    def _take_back(self, which: ColumnElement[bool], failure: Failure | None) -> list[str]:
        owners = []
        with self._database.writing() as session:
            for row in session.scalars(
                select(JobRow).where(JobRow.status == "running", which)
            ).all():
                owners.append(str(row.lease_owner))
                if failure and row.attempts >= self._settings.max_attempts:
                    message = f"{failure.message} Gave up after {row.attempts} attempts."
                    move(row, "failed", error=Failure(code=failure.code, message=message))
                else:
                    move(row, "queued")
                    row.attempts -= failure is None
                    row.due_at = now() + RETRY_DELAY * bool(failure)
        return owners

    @contextmanager
    def _held(self, claim: Claim) -> Iterator[tuple[Session, JobRow]]:
        query = select(JobRow).filter_by(
            tenant=claim.tenant, id=claim.job_id, lease_owner=claim.owner
        )
        with self._database.writing() as session:
            row = session.scalar(query)
            if row is None:
                raise LeaseLostError
            yield session, row
