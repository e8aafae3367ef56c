"""Which work goes next."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, select, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from reelguard.clock import now
from reelguard.jobs.rows import LOW
from reelguard.jobs.tables import JobRow, TaskRow, Work
from reelguard.queue.presence import count_workers
from reelguard.tenants.tables import TenantRow

# A fresh job that has waited this long has found no idle worker.
NO_IDLE_WORKER = timedelta(seconds=0.5)
# After one worker has been preempted for a fresh job, no other is for this long.
PREEMPT_INTERVAL = 10 * NO_IDLE_WORKER
# Exhibits that have waited this long go first, since a reviewer needs them.
MAX_EXHIBITS_WAIT = timedelta(seconds=30)
# A link waits while this many of its tenant's jobs for each worker are ready ahead of it.
# Otherwise a whole back catalogue would be downloaded at once.
READY_PER_WORKER = 4
# A tenant, and whether the jobs are of low priority.
Lane = tuple[str, bool]


def next_work(session: Session) -> Work | None:
    """Tasks go after fresh jobs and before a back catalogue. Exhibits go before trials."""
    tasks = _due_tasks().order_by(TaskRow.kind, TaskRow.due_at).limit(1)
    if (task := session.scalar(tasks.with_for_update(skip_locked=True))) is None:
        return _next_job(session, LOW)
    overdue = task.kind == "exhibits" and now() - task.due_at > MAX_EXHIBITS_WAIT
    return task if overdue else _next_job(session, LOW - 1) or task


def next_link(session: Session, busy: Collection[Lane]) -> Select[JobRow] | None:
    """The query that locks it. Most calls find none, and then need no write transaction."""
    for low in (False, True):
        due = _is_due(to_fetch=True) & (JobRow.rank == LOW if low else JobRow.rank < LOW)
        for tenant, job_id in _first_of_each_tenant(session, JobRow.id, due):
            if (tenant, low) in busy or not (row := session.get(JobRow, job_id)):
                continue
            limit = READY_PER_WORKER * max(1, count_workers(session))
            ahead = select(JobRow.id).where(JobRow.tenant == tenant, _is_due(to_fetch=False))
            ahead = ahead.where(tuple_(JobRow.rank, JobRow.id) < (row.rank, row.id))
            if _count(session, ahead, limit) < limit:
                return (
                    select(JobRow).filter_by(id=job_id).where(due).with_for_update(skip_locked=True)
                )
    return None


def count_unclaimed(session: Session, limit: int) -> int:
    jobs = select(JobRow.id).where(_is_due(to_fetch=False, since=NO_IDLE_WORKER))
    return min(limit, _count(session, jobs, limit) + _count(session, _due_tasks(), limit))


def should_preempt(session: Session) -> bool:
    """Whether low-priority work should stop, for a fresh job that has found no worker."""
    promised = JobRow.promised_until.between(now(), now() + PREEMPT_INTERVAL)
    fresh = _next_job(session, LOW - 1, NO_IDLE_WORKER, JobRow.promised_until.is_(None) | ~promised)
    if fresh:
        fresh.promised_until = now() + PREEMPT_INTERVAL
    return fresh is not None


def _next_job(
    session: Session, max_rank: int, since: timedelta = timedelta(), *also: ColumnElement[bool]
) -> JobRow | None:
    """Fresh jobs come before low ones, then tenants take turns, then priority and age decide."""
    due = and_(_is_due(to_fetch=False, since=since), JobRow.rank <= max_rank, *also)
    waiting = _first_of_each_tenant(session, JobRow.rank, due)
    for tenant, _ in sorted(waiting, key=lambda pair: pair[1] == LOW):
        query = select(JobRow).where(JobRow.tenant == tenant, due).order_by(JobRow.rank, JobRow.id)
        if row := session.scalar(query.limit(1).with_for_update(skip_locked=True)):
            return row
    return None


def _first_of_each_tenant(
    session: Session, column: InstrumentedAttribute[Any], due: ColumnElement[bool]
) -> list[tuple[str, Any]]:
    """The tenant that was served longest ago comes first."""
    first = select(column).where(JobRow.tenant == TenantRow.name, due)
    first = first.order_by(JobRow.rank, JobRow.id).limit(1)
    tenants = select(TenantRow.name, first.scalar_subquery()).order_by(TenantRow.served_at)
    return [(name, value) for name, value in session.execute(tenants) if value is not None]


def _is_due(to_fetch: bool, since: timedelta = timedelta()) -> ColumnElement[bool]:
    """A job that seems to have been queued in the future is due too: the clock was set back."""
    time = now()
    due = (JobRow.due_at <= time - since) | (JobRow.queued_at > time)
    return (JobRow.status == "queued") & (JobRow.to_fetch == to_fetch) & due


def _due_tasks() -> Select[TaskRow]:
    return select(TaskRow).where(TaskRow.status == "queued", TaskRow.due_at <= now())


def _count(session: Session, query: Select[Any], limit: int) -> int:
    return session.scalars(select(func.count()).select_from(query.limit(limit).subquery())).one()
