"""Every way in which a job's row changes state, each with the event that it sends."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.errors import ConflictError
from reelguard.job import Failure, Reopening, Review, Status, outcome_of
from reelguard.ledger.job_rows import LOW, as_job, is_held
from reelguard.ledger.outbox import announce
from reelguard.ledger.scheduling import schedule
from reelguard.ledger.tables import DecisionRow, JobRow, ReportRow, now
from reelguard.ledger.tallies import tally, tally_hour
from reelguard.ledger.twins import earlier_review, heirs_of
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.webhook import JobEvent

MOST_COMPLAINT_CHARACTERS = 50_000
_EVENTS: dict[Status, JobEvent] = {"done": "job.done", "failed": "job.failed"}


def move(
    session: Session,
    row: JobRow,
    status: Status,
    report: Report | None = None,
    error: Failure | None = None,
) -> None:
    event = _EVENTS.get(status) if row.status == "running" else None
    row.status, row.error = status, error.model_dump() if error else None
    row.verdict, row.scores = (report.verdict, report.scores) if report else (None, None)
    row.lease_owner = row.lease_ends_at = None
    row.finished_at = None if status in ("queued", "running") else now()
    if status in ("queued", "done"):
        row.progress = float(status == "done")
    _changed(session, row, event)
    if event:
        tally(session, row.tenant, {f"jobs:{row.verdict or status}": 1})
        tally_hour(
            session, row.tenant, row.verdict or status, report.media.duration if report else 0
        )


def pin_policy(row: JobRow, policy: Policy) -> None:
    # A decision is inherited only under the policy that it was made under.
    if row.review and row.review["inherited_from"] and row.policy_version != policy.version:
        row.review = None
    row.policy, row.policy_version = policy.model_dump(mode="json"), policy.version


def start_over(session: Session, row: JobRow) -> None:
    row.attempts, row.due_at = 0, now()
    move(session, row, "queued")


def add_report(session: Session, row: JobRow, evidence_id: int, report: Report) -> None:
    body = report.model_dump(mode="json")
    session.add(ReportRow(job_id=row.id, evidence_id=evidence_id, body=body))
    move(session, row, "done", report)
    if report.verdict != "safe" or row.reopened:
        _order_exhibits(session, row)


def decide(session: Session, row: JobRow, review: Review) -> None:
    complaint = Reopening(**row.reopened) if row.reopened else None
    attach_review(session, row, review.model_copy(update={"reopened": complaint}))
    row.reopened = None
    _changed(session, row, "job.reviewed")
    # A decision that is reversed must not live on in the jobs that inherited it.
    for heir in heirs_of(session, row):
        if inherited := earlier_review(session, heir):
            attach_review(session, heir, inherited)
        else:
            heir.review = None
        _changed(session, heir, None)


def reopen(session: Session, row: JobRow, reopening: Reopening) -> None:
    """The outcome stands until a person decides: a complaint alone takes nothing down."""
    if row.reopened is None:
        row.reopened = reopening.model_dump(mode="json")
    elif reopening.note not in row.reopened["note"]:
        notes = f"{row.reopened['note']}\n{reopening.by}: {reopening.note}".strip()
        if len(notes) > MOST_COMPLAINT_CHARACTERS:
            raise ConflictError("too_many_complaints", "The job is already in the review queue.")
        row.reopened = row.reopened | {"note": notes}
    _changed(session, row, None)
    if row.status == "done":
        _order_exhibits(session, row)


def set_hold(session: Session, row: JobRow, held: bool) -> None:
    row.legal_hold = held
    _changed(session, row, None)
    twins = select(JobRow).filter_by(tenant=row.tenant, sha256=row.sha256).order_by(JobRow.id)
    for twin in session.scalars(twins.with_for_update()).all() if row.sha256 else ():
        _place(session, twin)


def _order_exhibits(session: Session, row: JobRow) -> None:
    if row.upload_kept:
        schedule(session, row, "exhibits")


def attach_review(session: Session, row: JobRow, review: Review) -> None:
    row.review = review.model_dump(mode="json")
    about = {"tenant": row.tenant, "sha256": row.sha256, "policy_version": row.policy_version}
    inherited = review.inherited_from is not None
    session.add(DecisionRow(job_id=row.id, body=row.review, inherited=inherited, **about))


def _changed(session: Session, row: JobRow, event: JobEvent | None) -> None:
    before, row.outcome = row.outcome, outcome_of(row.verdict, (row.review or {}).get("decision"))
    row.revision += 1
    _place(session, row)
    if event or row.outcome != before:
        announce(session, row, event or "job.outcome_changed", as_job(row))


def _place(session: Session, row: JobRow) -> None:
    held = row.finished_at is not None and is_held(session, row)
    _queue_for_review(row, held)
    _schedule_deletion(row, held)


def _needs_a_person(row: JobRow) -> bool:
    return bool(row.reopened) or (row.verdict == "review" and not row.review)


def _queue_for_review(row: JobRow, held: bool) -> None:
    if _needs_a_person(row) and row.finished_at and not held:
        row.review_rank, row.review_since = int(row.rank == LOW and not row.reopened), now()
    else:
        row.review_rank = row.review_since = row.viewer = None


def _schedule_deletion(row: JobRow, held: bool) -> None:
    """A safe upload goes at once. One that waits for a worker or a person, or is held, stays."""
    if not row.upload_kept and not row.secret_url:
        return
    stays = row.finished_at is None or _needs_a_person(row) or held
    row.expiring_since = None if stays else now()
    if row.verdict == "safe" and row.outcome == "publish" and not (stays or row.sampled):
        row.upload_kept = False
