"""One tenant's jobs."""

from collections.abc import Callable, Collection, Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from reelguard.coverage import read_text
from reelguard.db.database import Database
from reelguard.errors import ConflictError, NotFoundError
from reelguard.evidence import Evidence, Model, Passage, TextFindings
from reelguard.jobs.evidence import packed_evidence
from reelguard.jobs.filters import JobFilter
from reelguard.jobs.rows import LOW, RANKS, JobService, job_row, require_no_hold, require_status
from reelguard.jobs.schemas import Job, JobOptions, title_text
from reelguard.jobs.tables import JobRow, ReportRow
from reelguard.jobs.transitions import (
    add_job,
    add_report,
    move,
    pin_policy,
    refresh_video,
    start_over,
)
from reelguard.jobs.videos import forget_job, lock_with_copies
from reelguard.judging import judge
from reelguard.outbound.urls import redact_url
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.storage.uploads import StoredUpload
from reelguard.tenants.schemas import Page


class Jobs(JobService):
    def create(
        self,
        job_id: str,
        source: StoredUpload | str,
        options: JobOptions,
        policy: Policy,
        also: Callable[[Session], None] = lambda session: None,
    ) -> Job:
        """`source` is a stored upload, or a URL. `also` joins the transaction."""
        copied = options.model_dump(
            include={"external_id", "collection", "filename", "webhook_url", "title", "description"}
        )
        row = JobRow(id=job_id, tenant=self.tenant, rank=RANKS.index(options.priority), **copied)
        row.caller_metadata = options.metadata
        pin_policy(row, policy)
        if isinstance(source, StoredUpload):
            row.sha256, row.size, row.upload_kept = source.sha256, source.size, True
        else:
            row.url, row.secret_url = redact_url(source), source
        with self._audited("job.created", job_id) as session:
            add_job(session, row)
            also(session)
            return self._as_job(row)

    def find(self, job_id: str) -> Job | None:
        try:
            return self.get(job_id)
        except NotFoundError:
            return None

    def get(self, job_id: str) -> Job:
        with self._database.reading() as session:
            return self._as_job(job_row(session, self.tenant, job_id, lock=False))

    def page(self, wanted: JobFilter) -> Page[Job]:
        return self._page(*wanted.query(self.tenant), wanted, self._as_job)

    def all(self, wanted: JobFilter) -> Iterator[Job]:
        page = self.page(wanted := wanted.model_copy(update={"limit": 500}))
        yield from page.items
        while page.next_cursor:
            page = self.page(wanted.model_copy(update={"cursor": page.next_cursor}))
            yield from page.items

    def waiting(self, low: bool) -> int:
        query = (
            select(func.count()).select_from(JobRow).filter_by(tenant=self.tenant, status="queued")
        )
        # It has no other values, but the index needs it named.
        query = query.where(JobRow.to_fetch.in_([False, True]))
        with self._database.reading() as session:
            return session.scalars(
                query.where(JobRow.rank == LOW if low else JobRow.rank < LOW)
            ).one()

    def report(self, job_id: str) -> Report:
        with self._database.reading() as session:
            return Report.model_validate(self._current_report(session, job_id).body)

    def reports(self, job_id: str) -> list[Report]:
        with self._database.reading() as session:
            query = select(ReportRow.body).filter_by(
                job_id=job_row(session, self.tenant, job_id, False).id
            )
            return list(map(Report.model_validate, session.scalars(query.order_by(ReportRow.id))))

    def evidence(self, job_id: str) -> tuple[int, Evidence]:
        with self._database.reading() as session:
            evidence_id = self._current_report(session, job_id).evidence_id
            return evidence_id, Evidence.unpack(packed_evidence(session, evidence_id))

    def transcript(self, job_id: str, keep_transcripts: bool) -> list[Passage]:
        with self._database.reading() as session:
            row = job_row(session, self.tenant, job_id, lock=False)
            require_no_hold(row, "read")
            kept = row.upload_kept or keep_transcripts
        findings = self.evidence(job_id)[1].findings
        if not kept or not any(isinstance(each, TextFindings) and each.source for each in findings):
            message = "The job's policy read no text, or its transcript went with its upload."
            raise NotFoundError("transcript_not_found", message)
        return read_text(findings)

    def cancel(self, job_id: str) -> Job:
        with self._audited("job.cancelled", job_id) as session:
            row = job_row(session, self.tenant, job_id)
            if row.status != "cancelled":
                require_status(row, ("queued", "running"), "cancelled")
                move(session, row, "cancelled")
            return self._as_job(row)

    def retry(self, job_id: str, url: str | None) -> Job:
        with self._audited("job.retried", job_id) as session:
            row = job_row(session, self.tenant, job_id)
            require_no_hold(row, "retried")
            require_status(row, ("failed", "cancelled"), "retried")
            if url:
                row.url, row.secret_url = redact_url(url), url
            if not row.secret_url and not row.upload_kept:
                raise ConflictError("upload_gone", 'The upload has expired. Retry with a "url".')
            row.expiring_since = None
            start_over(session, row)
            return self._as_job(row)

    def rejudge(self, job_id: str, policy: Policy, models: Collection[Model]) -> Job:
        """Add a report from the stored evidence, or queue the job if that isn't enough."""
        evidence_id, evidence = self.evidence(job_id)
        job = self.get(job_id)
        report = judge(evidence, policy, models, title_text(job.title, job.description))
        lacking = any(reason.code == "needs_rescan" for reason in report.reasons)
        with self._audited("job.rejudged", job_id) as session:
            row = job_row(session, self.tenant, job_id)
            require_no_hold(row, "judged again")
            require_status(row, ("done",), "judged again")
            pin_policy(row, policy)
            if lacking and row.upload_kept:
                start_over(session, row)
            else:
                add_report(session, row, evidence_id, report)
            return self._as_job(row)

    def set_hold(self, job_id: str, held: bool) -> Job:
        with self._database.writing() as session:
            row, video = lock_with_copies(session, self.tenant, job_id)
            if row.legal_hold != held:
                row.legal_hold = held
                self.audit_outcomes(session, set(refresh_video(session, video)) - {row})
                self._audit(session, "job.held" if held else "job.released", job_id)
            return self._as_job(row)

    def erase(self, job_id: str, delete_media: Callable[[], None]) -> None:
        with self._audited("job.erased", job_id) as session:
            # The row stays locked meanwhile, so that no hold can begin on what is going.
            row, video = lock_with_copies(session, self.tenant, job_id)
            require_no_hold(row, "erased")
            delete_media()
            forget_job(session, row, is_last=len(video) == 1)
            session.delete(row)
        self._database.purge_log()

    def _current_report(self, session: Session, job_id: str) -> ReportRow:
        row = job_row(session, self.tenant, job_id, lock=False)
        query = select(ReportRow).filter_by(job_id=row.id).order_by(ReportRow.id.desc())
        if row.status == "done" and (report := session.scalar(query.limit(1))):
            return report
        cause = f" {row.error['message']}" if row.error else ""
        raise ConflictError("no_report", f"The job is {row.status}, so it has no report.{cause}")


def existing(database: Database, job_ids: Collection[str]) -> list[tuple[str, str]]:
    """The tenant and id of each of these jobs that exists."""
    query = select(JobRow.tenant, JobRow.id).where(JobRow.id.in_(job_ids))
    with database.reading() as session:
        return [(tenant, job_id) for tenant, job_id in session.execute(query)]


def unfinished(database: Database, job_ids: Collection[str]) -> set[str]:
    """For callers that have each already been allowed to wait for their job."""
    query = select(JobRow.id).where(JobRow.id.in_(job_ids), JobRow.finished_at.is_(None))
    with database.reading() as session:
        return set(session.scalars(query))
