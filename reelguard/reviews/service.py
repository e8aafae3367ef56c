"""One tenant's review queue, and its reviewers' decisions."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Select, func, or_, select, tuple_

from reelguard.clock import now
from reelguard.decision import DecisionInput, Reopening, Review
from reelguard.errors import ConflictError
from reelguard.jobs.rows import LOW, JobService, as_job, job_row, require_no_hold, require_status
from reelguard.jobs.schemas import Job, Status
from reelguard.jobs.tables import NO_BUNDLE, DecisionRow, JobRow, TaskRow
from reelguard.jobs.transitions import record_decision, reopen
from reelguard.jobs.videos import (
    lock_jobs,
    lock_with_copies,
    on_video_of,
    read_decisions,
    review_for,
)
from reelguard.outcome import JobState
from reelguard.tenants.schemas import Page, Paging

ENDED: tuple[Status, ...] = ("done", "failed", "cancelled")
# For this long after one reviewer opens a job, others are sent to the next.
VIEWING = timedelta(minutes=3)
BATCH = 100

ExhibitState = Literal["none", "pending", "failed", "ready"]
_EXHIBIT_STATES: dict[Status, ExhibitState] = {"done": "ready", "failed": "failed"}


@dataclass(frozen=True)
class Waiting:
    collection: str | None
    fresh: int
    jobs: int
    reopened: int


class Reviews(JobService):
    def page(self, collection: str | None, paging: Paging) -> Page[Job]:
        """Fresh uploads and complaints before the back catalogue, and the oldest first."""
        query = self._queue(collection, paging.cursor).limit(paging.limit + 1)
        with self._database.reading() as session:
            jobs = [self._as_job(row) for row in session.scalars(query)]
        cursor = jobs[-2].id if len(jobs) > paging.limit else None
        return Page(items=tuple(jobs[: paging.limit]), next_cursor=cursor)

    def waiting(self) -> list[Waiting]:
        """How many jobs wait in each collection, the largest first."""
        fresh, reopened = func.count().filter(JobRow.review_rank == 0), func.count(JobRow.reopened)
        query = select(JobRow.collection, fresh, func.count(), reopened).filter_by(
            tenant=self.tenant
        )
        query = query.where(JobRow.review_rank >= 0).group_by(JobRow.collection)
        with self._database.reading() as session:
            return sorted((Waiting(*row) for row in session.execute(query)), key=lambda w: -w.jobs)

    def next(self, collection: str | None) -> str | None:
        """The first job that nobody has just had open, then those that this reviewer skipped."""
        queue = self._queue(collection, None)
        unseen = queue.where(or_(JobRow.viewer.is_(None), JobRow.viewed_at < now() - VIEWING))
        skipped = queue.filter_by(viewer=self.actor).order_by(None).order_by(JobRow.viewed_at)
        with self._database.writing() as session:
            for query in (unseen, skipped):
                if row := session.scalar(query.limit(1).with_for_update(skip_locked=True)):
                    row.viewer, row.viewed_at = self.actor, now()
                    return row.id
        return None

    def open(self, job_id: str) -> str | None:
        """Note that this reviewer has a queued job open, or name the one who already has."""
        with self._database.writing() as session:
            row = job_row(session, self.tenant, job_id)
            if row.viewer not in (None, self.actor) and (row.viewed_at or now()) > now() - VIEWING:
                return row.viewer
            row.viewer, row.viewed_at = self.actor, now()
            return None

    def decide(
        self, job_id: str, given: DecisionInput, by: str, revision: int | None = None
    ) -> Job:
        """If `revision` is given, refuses a job that has changed since the reviewer saw it."""
        with self._audited(f"job.reviewed.{given.decision}", job_id) as session:
            row, video = lock_with_copies(session, self.tenant, job_id)
            require_no_hold(row, "decided")
            require_status(row, ENDED, "reviewed")
            if revision not in (None, row.revision):
                raise ConflictError("job_changed", _what_changed(as_job(row)))
            changed = record_decision(session, video, [row], _review(given, by))
            self.audit_outcomes(session, changed)
            return self._as_job(row)

    def decide_all(
        self, collection: str, queued_before: datetime, given: DecisionInput, by: str
    ) -> int:
        """Decides a collection's waiting jobs, but not reopened ones, which each need reading."""

        def is_waiting(row: JobRow) -> bool:
            seen = row.review_since is not None and row.review_since <= queued_before
            return seen and row.collection == collection and not row.reopened

        queued = self._queue(collection, None).where(JobRow.sha256.is_not(None))
        with self._database.reading() as session:
            videos = sorted(set(map(str, session.scalars(queued.with_only_columns(JobRow.sha256)))))
        count = 0
        for start in range(0, len(videos), BATCH):
            with self._database.writing() as session:
                # In order, so that two such decisions can't each hold a lock that the other needs.
                for sha256 in videos[start : start + BATCH]:
                    video = lock_jobs(session, self.tenant, sha256)
                    if rows := [row for row in video if is_waiting(row)]:
                        changed = record_decision(session, video, rows, _review(given, by), True)
                        self.audit_outcomes(session, changed)
                    for row in rows:
                        self._audit(session, f"job.reviewed.{given.decision}", row.id)
                    count += len(rows)
        return count

    def reopen(self, job_id: str, note: str, by: str) -> Job:
        with self._audited("job.reopened", job_id) as session:
            row = job_row(session, self.tenant, job_id)
            require_status(row, ENDED, "reopened")
            reopen(session, row, Reopening(note=note, by=by, at=now()))
            return self._as_job(row)

    def decisions(self, job_id: str) -> list[Review]:
        """The decisions made on the job, or that apply to it through its video, oldest first."""
        with self._database.reading() as session:
            row = job_row(session, self.tenant, job_id, lock=False)
            found = read_decisions(session, on_video_of(row) | (DecisionRow.job_id == job_id))
            job = JobState(row.id, row.collection)
        own = (each for each in found if each.job_id == job_id or each.applies_to(job))
        return list(dict.fromkeys(review_for(job_id, decision) for decision in own))

    def exhibit_state(self, job_id: str) -> ExhibitState:
        with self._database.reading() as session:
            row = job_row(session, self.tenant, job_id, lock=False)
            require_no_hold(row, "viewed")
            task = session.get(TaskRow, (job_id, "exhibits", NO_BUNDLE))
            if task is None or not row.upload_kept or row.status != "done":
                return "none"
            return _EXHIBIT_STATES.get(task.status, "pending")

    def note_unblurring(self, job_id: str, what: str) -> None:
        with self._database.writing() as session:
            self._audit(session, f"job.unblurred.{what}", job_id)

    def _queue(self, collection: str | None, after: str | None) -> Select[JobRow]:
        query = select(JobRow).where(JobRow.tenant == self.tenant, JobRow.review_rank >= 0)
        if collection:
            query = query.filter_by(collection=collection)
        if after:
            position = tuple_(JobRow.review_rank, JobRow.id)
            query = query.where(position > (self._rank_of(after), after))
        return query.order_by(JobRow.review_rank, JobRow.id)

    def _rank_of(self, job_id: str) -> int:
        """The job's rank in the review queue, or the rank that it had before it left."""
        with self._database.reading() as session:
            row = session.scalar(select(JobRow).filter_by(tenant=self.tenant, id=job_id))
            if row is None:
                return 0
            return int(row.rank == LOW) if row.review_rank is None else row.review_rank


def _review(given: DecisionInput, by: str) -> Review:
    return Review(**given.model_dump(include=set(DecisionInput.model_fields)), by=by, at=now())


def _what_changed(job: Job) -> str:
    if job.review and not job.awaits_review:
        verb = {"approve": "approved", "reject": "rejected"}[job.review.decision]
        return f"{job.review.by} has {verb} this since you opened it. Your decision was not saved."
    return "The job has changed since you opened it. Your decision was not saved."
