"""Liveness, readiness and metrics, which need no key and name no tenant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from reelguard.errors import DiskFullError
from reelguard.jobs.stats import Stats, read_stats
from reelguard.queue.presence import Presence
from reelguard.values import Value
from reelguard_app.api.problems import HttpError, problems
from reelguard_app.api.service import Service

router = APIRouter(tags=["health"])


class Health(Value):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz", responses=problems(422, 503))
def ready(request: Request, workers: bool = True) -> Health:
    """Whether a job could be accepted and run now. `workers=false` checks only accepting."""
    service: Service = request.app.state.service
    service.database.ping()
    service.store.ping()
    try:
        service.store.require_room(0)
    except DiskFullError:
        raise HttpError(503, "disk_full", "The disk is full.") from None
    if workers and not Presence(service.database).count():
        raise HttpError(503, "no_workers", "No worker has loaded its models.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse, responses=problems(503))
def metrics(request: Request) -> PlainTextResponse:
    """Prometheus metrics. They come from the database, so every API process agrees."""
    database = request.app.state.service.database
    collector = _Collector(read_stats(database, None), Presence(database).count())
    return PlainTextResponse(generate_latest(collector), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collector:
    stats: Stats
    workers: int

    def collect(self) -> Iterator[Metric]:
        stats, gauge, counter = self.stats, GaugeMetricFamily, CounterMetricFamily
        depth = gauge("reelguard_queue_depth", "Jobs waiting.", labels=["priority"])
        yield _labelled(depth, {name: part.jobs for name, part in stats.queued.items()})
        age = gauge("reelguard_queue_age_seconds", "The longest wait.", labels=["priority"])
        yield _labelled(age, {name: part.oldest_seconds for name, part in stats.queued.items()})
        yield gauge("reelguard_jobs_running", "Jobs that workers have.", stats.running)
        yield gauge("reelguard_workers", "Worker processes that are ready.", self.workers)
        ended = counter("reelguard_jobs", "Runs that ended.", labels=["verdict"])
        yield _labelled(ended, stats.finished)
        yield gauge("reelguard_deliveries_pending", "Events to send.", stats.pending_deliveries)
        about = "1 while another program's transaction keeps erased rows on disk."
        yield gauge("reelguard_erasure_pending", about, stats.erasure_pending)
        attempts = counter("reelguard_deliveries", "Webhook attempts.", labels=["result"])
        yield _labelled(attempts, stats.delivery_attempts)
        stages = SummaryMetricFamily("reelguard_stage_seconds", "Time by stage.", labels=["stage"])
        for name, stage in stats.stages.items():
            stages.add_metric([name], stage.count, stage.seconds)
        yield stages


def _labelled(family: GaugeMetricFamily | CounterMetricFamily, by: Mapping[Any, float]) -> Metric:
    for label, value in by.items():
        family.add_metric([label], value)
    return family
