"""The overview page: the upload form, the queue's figures and the latest jobs."""

from collections import Counter

from fastapi import Response

from reelguard.jobs.filters import JobFilter
from reelguard.jobs.schemas import Job
from reelguard.jobs.stats import read_history, read_stats
from reelguard.queue.presence import Presence
from reelguard_app.api.access import ANY_ROLE, open_to
from reelguard_app.api.submission import Submission
from reelguard_app.dashboard.plots import RESULTS, plot_history
from reelguard_app.dashboard.views import ViewDep, signed_in_router

router = signed_in_router()
# The hours in each bar of the chart, and the number of bars.
SPANS = {"day": (1, 24), "month": (24, 30)}


@router.get("/", openapi_extra=ANY_ROLE)
def overview(view: ViewDep, span: str = "day") -> Response:
    caller, span = view.caller, span if span in SPANS else "day"
    database, tenant = caller.service.database, caller.key.tenant
    periods = read_history(database, tenant, *SPANS[span])
    return view.render(
        "overview.html",
        stats=read_stats(database, tenant),
        workers=Presence(database).count(),
        to_review=sum(part.jobs for part in caller.reviews.waiting()),
        span=span,
        results=RESULTS,
        bars=list(zip(periods, plot_history(periods), strict=True)),
        busiest=max(period.jobs.total() for period in periods),
        totals=sum((period.jobs for period in periods), Counter[str]()),
        video_seconds=sum(period.seconds for period in periods),
        jobs=caller.jobs.page(JobFilter(limit=8)).items,
        policies=[policy.name for policy in caller.policies.all()],
    )


@router.post("/upload", status_code=202, openapi_extra=open_to("submit"))
async def upload(view: ViewDep) -> Job:
    return await Submission(view.request, view.caller).accept(None)
