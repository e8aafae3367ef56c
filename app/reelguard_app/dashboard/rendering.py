"""Renders templates and redirects, with the security headers that every page has."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from reelguard.clock import now
from reelguard.jobs.schemas import Job
from reelguard.values import clock_time

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data: blob:; media-src blob:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# A redirect names one of these, so that no link can put its own text on a page.
NOTICES = {
    "approve": "Approved.",
    "reject": "Rejected.",
    "retried": "The job is queued again.",
    "cancelled": "The job is cancelled.",
    "reopened": "The job is in the review queue.",
    "held": "The job is under a legal hold.",
    "released": "The legal hold is lifted.",
    "erased": "The job is erased.",
    "erasing": "The job is erased. It stays on disk while another program reads the database.",
    "replayed": "The event will be sent again.",
    "saved": "Saved.",
    "deleted": "Deleted.",
    "activated": "This bundle is live, from the next job on.",
    "rolled_back": "Rolled back, from the next job on.",
}


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    said = NOTICES.get(request.query_params.get("said", ""))
    common = {"root": root_of(request), "said": said, "view": None, "query": request.query_params}
    page = _environment().get_template(template).render(common | values)
    # JSON lets a caller's text hold half of a surrogate pair.
    return HTMLResponse(page.encode(errors="replace"), status, HEADERS)


def redirect(request: Request, path: str, **query: str | None) -> Response:
    return RedirectResponse(root_of(request) + with_query(path, query), 303, HEADERS)


def root_of(request: Request) -> str:
    return str(request.app.state.service.settings.root_path)


def with_query(path: str, query: Mapping[str, object]) -> str:
    text = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{text}" if text else path


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("reelguard_app.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"clock": clock_time, "ago": _ago, "name": _name, "words": _words}
    environment.filters |= {"with_query": with_query, "count": "{:,}".format}
    return environment


def _ago(time: datetime) -> str:
    seconds = (now() - time).total_seconds()
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now"


def _name(job: Job) -> str:
    return job.filename or job.external_id or job.url or job.id


def _words(name: str) -> str:
    return name.replace("_", " ")
