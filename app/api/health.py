"""Liveness and readiness, which need no key."""

from typing import Literal

from fastapi import APIRouter, Request
from sqlalchemy.exc import SQLAlchemyError

from app.api.problems import HttpError, problems
from app.api.service import Service
from reelguard.errors import DiskFullError
from reelguard.values import Value

router = APIRouter(tags=["health"])


class Health(Value):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz", responses=problems(503))
def ready(request: Request) -> Health:
    """Whether a job could be taken and finished now."""
    service: Service = request.app.state.service
    try:
        service.database.ping()
        service.storage.require_room(0)
    except SQLAlchemyError:
        raise HttpError(503, "database_unavailable", "The database can't be read.") from None
    except DiskFullError:
        raise HttpError(503, "disk_full", "The disk is full.") from None
    if not service.workers_ready():
        raise HttpError(503, "no_workers", "No worker has loaded its models yet.")
    return Health()
