"""Finds and removes what has been kept for long enough, across all tenants."""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import Select, delete, select, update

from reelguard.ids import first_id_at
from reelguard.ledger.database import Database
from reelguard.ledger.tables import (
    DeliveryRow,
    IdempotencyRow,
    JobRow,
    SessionRow,
    TaskRow,
    TenantRow,
    WorkerRow,
    now,
)

BATCH = 20


class Expiry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def uploads(self, kept: timedelta, delete_upload: Callable[[str, str], None]) -> None:
        """A link that was never fetched is kept for a retry as long as an upload would be."""
        old, let_go = JobRow.expiring_since <= now() - kept, JobRow.expiring_since <= now()
        for still_kept, when in (
            (True, old),
            (False, old),
            (False, let_go & JobRow.secret_url.is_(None)),
        ):
            due = select(JobRow).where(JobRow.upload_kept == still_kept, when)
            while self._expire(due.limit(BATCH).with_for_update(skip_locked=True), delete_upload):
                pass

    def records(self, kept: timedelta) -> None:
        old = DeliveryRow.id < first_id_at(now() - max(kept, timedelta(days=1)))
        with self._database.writing() as session:
            session.execute(delete(DeliveryRow).where(old, DeliveryRow.status != "pending"))
            session.execute(delete(IdempotencyRow).where(IdempotencyRow.expires_at < now()))
            session.execute(delete(SessionRow).where(SessionRow.expires_at < now()))
            session.execute(delete(WorkerRow).where(WorkerRow.present_until < now()))

    def pull_back_timers(self, longest: timedelta) -> None:
        """No lease is longer than this, so a later timer was set before the clock went back."""
        time, late = now(), now() + longest
        running = update(JobRow).filter_by(status="running")
        unsent = update(DeliveryRow).filter_by(status="pending", tries=0)
        with self._database.writing() as session:
            session.execute(running.where(JobRow.lease_ends_at > late).values(lease_ends_at=late))
            session.execute(unsent.where(DeliveryRow.due_at > late).values(due_at=time))
            session.execute(update(TaskRow).where(TaskRow.due_at > late).values(due_at=time))
            session.execute(
                update(TenantRow).where(TenantRow.served_at > late).values(served_at=time)
            )

    def _expire(self, due: Select[JobRow], delete_upload: Callable[[str, str], None]) -> bool:
        # The rows stay locked meanwhile, so that no retry can begin on an upload that is going.
        with self._database.writing() as session:
            rows = session.scalars(due).all()
            for row in rows:
                delete_upload(row.tenant, row.id)
                row.upload_kept, row.expiring_since, row.secret_url = False, None, None
            return len(rows) == BATCH
