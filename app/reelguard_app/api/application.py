"""Builds the FastAPI application."""

from collections.abc import Sequence
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import APIRouter, FastAPI
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reelguard_app.api import health, jobs, models, policies, reviews, tenant, webhooks
from reelguard_app.api.problems import Problem, answer_with_problems
from reelguard_app.api.service import Service
from reelguard_app.api.waiting import JobWatcher


def create_app(service: Service, pages: Sequence[APIRouter]) -> FastAPI:
    app = FastAPI(
        title="Reelguard",
        summary="Whether a video breaks your policy, where, and how much of it was examined.",
        version=version("reelguard"),
        # These pages would load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        root_path=service.settings.root_path,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.job_watcher = service, JobWatcher(service.database)
    routers = [jobs.router, policies.router, models.router, webhooks.router, webhooks.deliveries]
    routers += [reviews.job_reviews, reviews.queue]
    for router in (*routers, tenant.keys, tenant.audit, tenant.stats, health.router):
        app.include_router(router)
    for router in pages:
        app.include_router(router, include_in_schema=False)
    answer_with_problems(app)
    app.add_middleware(_relative_redirects)
    app.openapi()["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return app


def _relative_redirects(app: ASGIApp) -> ASGIApp:
    """The router's redirect for a trailing slash names our scheme and host, not the proxy's."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def rewrite(message: Message) -> None:
            if message.get("status") == 307:
                headers, root = MutableHeaders(scope=message), scope["root_path"]
                url = urlsplit(headers["location"])
                # A proxy may or may not have taken its prefix off.
                path = url.path if url.path.startswith(f"{root}/") else root + url.path
                headers["location"] = url._replace(scheme="", netloc="", path=path).geturl()
            await send(message)

        await app(scope, receive, rewrite)

    return serve
