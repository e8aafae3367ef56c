"""Events that wait to be sent. Each is written in the same transaction as its change."""

import json
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.clock import new_id, now
from reelguard.db.database import Database
from reelguard.settings import Settings
from reelguard.tenants.counters import increment
from reelguard.tenants.tables import TenantRow
from reelguard.webhooks.schemas import Attempt, JobEvent
from reelguard.webhooks.tables import DeliveryRow, EndpointRow

MAX_LOGGED_ATTEMPTS = 20


def announce(
    session: Session,
    tenant: str,
    job_url: str | None,
    events: Sequence[JobEvent],
    job: dict[str, Any],
) -> None:
    """One change is one event: each receiver gets the first of these that it asked for."""
    # The lock keeps an endpoint from being deleted under its new delivery.
    query = select(EndpointRow).filter_by(tenant=tenant, enabled=True)
    for endpoint in session.scalars(query.with_for_update(read=True, key_share=True)).all():
        if event := next((event for event in events if event in endpoint.events), None):
            session.add(new_delivery(tenant, endpoint.id, endpoint.url, event, job))
    if job_url:
        session.add(new_delivery(tenant, None, job_url, events[0], job))


def new_delivery(
    tenant: str, endpoint_id: str | None, url: str, event: str, job: dict[str, Any]
) -> DeliveryRow:
    return DeliveryRow(
        id=new_id(),
        tenant=tenant,
        job_id=job.get("id"),
        endpoint_id=endpoint_id,
        url=url,
        # Job URLs on one host count as one receiver, whatever their paths.
        receiver=f"{tenant} {endpoint_id or urlsplit(url).netloc.rpartition('@')[2]}",
        type=event,
        body=json.dumps({"type": event, "timestamp": now().isoformat(), "data": job}),
    )


@dataclass(frozen=True)
class PendingDelivery:
    id: str
    tenant: str
    job_id: str | None
    receiver: str
    url: str
    body: str
    secrets: tuple[str, ...]


class Outbox:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._delays = database, settings.webhook_retry_seconds
        self._lease = timedelta(seconds=settings.webhook_timeout_seconds + settings.lease_seconds)

    def take(
        self, busy_receivers: Collection[str], busy_tenants: Collection[str]
    ) -> PendingDelivery | None:
        """Leases the next due delivery. It becomes due again if no attempt is recorded."""
        due = select(DeliveryRow).where(
            DeliveryRow.status == "pending",
            DeliveryRow.due_at <= now(),
            DeliveryRow.receiver.not_in(busy_receivers),
            DeliveryRow.tenant.not_in(busy_tenants),
        )
        due = due.order_by(DeliveryRow.due_at).limit(1)
        with self._database.reading() as session:
            if session.scalar(due) is None:
                return None
        with self._database.writing() as session:
            row = session.scalar(due.with_for_update(skip_locked=True))
            if row is None:
                return None
            row.due_at = now() + self._lease
            endpoint = session.get_one(EndpointRow, row.endpoint_id) if row.endpoint_id else None
            secrets = (endpoint or session.get_one(TenantRow, row.tenant)).secrets_in_use()
            return PendingDelivery(
                row.id, row.tenant, row.job_id, row.receiver, row.url, row.body, secrets
            )

    def record(self, delivery: PendingDelivery, attempt: Attempt, retry_after: timedelta) -> None:
        with self._database.writing() as session:
            row = session.get(DeliveryRow, delivery.id, with_for_update=True)
            if row is None:
                return
            row.log = [*row.log, attempt.model_dump(mode="json")][-MAX_LOGGED_ATTEMPTS:]
            if attempt.status and 200 <= attempt.status < 300:
                row.status = "delivered"
            elif attempt.status == 410 or row.tries >= len(self._delays):
                row.status = "failed"
            else:
                delay = timedelta(seconds=self._delays[row.tries] * random.uniform(0.85, 1.15))
                row.due_at = now() + max(delay, retry_after)
            row.tries += 1
            if attempt.status == 410 and row.endpoint_id:
                session.get_one(EndpointRow, row.endpoint_id).enabled = False
            result = "retried" if row.status == "pending" else row.status
            increment(session, row.tenant, {f"deliveries:{result}": 1})
