"""The changes of a job's state, each with the webhook event that it sends."""

from collections.abc import Collection, Sequence

from sqlalchemy.orm import Session

from reelguard.clock import now
from reelguard.db.database import upsert
from reelguard.decision import Outcome, Reopening, Review
from reelguard.errors import ConflictError
from reelguard.jobs.rows import LOW, as_job
from reelguard.jobs.schemas import Failure, Status
from reelguard.jobs.tables import NO_BUNDLE, JobRow, ReportRow, TaskKind, TaskRow
from reelguard.jobs.videos import (
    add_decision,
    find_hold,
    lock_jobs,
    lock_video,
    on_video_of,
    read_decisions,
    read_state,
    review_for,
    standing_rejections,
)
from reelguard.outcome import VideoDecision, decide
from reelguard.policies.storing import policy_body
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.storage.uploads import StoredUpload
from reelguard.tenants.counters import count_hour, increment
from reelguard.webhooks.outbox import announce
from reelguard.webhooks.schemas import JobEvent

MAX_COMPLAINT_CHARACTERS = 50_000
# Text is personal data, and a webhook's receiver may log what it gets.
_NO_TEXT = dict.fromkeys(("title", "description"))
_EVENTS: dict[Status, JobEvent] = {"done": "job.done", "failed": "job.failed"}


def move(
    session: Session,
    row: JobRow,
    status: Status,
    report: Report | None = None,
    error: Failure | None = None,
) -> None:
    event = _EVENTS.get(status) if row.status == "running" else None
    row.set_status(status)
    row.error = error.model_dump() if error else None
    row.verdict, row.scores = (report.verdict, report.scores) if report else (None, None)
    row.finished_at = None if status in ("queued", "running") else now()
    if status in ("queued", "done"):
        row.progress = float(status == "done")
    _record_change(session, row, event)
    if event:
        result = row.verdict or status
        increment(session, row.tenant, {f"jobs:{result}": 1})
        count_hour(session, row.tenant, result, report.media.duration if report else 0)


def pin_policy(row: JobRow, policy: Policy) -> None:
    row.policy, row.policy_version = policy_body(policy), policy.version


def add_job(session: Session, row: JobRow) -> None:
    """Inserts a job, with any rejection or legal hold that its video already has."""
    if row.sha256:
        lock_video(session, row.tenant, row.sha256)
    row.held_by = find_hold(session, row)
    _set_outcome(session, row, read_decisions(session, on_video_of(row)))
    session.add(row)
    session.flush()


def attach_upload(session: Session, row: JobRow, upload: StoredUpload) -> list[JobRow]:
    """Gives a job the video fetched from its link, which inherits the job's rejection or hold.

    Returns the jobs whose outcome that changed.
    """
    rejected = standing_rejections(session, row) if upload.sha256 != row.sha256 else []
    own = [decision.review for decision in rejected if decision.job_id == row.id]
    row.sha256, row.size = upload.sha256, upload.size
    row.upload_kept, row.secret_url = True, None
    for review in own:
        add_decision(session, row, review)
    if own or row.legal_hold:
        return refresh_video(session, lock_jobs(session, row.tenant, upload.sha256))
    if held_by := find_hold(session, row):
        row.held_by = held_by
        _record_change(session, row, None, hold_changed=True)
    return []


def start_over(session: Session, row: JobRow) -> None:
    row.attempts = 0
    row.wait(0)
    move(session, row, "queued")


def add_report(session: Session, row: JobRow, evidence_id: int, report: Report) -> None:
    body = report.model_dump(mode="json")
    session.add(ReportRow(job_id=row.id, evidence_id=evidence_id, body=body))
    move(session, row, "done", report)
    if row.upload_kept and (report.verdict != "safe" or row.reopened):
        schedule(session, row, "exhibits")


def record_decision(
    session: Session,
    video: Sequence[JobRow],
    decided: Collection[JobRow],
    review: Review,
    in_bulk: bool = False,
) -> list[JobRow]:
    """Returns the video's other jobs whose outcome it changed."""
    for row in decided:
        complaint = Reopening(**row.reopened) if row.reopened else None
        add_decision(session, row, review.model_copy(update={"reopened": complaint}), in_bulk)
        row.reopened = None
    return refresh_video(session, video, decided)


def refresh_video(
    session: Session, video: Sequence[JobRow], decided: Collection[JobRow] = ()
) -> list[JobRow]:
    """Updates each job of a locked video. Returns those not `decided` whose outcome changed."""
    decisions = read_decisions(session, on_video_of(video[0]))
    first_hold = next((row.id for row in video if row.legal_hold), None)
    changed = []
    for row in video:
        outcome, held_by = row.outcome, row.held_by
        review = Review(**row.review) if row.review else None
        row.held_by = row.id if row.legal_hold else first_hold
        hold_changed = bool(held_by) != bool(row.held_by)
        if row in decided:
            _record_change(session, row, "job.reviewed", decisions)
        elif held_by != row.held_by or _outcome(session, row, decisions) != (outcome, review):
            _record_change(session, row, None, decisions, hold_changed)
            changed += [row] * (row.outcome != outcome)
    return changed


def reopen(session: Session, row: JobRow, reopening: Reopening) -> None:
    """The outcome stands until a person decides: a complaint alone takes nothing down."""
    if row.reopened is None:
        row.reopened = reopening.model_dump(mode="json")
    elif reopening.note not in row.reopened["note"]:
        notes = f"{row.reopened['note']}\n{reopening.by}: {reopening.note}".strip()
        if len(notes) > MAX_COMPLAINT_CHARACTERS:
            raise ConflictError("too_many_complaints", "The job is already in the review queue.")
        row.reopened = row.reopened | {"note": notes}
    _record_change(session, row, None)
    if row.upload_kept and row.status == "done":
        schedule(session, row, "exhibits")


def _outcome(
    session: Session, row: JobRow, decisions: Sequence[VideoDecision]
) -> tuple[Outcome, Review | None]:
    outcome, decision = decide(read_state(session, row, decisions), decisions)
    return outcome, review_for(row.id, decision) if decision else None


def _set_outcome(session: Session, row: JobRow, decisions: Sequence[VideoDecision]) -> None:
    row.outcome, review = _outcome(session, row, decisions)
    row.review = review.model_dump(mode="json") if review else None


def _record_change(
    session: Session,
    row: JobRow,
    event: JobEvent | None,
    decisions: Sequence[VideoDecision] | None = None,
    hold_changed: bool = False,
) -> None:
    if decisions is None:
        decisions = read_decisions(session, on_video_of(row))
    before = row.outcome
    _set_outcome(session, row, decisions)
    # The revision comes from the clock, since a restored backup would repeat a counter.
    row.revision = max(row.revision + 1, int(now().timestamp() * 1000))
    _queue_for_review(row)
    _schedule_deletion(row)
    events = [event] if event else []
    if not event and row.outcome != before:
        events.append("job.outcome_changed")
    if hold_changed:
        events.append("job.hold_changed")
    if events:
        announce(
            session,
            row.tenant,
            row.webhook_url,
            events,
            as_job(row).model_dump(mode="json") | _NO_TEXT,
        )


def _needs_review(row: JobRow) -> bool:
    return bool(row.reopened) or (row.verdict == "review" and not row.review)


def _queue_for_review(row: JobRow) -> None:
    if _needs_review(row) and row.finished_at and not row.held_by:
        row.review_rank, row.review_since = int(row.rank == LOW and not row.reopened), now()
    else:
        row.review_rank = row.review_since = row.viewer = None


def _schedule_deletion(row: JobRow) -> None:
    """A safe upload is deleted at once. One that is held, or waits for anyone, doesn't expire."""
    if not row.upload_kept and not row.secret_url:
        return
    stays = row.finished_at is None or _needs_review(row) or row.held_by
    row.expiring_since = None if stays else now()
    if row.verdict == "safe" and row.outcome == "publish" and not (stays or row.sampled):
        row.upload_kept = False


def schedule(session: Session, row: JobRow, kind: TaskKind, bundle: str = NO_BUNDLE) -> None:
    """Queues a task on a job. A task that has run, or is running, starts again."""
    key = {"job_id": row.id, "kind": kind, "bundle": bundle}
    fresh = {"status": "queued", "due_at": now(), "attempts": 0}
    fresh |= dict.fromkeys(("lease_owner", "lease_ends_at", "result"))
    insert = upsert(session, TaskRow).values(tenant=row.tenant, **key, **fresh)
    session.execute(insert.on_conflict_do_update(index_elements=list(key), set_=fresh))
