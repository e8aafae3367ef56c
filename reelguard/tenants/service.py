"""The base of the services that act for one tenant, with its audit log and paging."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from reelguard.clock import new_id, time_of
from reelguard.db.database import Database
from reelguard.tenants.schemas import AuditEntry, Item, Page, Paging
from reelguard.tenants.tables import AuditRow


class TenantService:
    def __init__(self, database: Database, tenant: str, actor: str = "command line") -> None:
        self._database, self.tenant, self.actor = database, tenant, actor

    def audit_log(self, paging: Paging) -> Page[AuditEntry]:
        query = select(AuditRow).filter_by(tenant=self.tenant)
        return self._page(query, AuditRow.id, paging, _audit_entry)

    @contextmanager
    def _audited(self, action: str, subject: str) -> Iterator[Session]:
        """A transaction that also writes its own entry in the audit log."""
        with self._database.writing() as session:
            yield session
            self._audit(session, action, subject)

    def _audit(self, session: Session, action: str, subject: str) -> None:
        who = {"tenant": self.tenant, "actor": self.actor}
        session.add(AuditRow(id=new_id(), action=action, subject=subject, **who))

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


def _audit_entry(row: AuditRow) -> AuditEntry:
    return AuditEntry(at=time_of(row.id), actor=row.actor, action=row.action, subject=row.subject)
