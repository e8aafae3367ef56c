"""Puts the API together."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from app.api import health, jobs, models, policies, reviews, tenant, webhooks
from app.api.endings import Endings
from app.api.problems import Problem, answer_with_problems
from app.api.service import Service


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
    app.state.service, app.state.endings = service, Endings(service.database)
    routers = [jobs.router, policies.router, models.router, webhooks.router, webhooks.deliveries]
    routers += [reviews.of_a_job, reviews.queue]
    for router in (*routers, tenant.keys, tenant.audit, tenant.stats, health.router):
        app.include_router(router)
    for router in pages:
        app.include_router(router, include_in_schema=False)
    answer_with_problems(app)
    app.openapi()["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return app
