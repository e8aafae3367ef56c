"""Puts the dashboard together."""

from fastapi import FastAPI

from app.dashboard import admin, jobs, models, overview, policies, review, signing_in


def with_dashboard(app: FastAPI) -> FastAPI:
    for subject in (signing_in, overview, jobs, review, policies, models, admin):
        app.include_router(subject.router, include_in_schema=False)
    return app
