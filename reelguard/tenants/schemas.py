"""Keys, audit entries and pages of results, as callers see them."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import Field

from reelguard.clock import Id
from reelguard.values import Value

Role = Literal["submit", "review", "admin"]


class Key(Value):
    id: str
    tenant: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None

    @property
    def reads_notes(self) -> bool:
        return self.role in ("review", "admin")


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
    """An id, or a policy's name. It says nothing about the video, so an erasure leaves it."""
