"""The routes for a tenant's keys, audit log and statistics."""

from typing import Annotated

from fastapi import Query
from pydantic import ConfigDict

from reelguard.jobs.schemas import Text
from reelguard.jobs.stats import Stats, read_stats
from reelguard.tenants.keys import Keys, all_keys, new_secret
from reelguard.tenants.schemas import AuditEntry, Key, Page, Paging, Role
from reelguard.tenants.service import TenantService
from reelguard.values import Value
from reelguard_app.api.access import ANY_ROLE, CallerDep, guarded_router
from reelguard_app.api.problems import problems

keys, audit, stats = map(guarded_router, ("keys", "audit", "stats"))


class KeyRequest(Value):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "portal", "role": "submit"}]}
    )

    name: Text
    role: Role


class NewKey(Key):
    key: str
    """The secret itself. It can't be shown again."""


class KeyList(Value):
    items: list[Key]


@keys.post("", status_code=201, responses=problems(413, 415))
def create_key(body: KeyRequest, caller: CallerDep) -> NewKey:
    secret = new_secret()
    return NewKey(**dict(caller.scoped(Keys).add(secret, body.name, body.role)), key=secret)


@keys.get("")
def list_keys(caller: CallerDep) -> KeyList:
    return KeyList(items=all_keys(caller.service.database, caller.key.tenant))


@keys.delete("/{key_id}", status_code=204, responses=problems(409))
def revoke_key(key_id: str, caller: CallerDep) -> None:
    caller.scoped(Keys).revoke(key_id)


@audit.get("")
def read_audit_log(caller: CallerDep, paging: Annotated[Paging, Query()]) -> Page[AuditEntry]:
    """Who changed what."""
    return caller.scoped(TenantService).audit_log(paging)


@stats.get("", openapi_extra=ANY_ROLE)
def get_stats(caller: CallerDep) -> Stats:
    return read_stats(caller.service.database, caller.key.tenant)
