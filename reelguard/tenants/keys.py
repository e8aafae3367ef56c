"""API keys. Only their digests are stored."""

import hashlib
import re
import secrets
from datetime import timedelta

from sqlalchemy import delete, select

from reelguard.clock import now
from reelguard.db.database import Database, upsert
from reelguard.errors import ConflictError, InvalidError, NotFoundError
from reelguard.tenants.schemas import Key, Role
from reelguard.tenants.service import TenantService
from reelguard.tenants.tables import KeyRow, SessionRow, TenantRow

DEFAULT_TENANT = "default"
SESSION = timedelta(hours=12)


def new_secret() -> str:
    return f"rg_{secrets.token_hex(32)}"


def find_key(database: Database, secret: str) -> Key | None:
    """Also finds a key that has been revoked."""
    with database.reading() as session:
        row = session.scalar(select(KeyRow).filter_by(digest=_digest(secret)))
        return _key(row) if row else None


def begin_session(database: Database, key: Key) -> str:
    """A secret that stands in for the key in a browser, so that the key itself isn't kept there."""
    secret = secrets.token_urlsafe(32)
    with database.writing() as session:
        session.add(SessionRow(digest=_digest(secret), key_id=key.id, expires_at=now() + SESSION))
    return secret


def find_session(database: Database, secret: str) -> Key | None:
    query = select(KeyRow).filter_by(revoked_at=None).join(SessionRow)
    query = query.where(SessionRow.digest == _digest(secret), SessionRow.expires_at > now())
    with database.reading() as session:
        row = session.scalar(query)
        return _key(row) if row else None


def end_session(database: Database, secret: str) -> None:
    with database.writing() as session:
        session.execute(delete(SessionRow).filter_by(digest=_digest(secret)))


def all_keys(database: Database, tenant: str | None) -> list[Key]:
    query = select(KeyRow).filter_by(**({"tenant": tenant} if tenant else {}))
    with database.reading() as session:
        return list(map(_key, session.scalars(query.order_by(KeyRow.created_at))))


class Keys(TenantService):
    def add(self, secret: str, name: str, role: Role) -> Key:
        """Also makes the tenant, if it is new."""
        # A tenant's name is also the name of its folder.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", self.tenant):
            rule = "A tenant's name is lower-case letters, digits, - and _"
            raise InvalidError("invalid_tenant", f"{rule}, not {self.tenant!r}.")
        if role == "review" and not name.strip():
            message = "A reviewer's key needs the name of its person, which their decisions carry."
            raise InvalidError("invalid_request", message)
        digest = _digest(secret)
        key_id = digest[:12]
        row = {"id": key_id, "tenant": self.tenant, "name": name, "role": role, "digest": digest}
        with self._audited("key.made", key_id) as session:
            # Several processes may start with the same first key at once.
            for table, values in ((TenantRow, {"name": self.tenant}), (KeyRow, row)):
                session.execute(upsert(session, table).values(values).on_conflict_do_nothing())
            return _key(session.get_one(KeyRow, key_id))

    def revoke(self, key_id: str, force: bool = False) -> None:
        """A tenant's last admin key is revoked only by force."""
        query = select(KeyRow).filter_by(tenant=self.tenant).order_by(KeyRow.id)
        with self._audited("key.revoked", key_id) as session:
            rows = {row.id: row for row in session.scalars(query.with_for_update())}
            if key_id not in rows:
                raise NotFoundError("key_not_found", "There is no such key.")
            admins = [row.id for row in rows.values() if row.role == "admin" and not row.revoked_at]
            if admins == [key_id] and not force:
                message = "This is the tenant's last admin key. Make another before revoking it."
                raise ConflictError("last_admin", message)
            rows[key_id].revoked_at = rows[key_id].revoked_at or now()


def _key(row: KeyRow) -> Key:
    return Key.model_validate(row, from_attributes=True)


def _digest(secret: str) -> str:
    # 256 random bits can't be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
