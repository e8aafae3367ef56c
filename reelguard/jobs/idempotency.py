"""`Idempotency-Key`: a request that is sent again makes no second job."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from reelguard.clock import now
from reelguard.db.database import Database, upsert
from reelguard.errors import ConflictError
from reelguard.jobs.tables import IdempotencyRow

REMEMBERED = timedelta(hours=24)


@dataclass(frozen=True)
class Earlier:
    job_id: str
    fingerprint: str


@dataclass(frozen=True)
class Reservation:
    """A request's claim on a key. It is leased, so a process that dies blocks it only briefly."""

    database: Database
    tenant: str
    key: str
    job_id: str
    lease: timedelta

    def take(self) -> Earlier | None:
        held = {"holder": self.job_id, "expires_at": now() + self.lease}
        with self.database.writing() as session:
            session.execute(
                upsert(session, IdempotencyRow)
                .values(tenant=self.tenant, key=self.key, **held)
                .on_conflict_do_update(
                    index_elements=["tenant", "key"],
                    set_=held | {"job_id": None},
                    where=IdempotencyRow.expires_at < now(),
                )
            )
            row = session.get_one(IdempotencyRow, (self.tenant, self.key))
            if row.job_id:
                return Earlier(row.job_id, row.fingerprint)
            if row.holder != self.job_id:
                raise _in_flight()
            return None

    def renew(self) -> None:
        change = update(IdempotencyRow).filter_by(**self._mine)
        with self.database.writing() as session:
            session.execute(change.values(expires_at=now() + self.lease))

    def fulfil(self, session: Session, fingerprint: str) -> None:
        """Records the job under the key. Call it in the transaction that makes the job."""
        done = {"job_id": self.job_id, "fingerprint": fingerprint, "expires_at": now() + REMEMBERED}
        change = update(IdempotencyRow).filter_by(**self._mine).values(done)
        if session.scalar(change.returning(IdempotencyRow.key)) is None:
            raise _in_flight()

    def give_up(self) -> None:
        with self.database.writing() as session:
            session.execute(delete(IdempotencyRow).filter_by(**self._mine))

    @property
    def _mine(self) -> dict[str, str | None]:
        return {"tenant": self.tenant, "key": self.key, "holder": self.job_id, "job_id": None}


def _in_flight() -> ConflictError:
    return ConflictError("request_in_flight", "A request with this Idempotency-Key is in flight.")
