"""Authenticates the caller and checks their role, before the request's body is read."""

import hashlib
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Cookie, Header, Path
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from reelguard.catalogue import Catalogue
from reelguard.errors import InvalidError
from reelguard.jobs.service import Jobs
from reelguard.models.service import Models
from reelguard.policies.service import Policies
from reelguard.reviews.service import Reviews
from reelguard.tenants.keys import find_key
from reelguard.tenants.schemas import Key, Role
from reelguard.tenants.service import TenantService
from reelguard_app.api.body import bounded
from reelguard_app.api.problems import HttpError, problems
from reelguard_app.api.service import Service

_bearer = HTTPBearer(auto_error=False, description="A key from admin.key or `reelguard keys`.")

Scoped = TypeVar("Scoped", bound=TenantService)


def open_to(*roles: Role) -> dict[str, Any]:
    """A route's `openapi_extra`, naming the roles that may call it. The default is admin."""
    return {"x-roles": [*roles, "admin"]}


ANY_ROLE = open_to("submit", "review")


@dataclass(frozen=True)
class Caller:
    service: Service
    key: Key

    def scoped(self, kind: type[Scoped]) -> Scoped:
        """A service that sees only this caller's tenant, and audits changes in their name."""
        return kind(self.service.database, self.key.tenant, self._actor)

    @property
    def jobs(self) -> Jobs:
        return Jobs(self.service.database, self.key.tenant, self._actor, self.key.reads_notes)

    @property
    def reviews(self) -> Reviews:
        return Reviews(self.service.database, self.key.tenant, self._actor, self.key.reads_notes)

    @cached_property
    def policies(self) -> Policies:
        service = self.service
        active = Models(service.database).active(self.key.tenant)
        catalogue = Catalogue.of(service.settings.disabled_detectors, active)
        return Policies(service.database, self.key.tenant, self._actor, catalogue)

    @property
    def _actor(self) -> str:
        return f"{self.key.name} ({self.key.id})"


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CallerDep = Annotated[Caller, Depends(_caller)]


class _GuardedRoute(APIRoute):
    """FastAPI would read a JSON body before it ran a dependency that checks the key."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, known = super().get_route_handler(), _query_parameters(self)

        async def guarded(request: Request) -> Response:
            request.state.caller = caller = await _authenticate(request)
            require_role(self, caller.key)
            # A new job is counted once its priority is known.
            if self.name != "create_job":
                caller.service.admission.count_request(caller.key.id, "other")
            # PostgreSQL rejects a NUL even as a value to search for.
            if "\0" in request.scope["path"]:
                raise HTTPException(404)
            _require_known_parameters(request, known)
            response = await handle(bounded(request) if self.body_field else request)
            return with_etag(request, response) if request.method == "GET" else response

        return guarded


def _query_parameters(route: APIRoute) -> list[str]:
    """The query parameters that the OpenAPI document lists for the route."""
    # A model's fields don't say where they are sent, and only queries are declared as models.
    fields = get_flat_params(route.dependant)
    declared = [f.alias for f in fields if not isinstance(f.field_info, Path | Header | Cookie)]
    extra = (route.openapi_extra or {}).get("parameters", [])
    return declared + [parameter["name"] for parameter in extra if parameter["in"] == "query"]


def _require_known_parameters(request: Request, known: list[str]) -> None:
    """A filter that was ignored would give an answer that looks right and isn't."""
    if unknown := [name for name in request.query_params if name not in known]:
        takes = ", ".join(known) or "none"
        message = f"{', '.join(unknown)}: unknown query parameter. This route takes {takes}."
        raise InvalidError("invalid_request", message)


def require_role(route: APIRoute, key: Key) -> None:
    roles = (route.openapi_extra or {}).get("x-roles", ["admin"])
    if key.role not in roles:
        raise HttpError(403, "forbidden", f"This needs the role {' or '.join(roles)}.")


def guarded_router(subject: str) -> APIRouter:
    return APIRouter(
        prefix=f"/v1/{subject}",
        tags=[subject],
        route_class=_GuardedRoute,
        dependencies=[Depends(_bearer)],
        responses=problems(400, 401, 403, 404, 422, 429, 503),
    )


async def _authenticate(request: Request) -> Caller:
    service: Service = request.app.state.service
    given = await _bearer(request)
    key = await run_in_threadpool(find_key, service.database, given.credentials) if given else None
    if not key or key.revoked_at:
        message = "The key is unknown or revoked." if given else "Send Authorization: Bearer KEY."
        raise HttpError(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
    return Caller(service, key)


def with_etag(request: Request, response: Response) -> Response:
    if "cache-control" in response.headers:
        return response
    tag = f'"{hashlib.blake2b(response.body, digest_size=16).hexdigest()}"'
    if tag in request.headers.get("if-none-match", ""):
        response = Response(status_code=304)
    response.headers.update({"ETag": tag, "Cache-Control": "private, no-cache"})
    return response
