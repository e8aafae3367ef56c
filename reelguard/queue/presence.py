"""Which workers have loaded their models and are alive."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from reelguard.clock import now
from reelguard.db.database import Database
from reelguard.jobs.tables import WorkerRow

REPORT_SECONDS = 5


class Presence:
    def __init__(self, database: Database) -> None:
        self._database = database

    def report(self, name: str) -> None:
        until = now() + timedelta(seconds=3 * REPORT_SECONDS)
        with self._database.writing() as session:
            session.merge(WorkerRow(name=name, present_until=until))

    def leave(self, name: str) -> None:
        with self._database.writing() as session:
            session.execute(delete(WorkerRow).filter_by(name=name))

    def count(self) -> int:
        with self._database.reading() as session:
            return count_workers(session)


def count_workers(session: Session) -> int:
    return session.scalars(select(func.count()).where(WorkerRow.present_until > now())).one()
