"""The table of tenants' own policies."""

from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from reelguard.db.base import Row, tenant_column


class PolicyRow(Row):
    __tablename__ = "policies"

    tenant: Mapped[str] = tenant_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    body: Mapped[dict[str, Any]]


class WordListRow(Row):
    __tablename__ = "word_lists"

    digest: Mapped[str] = mapped_column(primary_key=True)
    words: Mapped[list[Any]]
