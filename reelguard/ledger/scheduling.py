"""Orders a worker's further work on a job, in the transaction that calls for it."""

from typing import Literal

from sqlalchemy.orm import Session

from reelguard.ledger.database import upsert
from reelguard.ledger.tables import JobRow, TaskRow, now

# Pictures for a reviewer, or a second examination that a bundle is compared by.
TaskKind = Literal["exhibits", "trial"]
NO_BUNDLE = ""


def schedule(session: Session, row: JobRow, kind: TaskKind, bundle: str = NO_BUNDLE) -> None:
    """One that has run, or is running, starts again."""
    key = {"job_id": row.id, "kind": kind, "bundle": bundle}
    fresh = {"due_at": now(), "owner": None, "attempts": 0, "result": None}
    insert = upsert(session, TaskRow).values(tenant=row.tenant, **key, **fresh)
    session.execute(insert.on_conflict_do_update(index_elements=list(key), set_=fresh))
