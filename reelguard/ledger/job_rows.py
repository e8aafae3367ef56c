"""Reading a job's row."""

from reelguard.ids import time_of
from reelguard.job import Job, Priority
from reelguard.ledger.tables import JobRow
from reelguard.urls import shown

RANKS: tuple[Priority, ...] = ("high", "normal", "low")
LOW = RANKS.index("low")

_DERIVED = {"policy", "priority", "metadata", "created_at", "webhook_url"}
_SAME = tuple(Job.model_fields.keys() - _DERIVED)


def as_job(row: JobRow) -> Job:
    return Job(
        **{name: getattr(row, name) for name in _SAME},
        policy=row.policy["name"],
        priority=RANKS[row.rank],
        metadata=row.caller_metadata,
        webhook_url=row.webhook_url and shown(row.webhook_url),
        created_at=time_of(row.id),
    )
