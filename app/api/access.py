"""Who is calling. The key is checked before a byte of the body is read."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.types import Message

from app.api.problems import HttpError, problems
from app.api.service import Service
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.keys import Keys
from reelguard.ledger.policies import Policies

MOST_JSON_BYTES = 2**20
_bearer = HTTPBearer(auto_error=False, description="A key from admin.key or `reelguard keys`.")


@dataclass(frozen=True)
class Caller:
    service: Service
    tenant: str
    jobs: Jobs
    policies: Policies


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CallerDep = Annotated[Caller, Depends(_caller)]


class _GuardedRoute(APIRoute):
    """FastAPI would read a JSON body before it ran a dependency that checks the key."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            request.state.caller = await _authenticate(request)
            return await handle(_bounded(request) if self.body_field else request)

        return guarded


def _bounded(request: Request) -> Request:
    """FastAPI's own limit answers in plain text, where callers expect a problem document."""
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > MOST_JSON_BYTES:
            raise HTTPException(413, f"The body is over the limit of {MOST_JSON_BYTES} bytes.")
        return message

    return Request(request.scope, receive)


def guarded_router(subject: str) -> APIRouter:
    return APIRouter(
        prefix=f"/v1/{subject}",
        tags=[subject],
        route_class=_GuardedRoute,
        dependencies=[Depends(_bearer)],
        responses=problems(401, 422),
    )


async def _authenticate(request: Request) -> Caller:
    service: Service = request.app.state.service
    database, given = service.database, await _bearer(request)
    tenant = await run_in_threadpool(Keys(database).tenant_of, given.credentials) if given else None
    if not tenant:
        message = "The key is unknown or revoked." if given else "Send Authorization: Bearer KEY."
        raise HttpError(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
    return Caller(
        service, tenant, Jobs(database, tenant), Policies(database, tenant, service.catalogue)
    )
