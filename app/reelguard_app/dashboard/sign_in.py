"""Signing in and out, and the static files, which need no session."""

import re
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from reelguard.tenants.keys import SESSION, begin_session, end_session, find_key
from reelguard_app.api.access import ANY_ROLE, with_etag
from reelguard_app.dashboard.rendering import redirect, render, root_of
from reelguard_app.dashboard.views import (
    COOKIE,
    ViewDep,
    read_form,
    require_own_site,
    signed_in_router,
)

router, _signed_in = APIRouter(), signed_in_router()
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@router.get("/static/{name}")
def static_file(name: str, request: Request) -> Response:
    for file in (files("reelguard_app.dashboard") / "static").iterdir():
        if file.name == name:
            media_type = _MEDIA_TYPES[Path(name).suffix]
            return with_etag(request, Response(file.read_bytes(), media_type=media_type))
    raise HTTPException(404)


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = "") -> Response:
    return render(request, "sign_in.html", next=next, refused=False)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    require_own_site(request)
    form, database = await read_form(request), request.app.state.service.database
    key = await run_in_threadpool(find_key, database, form.get("key", "").strip())
    target = form.get("next", "")
    if key is None or key.revoked_at:
        return render(request, "sign_in.html", 401, next=target, refused=True)
    # Only a path of this site: a browser reads //host, and /\host, as another.
    answer = redirect(request, target if re.fullmatch(r"/\w[!-~]*", target, re.ASCII) else "/")
    answer.set_cookie(
        COOKIE,
        await run_in_threadpool(begin_session, database, key),
        max_age=int(SESSION.total_seconds()),
        path=root_of(request) or "/",
        # Behind a proxy, only the browser may know that it spoke TLS.
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
        httponly=True,
        samesite="lax",
    )
    return answer


@_signed_in.post("/sign-out", openapi_extra=ANY_ROLE)
def sign_out(view: ViewDep) -> Response:
    end_session(view.caller.service.database, view.request.cookies[COOKIE])
    answer = view.redirect("/sign-in")
    answer.delete_cookie(COOKIE, root_of(view.request) or "/")
    return answer


router.include_router(_signed_in)
