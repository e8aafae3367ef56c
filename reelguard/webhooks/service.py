"""One tenant's webhook endpoints, secrets and delivery log."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from reelguard.clock import Id, new_id, now, time_of
from reelguard.errors import ConflictError, NotFoundError
from reelguard.outbound.urls import redact_url
from reelguard.tenants.schemas import Page, Paging
from reelguard.tenants.service import TenantService
from reelguard.tenants.tables import TenantRow
from reelguard.webhooks.outbox import new_delivery
from reelguard.webhooks.schemas import Delivery, DeliveryStatus, Endpoint, JobEvent, NewEndpoint
from reelguard.webhooks.tables import DeliveryRow, EndpointRow

MAX_ENDPOINTS = 100


class DeliveryFilter(Paging):
    status: DeliveryStatus | None = None
    job_id: Id | None = None
    webhook_id: Id | None = None


class Webhooks(TenantService):
    def add(self, url: str, events: Sequence[JobEvent]) -> NewEndpoint:
        row = EndpointRow(id=new_id(), tenant=self.tenant, url=url, events=list(events))
        count = select(func.count()).select_from(EndpointRow).filter_by(tenant=self.tenant)
        with self._audited("webhook.added", row.id) as session:
            if session.scalars(count).one() >= MAX_ENDPOINTS:
                raise ConflictError("too_many_webhooks", f"The limit is {MAX_ENDPOINTS} endpoints.")
            session.add(row)
            session.flush()
            return NewEndpoint(**dict(_endpoint(row)), secret=row.secret)

    def all(self) -> list[Endpoint]:
        query = select(EndpointRow).filter_by(tenant=self.tenant).order_by(EndpointRow.id)
        with self._database.reading() as session:
            return list(map(_endpoint, session.scalars(query)))

    def get(self, endpoint_id: str) -> Endpoint:
        with self._database.reading() as session:
            return _endpoint(self._row(session, endpoint_id))

    def enable(self, endpoint_id: str) -> Endpoint:
        with self._audited("webhook.enabled", endpoint_id) as session:
            row = self._row(session, endpoint_id)
            row.enabled = True
            return _endpoint(row)

    def delete(self, endpoint_id: str) -> None:
        with self._audited("webhook.deleted", endpoint_id) as session:
            session.delete(self._row(session, endpoint_id))

    def rotate(self, endpoint_id: str) -> str:
        with self._audited("webhook.rotated", endpoint_id) as session:
            return self._row(session, endpoint_id).rotate()

    def tenant_secret(self, rotate: bool) -> str:
        with self._audited("secret.rotated" if rotate else "secret.read", self.tenant) as session:
            row = session.get_one(TenantRow, self.tenant, with_for_update={"key_share": True})
            return row.rotate() if rotate else row.secret

    def test(self, endpoint_id: str) -> Delivery:
        with self._audited("webhook.tested", endpoint_id) as session:
            url = self._row(session, endpoint_id).url
            session.add(row := new_delivery(self.tenant, endpoint_id, url, "webhook.test", {}))
            session.flush()
            return _delivery(row)

    def deliveries(self, wanted: DeliveryFilter) -> Page[Delivery]:
        given = {"status": wanted.status, "job_id": wanted.job_id, "endpoint_id": wanted.webhook_id}
        exact = {name: value for name, value in given.items() if value}
        query = select(DeliveryRow).filter_by(tenant=self.tenant, **exact)
        return self._page(query, DeliveryRow.id, wanted, _delivery)

    def replay(self, delivery_id: str) -> Delivery:
        query = select(DeliveryRow).filter_by(tenant=self.tenant, id=delivery_id)
        with self._audited("delivery.replayed", delivery_id) as session:
            row = session.scalar(query.with_for_update())
            if row is None:
                raise NotFoundError("delivery_not_found", "There is no such delivery.")
            row.status, row.tries, row.due_at = "pending", 0, now()
            return _delivery(row)

    def _row(self, session: Session, endpoint_id: str) -> EndpointRow:
        query = select(EndpointRow).filter_by(tenant=self.tenant, id=endpoint_id)
        row = session.scalar(query.with_for_update(key_share=True))
        if row is None:
            raise NotFoundError("webhook_not_found", "There is no such webhook.")
        return row


def _endpoint(row: EndpointRow) -> Endpoint:
    return Endpoint(
        id=row.id,
        url=redact_url(row.url),
        events=tuple(row.events),
        enabled=row.enabled,
        created_at=time_of(row.id),
    )


def _delivery(row: DeliveryRow) -> Delivery:
    return Delivery(
        id=row.id,
        type=row.type,
        job_id=row.job_id,
        webhook_id=row.endpoint_id,
        url=redact_url(row.url),
        status=row.status,
        next_attempt_at=row.due_at if row.status == "pending" else None,
        attempts=tuple(row.log),
    )
