"""Checks a dashboard request's session, role and CSRF token, and hands its route a `View`."""

import hmac
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException as AnyHttpError

from reelguard.errors import ReelguardError
from reelguard.tenants.keys import find_session
from reelguard_app.api.access import Caller, require_role
from reelguard_app.api.body import bounded
from reelguard_app.api.options import Model, validated
from reelguard_app.api.problems import HttpError, as_http_error
from reelguard_app.dashboard.rendering import redirect, render, root_of

COOKIE = "reelguard_session"
TOKEN_HEADER = "x-csrf-token"

Form = ImmutableMultiDict[str, str]


@dataclass(frozen=True)
class View:
    """A signed-in user's request, with the means to answer it."""

    request: Request
    caller: Caller
    token: str
    form: Form

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        return render(self.request, template, status, view=self, **values)

    def redirect(self, path: str, **query: str | None) -> Response:
        return redirect(self.request, path, **query)

    def may(self, role: str) -> bool:
        return self.caller.key.role in (role, "admin")


def parsed(model: type[Model], given: Iterable[tuple[str, object]]) -> Model:
    """Validate a form or query, ignoring blank fields and those that the model doesn't have."""
    return validated(model, {k: v for k, v in given if v and k in model.model_fields})


async def read_form(request: Request) -> Form:
    text = (await bounded(request).body()).decode(errors="replace")
    # PostgreSQL rejects a NUL even as a value to search for.
    return Form(parse_qsl(text.replace("%00", "").replace("\0", ""), keep_blank_values=True))


def require_own_site(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HttpError(403, "cross_site", "The request came from another site.")


async def _view(request: Request) -> View:
    view: View = request.state.view
    return view


ViewDep = Annotated[View, Depends(_view)]


class _SignedInRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            view = None
            try:
                view = request.state.view = await _authenticate(request)
                if view is None:
                    return _to_sign_in(request)
                require_role(self, view.caller.key)
                return await handle(request)
            except (ReelguardError, AnyHttpError, RequestValidationError) as raised:
                if TOKEN_HEADER in request.headers:
                    raise
                error = as_http_error(raised)
                return render(request, "error.html", error.status, view=view, error=error)

        return guarded


def signed_in_router() -> APIRouter:
    """A router whose routes need a session, and declare their roles as the API's do."""
    return APIRouter(route_class=_SignedInRoute)


async def _authenticate(request: Request) -> View | None:
    service, secret = request.app.state.service, request.cookies.get(COOKIE, "")
    key = await run_in_threadpool(find_session, service.database, secret) if secret else None
    if key is None:
        return None
    service.admission.count_request(key.id, "other")
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise HTTPException(404)
    token, form = hmac.new(secret.encode(), b"csrf", "sha256").hexdigest(), Form()
    if request.method != "GET":
        require_own_site(request)
        # A script sends the token as a header, and its body may be a video.
        if (sent := request.headers.get(TOKEN_HEADER)) is None:
            form = await read_form(request)
        if not hmac.compare_digest((sent or form.get("csrf", "")).encode(), token.encode()):
            raise HttpError(403, "stale_form", "This form is from another session. Load it again.")
    return View(request, Caller(service, key), token, form)


def _to_sign_in(request: Request) -> Response:
    if TOKEN_HEADER in request.headers:
        raise HttpError(401, "unauthorized", "Your session has ended. Sign in again.")
    target = f"{request.url.path.removeprefix(root_of(request))}?{request.url.query}".rstrip("?")
    return redirect(request, "/sign-in", next=target * (request.method == "GET" and target != "/"))
