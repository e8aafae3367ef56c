"""Every way in which a job's row changes state, each with the event that it sends."""

from sqlalchemy.orm import Session

from reelguard.job import Failure, Review, Status, outcome_of
from reelguard.ledger.job_rows import as_job
from reelguard.ledger.outbox import announce
from reelguard.ledger.tables import DecisionRow, JobRow, ReportRow, now
from reelguard.ledger.tallies import tally
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.webhook import JobEvent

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


def decide(session: Session, row: JobRow, review: Review) -> None:
    attach_review(session, row, review)
    _changed(session, row, "job.reviewed")


def attach_review(session: Session, row: JobRow, review: Review) -> None:
    row.review = review.model_dump(mode="json")
    about = {"tenant": row.tenant, "sha256": row.sha256, "policy_version": row.policy_version}
    inherited = review.inherited_from is not None
    session.add(DecisionRow(job_id=row.id, body=row.review, inherited=inherited, **about))


def _changed(session: Session, row: JobRow, event: JobEvent | None) -> None:
    before, row.outcome = row.outcome, outcome_of(row.verdict, (row.review or {}).get("decision"))
    row.revision += 1
    _schedule_deletion(row)
    if event or row.outcome != before:
        announce(session, row, event or "job.outcome_changed", as_job(row))


def _schedule_deletion(row: JobRow) -> None:
    """A safe upload goes at once. One that waits for a worker or a person stays."""
    if not row.upload_kept and not row.secret_url:
        return
    waiting = row.finished_at is None or (row.verdict == "review" and not row.review)
    row.expiring_since = None if waiting else now()
    row.upload_kept &= not (row.verdict == "safe" and row.outcome == "publish")
