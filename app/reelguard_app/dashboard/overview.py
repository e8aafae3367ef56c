"""The first page: uploading, the queue, and what has left it."""

from collections import Counter

from fastapi import Response

from reelguard.jobs.filters import JobFilter
from reelguard.jobs.schemas import Job
from reelguard.jobs.stats import read_history, read_stats
from reelguard.queue.presence import Presence
from reelguard_app.api.access import ANY_ROLE, open_to
from reelguard_app.api.submission import Submission
from reelguard_app.dashboard.plots import RESULTS, plot_history
from reelguard_app.dashboard.visiting import VisitDep, signed_in_router

router = signed_in_router()
# Hours in each bar, and bars.
SPANS = {"day": (1, 24), "month": (24, 30)}


@router.get("/", openapi_extra=ANY_ROLE)
def overview(visit: VisitDep, span: str = "day") -> Response:
    caller, span = visit.caller, span if span in SPANS else "day"
    database, tenant = caller.service.database, caller.key.tenant
    periods = read_history(database, tenant, *SPANS[span])
    return visit.page(
        "overview.html",
        stats=read_stats(database, tenant),
        workers=Presence(database).count(),
        to_review=sum(part.jobs for part in caller.reviews.waiting()),
        span=span,
        results=RESULTS,
        bars=list(zip(periods, plot_history(periods), strict=True)),
        totals=sum((period.jobs for period in periods), Counter[str]()),
        video_seconds=sum(period.seconds for period in periods),
        jobs=caller.jobs.page(JobFilter(limit=8)).items,
        policies=[policy.name for policy in caller.policies.all()],
    )


@router.post("/upload", status_code=202, openapi_extra=open_to("submit"))
async def upload(visit: VisitDep) -> Job:
    return await Submission(visit.request, visit.caller).accept(None)
