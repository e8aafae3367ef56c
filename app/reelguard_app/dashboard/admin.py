"""The pages for failures and for the audit log."""

from fastapi import Response

from reelguard.jobs.filters import JobFilter
from reelguard.tenants.schemas import Paging
from reelguard.tenants.service import TenantService
from reelguard.webhooks.service import DeliveryFilter, Webhooks
from reelguard_app.api.access import ANY_ROLE
from reelguard_app.dashboard.views import ViewDep, parsed, signed_in_router

router = signed_in_router()


@router.get("/failures", openapi_extra=ANY_ROLE)
def failures_page(view: ViewDep) -> Response:
    paging = parsed(Paging, view.request.query_params.items())
    failed = retrying = None
    if view.may("admin"):
        webhooks = view.caller.scoped(Webhooks)
        failed = webhooks.deliveries(DeliveryFilter(status="failed", cursor=paging.cursor))
        pending = webhooks.deliveries(DeliveryFilter(status="pending"))
        retrying = [delivery for delivery in pending.items if delivery.attempts]
    jobs = view.caller.jobs.page(JobFilter(status="failed"))
    return view.render("failures.html", jobs=jobs, failed=failed, retrying=retrying)


@router.post("/deliveries/{delivery_id}/replay")
def replay(delivery_id: str, view: ViewDep) -> Response:
    view.caller.scoped(Webhooks).replay(delivery_id)
    return view.redirect("/failures", said="replayed")


@router.get("/audit")
def audit_page(view: ViewDep) -> Response:
    paging = parsed(Paging, view.request.query_params.items())
    return view.render("audit.html", page=view.caller.scoped(TenantService).audit_log(paging))
