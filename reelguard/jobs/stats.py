"""Statistics of queued and finished jobs."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import func, select

from reelguard.clock import now
from reelguard.db.database import Database
from reelguard.jobs.rows import RANKS
from reelguard.jobs.schemas import Priority
from reelguard.jobs.tables import JobRow
from reelguard.tenants.tables import CounterRow, HourRow
from reelguard.values import Rounded, Value
from reelguard.webhooks.tables import DeliveryRow


class Waiting(Value):
    jobs: int = 0
    oldest_seconds: Rounded = 0


class Stage(Value):
    count: int
    seconds: Rounded


class Stats(Value):
    queued: dict[Priority, Waiting]
    running: int
    finished: dict[str, int]
    """Runs that have ended, by verdict or `failed`. Erasing a job doesn't lower it."""
    stages: dict[str, Stage]
    """Time spent in `queue`, `fetch`, `examine` and `judge`."""
    pending_deliveries: int
    delivery_attempts: dict[str, int]
    """By result: `delivered`, `retried` or `failed`."""
    erasure_pending: bool
    """Erased rows may still be on disk, until another program stops reading the SQLite file."""


def read_stats(database: Database, tenant: str | None) -> Stats:
    """One tenant's statistics, or with None the whole service's."""
    own = {"tenant": tenant} if tenant else {}
    queue = select(JobRow.rank, func.count(), func.min(JobRow.due_at)).group_by(JobRow.rank)
    totals = select(CounterRow.name, func.sum(CounterRow.total)).group_by(CounterRow.name)
    jobs, deliveries = (select(func.count()).select_from(table) for table in (JobRow, DeliveryRow))
    with database.reading() as session:
        queued = dict.fromkeys(RANKS, Waiting())
        for rank, count, since in session.execute(queue.filter_by(status="queued", **own)):
            age = max(0, (now() - since).total_seconds())
            queued[RANKS[rank]] = Waiting(jobs=count, oldest_seconds=age)
        counters = {name: total for name, total in session.execute(totals.filter_by(**own))}  # noqa: C416
        running = session.scalars(jobs.filter_by(status="running", **own)).one()
        pending = session.scalars(deliveries.filter_by(status="pending", **own)).one()

    def counts(kind: str, *names: str) -> dict[str, int]:
        return {name: int(counters.get(f"{kind}:{name}", 0)) for name in names}

    runs = counts("runs", "queue", "fetch", "examine", "judge")
    return Stats(
        queued=queued,
        running=running,
        finished=counts("jobs", "safe", "review", "flagged", "failed"),
        stages={
            s: Stage(count=n, seconds=counters.get(f"seconds:{s}", 0)) for s, n in runs.items()
        },
        pending_deliveries=pending,
        delivery_attempts=counts("deliveries", "delivered", "retried", "failed"),
        erasure_pending=database.erasure_pending,
    )


@dataclass
class Period:
    start: datetime
    jobs: Counter[str] = field(default_factory=Counter)
    """By verdict or `failed`."""
    seconds: float = 0
    """The length of those jobs' videos."""


def read_history(database: Database, tenant: str, hours_each: int, count: int) -> list[Period]:
    """The latest `count` periods, ending with the present one. Days begin at midnight UTC."""
    time, length = now(), timedelta(hours=hours_each)
    last = time.replace(hour=time.hour - time.hour % hours_each, minute=0, second=0, microsecond=0)
    periods = [Period(last - length * back) for back in reversed(range(count))]
    recent = HourRow.hour.between(periods[0].start, time)
    with database.reading() as session:
        for row in session.scalars(select(HourRow).filter_by(tenant=tenant).where(recent)):
            period = periods[(row.hour - periods[0].start) // length]
            period.jobs[row.result] += row.jobs
            period.seconds += row.seconds
    return periods
