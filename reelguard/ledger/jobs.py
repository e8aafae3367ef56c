"""One tenant's jobs."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.errors import ConflictError, NotFoundError
from reelguard.evidence import Evidence, Model
from reelguard.job import Job, JobOptions, Outcome, Status, Text
from reelguard.judging import judge, shortfall
from reelguard.ledger.database import Database
from reelguard.ledger.tables import EvidenceRow, JobModelRow, JobRow, ReportRow
from reelguard.ledger.transitions import RANKS, add_report, as_job, move, start_over
from reelguard.policy import Policy
from reelguard.report import Report, Verdict
from reelguard.storage import Receipt
from reelguard.values import Value


def _in_utc(time: datetime) -> datetime:
    if not 1 < time.year < 9999:
        raise ValueError("the year is out of range")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Time = Annotated[datetime, AfterValidator(_in_utc)]


class JobFilter(Value):
    status: Status | None = None
    verdict: Verdict | None = None
    outcome: Outcome | None = None
    external_id: Text | None = None
    collection: Text | None = None
    model: Text | None = None
    """A model's name or version."""
    created_after: Time | None = None
    """Inclusive. A time with no zone is taken as UTC."""
    created_before: Time | None = None
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9a-f]{32}$")
    """The `next_cursor` of the page before."""


class JobPage(Value):
    items: tuple[Job, ...]
    """Newest first."""
    next_cursor: str | None


class Jobs:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database, self._tenant = database, tenant
        self._own = select(JobRow).where(JobRow.tenant == tenant)

    def create(self, receipt: Receipt, options: JobOptions, policy: Policy) -> Job:
        row = JobRow(
            id=receipt.job_id,
            tenant=self._tenant,
            sha256=receipt.sha256,
            size=receipt.size,
            policy=policy.model_dump(mode="json"),
            external_id=options.external_id,
            collection=options.collection,
            filename=options.filename,
            caller_metadata=options.metadata,
            rank=RANKS.index(options.priority),
        )
        with self._database.writing() as session:
            session.add(row)
            session.flush()
            return as_job(row)

    def find(self, job_id: str) -> Job | None:
        try:
            return self.get(job_id)
        except NotFoundError:
            return None

    def get(self, job_id: str) -> Job:
        with self._database.reading() as session:
            return as_job(self._row(session, job_id))

    def page(self, wanted: JobFilter) -> JobPage:
        exact = {"status", "verdict", "outcome", "external_id", "collection"}
        query = self._own.filter_by(**wanted.model_dump(include=exact, exclude_none=True))
        if wanted.model is not None:
            named = (JobModelRow.name == wanted.model) | (JobModelRow.version == wanted.model)
            query = query.where(JobRow.models.any(named))
        if wanted.created_after:
            query = query.where(JobRow.created_at >= wanted.created_after)
        if wanted.created_before:
            query = query.where(JobRow.created_at < wanted.created_before)
        if wanted.cursor:
            query = query.where(JobRow.id < wanted.cursor)
        with self._database.reading() as session:
            rows = session.scalars(query.order_by(JobRow.id.desc()).limit(wanted.limit + 1)).all()
            items = tuple(map(as_job, rows[: wanted.limit]))
        return JobPage(items=items, next_cursor=items[-1].id if len(rows) > len(items) else None)

    def report(self, job_id: str) -> Report:
        with self._database.reading() as session:
            return Report.model_validate(self._current_report(session, job_id).body)

    def reports(self, job_id: str) -> list[Report]:
        with self._database.reading() as session:
            query = select(ReportRow.body).filter_by(job_id=self._row(session, job_id).id)
            return list(map(Report.model_validate, session.scalars(query.order_by(ReportRow.id))))

    def evidence(self, job_id: str) -> tuple[int, Evidence]:
        with self._database.reading() as session:
            row = session.get_one(EvidenceRow, self._current_report(session, job_id).evidence_id)
            return row.id, Evidence.unpack(row.gzipped_json)

    def cancel(self, job_id: str) -> Job:
        with self._database.writing() as session:
            row = self._row(session, job_id)
            if row.status != "cancelled":
                _require(row, ("queued", "running"), "cancelled")
                move(row, "cancelled")
            return as_job(row)

    def retry(self, job_id: str) -> Job:
        with self._database.writing() as session:
            row = self._row(session, job_id)
            _require(row, ("failed", "cancelled"), "retried")
            start_over(row)
            return as_job(row)

    def rejudge(self, job_id: str, policy: Policy, models: Collection[Model]) -> Job:
        """Add a report from the stored evidence, or queue the job if that isn't enough."""
        evidence_id, evidence = self.evidence(job_id)
        report, lacking = judge(evidence, policy, models), shortfall(evidence, policy, models)
        with self._database.writing() as session:
            row = self._row(session, job_id)
            _require(row, ("done",), "judged again")
            row.policy = policy.model_dump(mode="json")
            if lacking and row.upload_kept:
                start_over(row)
            else:
                add_report(session, row, evidence_id, report)
            return as_job(row)

    def erase(self, job_id: str) -> None:
        with self._database.writing() as session:
            session.delete(self._row(session, job_id))
        self._database.forget()

    def _row(self, session: Session, job_id: str) -> JobRow:
        row = session.scalar(self._own.where(JobRow.id == job_id))
        if row is None:
            raise NotFoundError("job_not_found", "There is no such job.")
        return row

    def _current_report(self, session: Session, job_id: str) -> ReportRow:
        row = self._row(session, job_id)
        if row.status != "done":
            cause = f" {row.error['message']}" if row.error else ""
            raise ConflictError(
                "no_report", f"The job is {row.status}, so it has no report.{cause}"
            )
        query = select(ReportRow).filter_by(job_id=row.id).order_by(ReportRow.id.desc())
        return session.scalars(query.limit(1)).one()


def _require(row: JobRow, allowed: tuple[Status, ...], verb: str) -> None:
    if row.status not in allowed:
        message = f"The job is {row.status}. Only one that is {' or '.join(allowed)} can be {verb}."
        raise ConflictError("wrong_status", message)
