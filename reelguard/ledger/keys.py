"""API keys. Only their digests are stored."""

import hashlib
import re
import secrets
from datetime import datetime

from sqlalchemy import select

from reelguard.errors import InvalidError, NotFoundError
from reelguard.ledger.database import Database
from reelguard.ledger.tables import KeyRow, TenantRow, now
from reelguard.values import Value

DEFAULT_TENANT = "default"


class Key(Value):
    id: str
    tenant: str
    name: str
    created_at: datetime
    revoked_at: datetime | None


def new_secret() -> str:
    return f"rg_{secrets.token_hex(32)}"


def _digest(secret: str) -> str:
    # 256 random bits can't be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, secret: str, name: str, tenant: str) -> None:
        # A tenant's name is also the name of its folder.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", tenant):
            message = f"A tenant's name is lower-case letters, digits, - and _, not {tenant!r}."
            raise InvalidError("invalid_tenant", message)
        with self._database.writing() as session:
            session.merge(TenantRow(name=tenant))
            session.flush()
            digest = _digest(secret)
            session.add(KeyRow(id=secrets.token_hex(6), tenant=tenant, name=name, digest=digest))

    def tenant_of(self, secret: str) -> str | None:
        query = select(KeyRow.tenant).filter_by(digest=_digest(secret), revoked_at=None)
        with self._database.reading() as session:
            return session.scalar(query)

    def all(self) -> list[Key]:
        with self._database.reading() as session:
            rows = session.scalars(select(KeyRow).order_by(KeyRow.created_at))
            return [Key.model_validate(row, from_attributes=True) for row in rows]

    def revoke(self, key_id: str) -> None:
        with self._database.writing() as session:
            row = session.get(KeyRow, key_id)
            if row is None:
                raise NotFoundError("key_not_found", f"There is no key with the id {key_id!r}.")
            row.revoked_at = row.revoked_at or now()
