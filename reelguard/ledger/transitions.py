"""Every way in which a job's row changes state, and how it is read."""

from sqlalchemy.orm import Session

from reelguard.evidence import Model
from reelguard.job import Failure, Job, Priority, Status, outcome_of
from reelguard.ledger.tables import JobRow, ReportRow, now
from reelguard.policy import Policy
from reelguard.report import Report, Verdict

RANKS: tuple[Priority, ...] = ("high", "normal", "low")


def move(
    row: JobRow, status: Status, verdict: Verdict | None = None, error: Failure | None = None
) -> None:
    row.status, row.verdict, row.outcome = status, verdict, outcome_of(verdict)
    row.error = error.model_dump() if error else None
    row.revision += 1
    row.lease_owner = row.lease_ends_at = None
    row.finished_at = None if status in ("queued", "running") else now()
    if status in ("queued", "done"):
        row.progress = float(status == "done")
    # All but a safe video is kept, for a person to see.
    row.upload_kept &= verdict != "safe"


def start_over(row: JobRow) -> None:
    move(row, "queued")
    row.attempts, row.due_at = 0, now()


def add_report(session: Session, row: JobRow, evidence_id: int, report: Report) -> None:
    body = report.model_dump(mode="json")
    session.add(ReportRow(job_id=row.id, evidence_id=evidence_id, body=body))
    move(row, "done", report.verdict)


def as_job(row: JobRow) -> Job:
    policy = Policy.model_validate(row.policy)
    return Job(
        id=row.id,
        status=row.status,
        progress=row.progress,
        verdict=row.verdict,
        outcome=row.outcome,
        error=Failure.model_validate(row.error) if row.error else None,
        revision=row.revision,
        sha256=row.sha256,
        size=row.size,
        upload_kept=row.upload_kept,
        attempts=row.attempts,
        policy=policy.name,
        policy_version=policy.version,
        models=tuple(Model(name=model.name, version=model.version) for model in row.models),
        external_id=row.external_id,
        collection=row.collection,
        priority=RANKS[row.rank],
        filename=row.filename,
        metadata=row.caller_metadata,
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
    )
