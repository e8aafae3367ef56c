"""The tables of webhook endpoints and deliveries."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from reelguard.clock import now
from reelguard.db.base import Row, job_column, tenant_column
from reelguard.tenants.tables import WebhookSecrets
from reelguard.webhooks.schemas import DeliveryStatus


class EndpointRow(WebhookSecrets, Row):
    __tablename__ = "endpoints"

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = tenant_column(index=True)
    url: Mapped[str]
    events: Mapped[list[Any]]
    enabled: Mapped[bool] = mapped_column(default=True)


class DeliveryRow(Row):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "status", "due_at"), Index(None, "tenant", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = tenant_column()
    job_id: Mapped[str | None] = job_column(index=True)
    endpoint_id: Mapped[str | None] = mapped_column(
        ForeignKey("endpoints.id", ondelete="CASCADE"), index=True
    )
    url: Mapped[str]
    receiver: Mapped[str]
    type: Mapped[str]
    body: Mapped[str]
    status: Mapped[DeliveryStatus] = mapped_column(default="pending")
    due_at: Mapped[datetime] = mapped_column(default=now)
    tries: Mapped[int] = mapped_column(default=0)
    log: Mapped[list[Any]] = mapped_column(default=list)
