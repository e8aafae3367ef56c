"""The tables of registered models, and of each tenant's choice among them."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from reelguard.clock import now
from reelguard.db.base import Row, tenant_column


class ModelRow(Row):
    __tablename__ = "models"

    version: Mapped[str] = mapped_column(primary_key=True)
    manifest: Mapped[str]
    active: Mapped[bool] = mapped_column(default=False)
    registered_at: Mapped[datetime] = mapped_column(default=now)
    owner: Mapped[str | None]
    """The tenant whose decisions trained it. None for the operator's own."""


class ChoiceRow(Row):
    """A tenant's latest choice of a bundle is in use. Rolling back removes it."""

    __tablename__ = "bundle_choices"

    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str] = tenant_column(index=True)
    version: Mapped[str]
