"""A video is a tenant's jobs with the same bytes. People's decisions belong to it.

A change that reaches all of a video's jobs, or adds a job to it, takes the video's lock and then
their rows. A change to one job takes only its row: either it reads the new decision, or the
decision waits for the row and then updates the job's outcome.
"""

import hashlib
from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from reelguard.decision import Review
from reelguard.jobs.rows import job_row
from reelguard.jobs.tables import DecisionRow, JobRow, ReportRow
from reelguard.outcome import Concerns, JobState, Scope, VideoDecision, rejections


def _digest(tenant: str, sha256: str) -> bytes:
    return hashlib.sha256(f"{tenant}/{sha256}".encode()).digest()


def _video_of(row: JobRow) -> str:
    """The key of a video's decisions. It outlives an erasure, so it isn't the file's SHA-256."""
    return _digest(row.tenant, row.sha256).hex() if row.sha256 else row.id


def lock_video(session: Session, tenant: str, sha256: str) -> None:
    """Holds the lock until the transaction ends. SQLite, with its one writer, needs none."""
    if session.get_bind().dialect.name != "sqlite":
        key = int.from_bytes(_digest(tenant, sha256)[:8], signed=True)
        session.execute(select(func.pg_advisory_xact_lock(key)))


def lock_jobs(session: Session, tenant: str, sha256: str) -> Sequence[JobRow]:
    lock_video(session, tenant, sha256)
    query = select(JobRow).filter_by(tenant=tenant, sha256=sha256).order_by(JobRow.id)
    return session.scalars(query.with_for_update()).all()


def lock_with_copies(session: Session, tenant: str, job_id: str) -> tuple[JobRow, Sequence[JobRow]]:
    """The job, and all of its video's jobs. A link that has not been fetched stands alone."""
    while True:
        sha256 = session.scalar(select(JobRow.sha256).filter_by(tenant=tenant, id=job_id))
        with session.begin_nested() as savepoint:
            rows = lock_jobs(session, tenant, sha256) if sha256 else ()
            row = job_row(session, tenant, job_id)
            if row.sha256 == sha256:
                return row, rows or [row]
            # A fetch gave it other bytes meanwhile. Its row must not be locked before their video.
            savepoint.rollback()


def find_hold(session: Session, row: JobRow) -> str | None:
    """The job on which the video's legal hold was placed."""
    if row.legal_hold or not row.sha256:
        return row.id if row.legal_hold else None
    query = select(JobRow.id).filter_by(tenant=row.tenant, sha256=row.sha256, legal_hold=True)
    return session.scalar(query.order_by(JobRow.id).limit(1))


def on_video_of(row: JobRow) -> ColumnElement[bool]:
    return DecisionRow.video == _video_of(row)


def read_decisions(session: Session, which: ColumnElement[bool]) -> list[VideoDecision]:
    return [
        VideoDecision(
            id=row.id,
            job_id=row.job_id,
            review=Review(**row.review),
            scope=row.scope,
            collection=row.collection,
            approved=Concerns(**row.shown or {}),
            finished_at=row.finished_at,
            lifts=row.lifts,
        )
        for row in session.scalars(select(DecisionRow).where(which).order_by(DecisionRow.id))
    ]


def read_state(session: Session, row: JobRow, decisions: Sequence[VideoDecision]) -> JobState:
    # Only an approval is compared with the report, and most videos have none.
    compared = not all(decision.rejects for decision in decisions)
    concerns, held = _concerns(session, row) if compared else None, bool(row.held_by)
    return JobState(row.id, row.collection, row.verdict, concerns, row.finished_at, held)


def review_for(job_id: str, decision: VideoDecision) -> Review:
    """The note and the complaint stay with their own job, and are erased with it."""
    if decision.job_id == job_id:
        return decision.review
    elsewhere = {"note": "", "reopened": None, "inherited_from": decision.job_id}
    return decision.review.model_copy(update=elsewhere)


def add_decision(session: Session, row: JobRow, review: Review, in_bulk: bool = False) -> None:
    approves = review.decision == "approve"
    # Whoever approves a whole collection has not looked at each video, so it applies only there.
    scope: Scope = "collection" if review.context or (approves and in_bulk) else "video"
    if approves and review.context and row.collection is None:
        scope = "job"
    approved = _concerns(session, row) if approves else None
    lifted = standing_rejections(session, row) if approves and not in_bulk else []
    session.add(
        DecisionRow(
            tenant=row.tenant,
            video=_video_of(row),
            job_id=row.id,
            review=review.model_dump(mode="json"),
            scope=scope,
            collection=row.collection if scope == "collection" else None,
            shown=approved.model_dump(mode="json") if approved else None,
            finished_at=row.finished_at,
            lifts=[rejection.id for rejection in lifted],
        )
    )


def standing_rejections(session: Session, row: JobRow) -> list[VideoDecision]:
    return rejections(JobState(row.id, row.collection), read_decisions(session, on_video_of(row)))


def forget_job(session: Session, row: JobRow, is_last: bool) -> None:
    """Erase what people wrote on a job. Of a video's last job, only the rejections are left."""
    session.execute(delete(DecisionRow).filter_by(video=row.id))
    for stored in session.scalars(select(DecisionRow).filter_by(job_id=row.id)):
        stored.review = stored.review | {"note": "", "reopened": None}
        if stored.video != _video_of(row):
            _anonymise(stored)
    decisions = read_decisions(session, on_video_of(row)) if is_last else []
    for each in decisions:
        stored = session.get_one(DecisionRow, each.id)
        if each in rejections(JobState("", each.collection), decisions):
            _anonymise(stored)
        else:
            session.delete(stored)


def _anonymise(stored: DecisionRow) -> None:
    stored.review = stored.review | {"reason": ""}
    stored.job_id = stored.finished_at = None


def _concerns(session: Session, row: JobRow) -> Concerns | None:
    if row.verdict is None:
        return None
    query = select(ReportRow.body).filter_by(job_id=row.id).order_by(ReportRow.id.desc())
    concerns = Concerns.model_validate(session.scalars(query.limit(1)).one(), extra="ignore")
    return concerns.without_quotes(repr((row.title, row.description)))
