"""What has failed, and who has done what."""

from fastapi import Response

from reelguard.jobs.filters import JobFilter
from reelguard.tenants.schemas import Paging
from reelguard.tenants.service import TenantService
from reelguard.webhooks.service import DeliveryFilter, Webhooks
from reelguard_app.api.access import ANY_ROLE
from reelguard_app.dashboard.visiting import VisitDep, parsed, signed_in_router

router = signed_in_router()


@router.get("/failures", openapi_extra=ANY_ROLE)
def failures_page(visit: VisitDep) -> Response:
    paging = parsed(Paging, visit.request.query_params.items())
    failed = retrying = None
    if visit.may("admin"):
        webhooks = visit.caller.ledger(Webhooks)
        failed = webhooks.deliveries(DeliveryFilter(status="failed", cursor=paging.cursor))
        retrying = [
            x for x in webhooks.deliveries(DeliveryFilter(status="pending")).items if x.attempts
        ]
    jobs = visit.caller.jobs.page(JobFilter(status="failed"))
    return visit.page("failures.html", jobs=jobs, failed=failed, retrying=retrying)


@router.post("/deliveries/{delivery_id}/replay")
def replay(delivery_id: str, visit: VisitDep) -> Response:
    visit.caller.ledger(Webhooks).replay(delivery_id)
    return visit.go("/failures", said="replayed")


@router.get("/audit")
def audit_page(visit: VisitDep) -> Response:
    paging = parsed(Paging, visit.request.query_params.items())
    return visit.page("audit.html", page=visit.caller.ledger(TenantService).audit_log(paging))
