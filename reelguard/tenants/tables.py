"""The tables of tenants, their keys, audit logs and counters."""

import base64
import secrets
from datetime import datetime, timedelta

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from reelguard.clock import now
from reelguard.db.base import Row, tenant_column


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class WebhookSecrets:
    """The secrets that sign webhooks. The old one is used too, for a day after a rotation."""

    secret: Mapped[str] = mapped_column(default=_new_secret)
    old_secret: Mapped[str | None]
    rotated_at: Mapped[datetime | None]

    def rotate(self) -> str:
        self.old_secret, self.secret, self.rotated_at = self.secret, _new_secret(), now()
        return self.secret

    def secrets_in_use(self) -> tuple[str, ...]:
        recent = self.rotated_at and now() - self.rotated_at < timedelta(days=1)
        return (self.secret, self.old_secret) if recent and self.old_secret else (self.secret,)


class TenantRow(WebhookSecrets, Row):
    __tablename__ = "tenants"

    name: Mapped[str] = mapped_column(primary_key=True)
    served_at: Mapped[datetime] = mapped_column(default=now)
    keep_safe: Mapped[float] = mapped_column(server_default="0")
    """The share of safe uploads that are kept, for training."""


class KeyRow(Row):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = tenant_column()
    name: Mapped[str]
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class AuditRow(Row):
    __tablename__ = "audit_log"
    __table_args__ = (Index(None, "tenant", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = tenant_column()
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]


class CounterRow(Row):
    __tablename__ = "tallies"

    tenant: Mapped[str] = tenant_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    total: Mapped[float]


class HourRow(Row):
    __tablename__ = "hours"

    tenant: Mapped[str] = tenant_column(primary_key=True)
    hour: Mapped[datetime] = mapped_column(primary_key=True)
    result: Mapped[str] = mapped_column(primary_key=True)
    jobs: Mapped[int]
    seconds: Mapped[float]
    """The length of those jobs' videos."""


class SessionRow(Row):
    __tablename__ = "sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("keys.id"))
    expires_at: Mapped[datetime] = mapped_column(index=True)
