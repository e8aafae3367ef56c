"""What every part of one tenant's ledger shares: the tenant, the audit log, and paging."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from reelguard.ids import Id, new_id, time_of
from reelguard.job import Job
from reelguard.ledger.database import Database
from reelguard.ledger.job_rows import as_job
from reelguard.ledger.tables import AuditRow, JobRow
from reelguard.values import Value

Item = TypeVar("Item")


class Paging(Value):
    limit: int = Field(50, ge=1, le=1000)
    cursor: Id | None = None
    """The `next_cursor` of the page before."""


class Page(Value, Generic[Item]):
    items: tuple[Item, ...]
    next_cursor: str | None


class AuditEntry(Value):
    at: datetime
    actor: str
    """The key's name and id."""
    action: str
    subject: str
    """An id, or a policy's name. Never anything of the video's, so it outlives an erasure."""


class Ledger:
    def __init__(
        self, database: Database, tenant: str, actor: str = "command line", notes: bool = False
    ) -> None:
        """`notes` is whether the actor may read reviewers' notes and complaints."""
        self._notes = notes
        self._database, self.tenant, self._actor = database, tenant, actor

    def audit_log(self, paging: Paging) -> Page[AuditEntry]:
        def entry(row: AuditRow) -> AuditEntry:
            at = time_of(row.id)
            return AuditEntry(at=at, actor=row.actor, action=row.action, subject=row.subject)

        return self._page(
            select(AuditRow).filter_by(tenant=self.tenant), AuditRow.id, paging, entry
        )

    @contextmanager
    def _doing(self, action: str, subject: str) -> Iterator[Session]:
        """A transaction that is audited, or doesn't happen."""
        with self._database.writing() as session:
            yield session
            self._audit(session, action, subject)

    def _audit(self, session: Session, action: str, subject: str) -> None:
        who = {"tenant": self.tenant, "actor": self._actor}
        session.add(AuditRow(id=new_id(), action=action, subject=subject, **who))

    def audit_outcomes(self, session: Session, rows: Iterable[JobRow]) -> None:
        """For the other jobs of a video, whose outcomes a change has moved."""
        for row in rows:
            self._audit(session, f"job.outcome_changed.{row.outcome}", row.id)

    def _as_job(self, row: JobRow) -> Job:
        return as_job(row, self._notes)

    def _page(
        self,
        query: Select[Any],
        order: InstrumentedAttribute[str],
        paging: Paging,
        shape: Callable[[Any], Item],
    ) -> Page[Item]:
        if paging.cursor:
            query = query.where(order < paging.cursor)
        with self._database.reading() as session:
            rows = session.scalars(query.order_by(order.desc()).limit(paging.limit + 1)).all()
            cursor = rows[-2].id if len(rows) > paging.limit else None
            return Page(items=tuple(map(shape, rows[: paging.limit])), next_cursor=cursor)
