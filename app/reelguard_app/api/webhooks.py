"""The webhook and delivery routes."""

from typing import Annotated

from fastapi import Query
from pydantic import ConfigDict, Field

from reelguard.outbound.guard import refuse_early
from reelguard.outbound.urls import Url
from reelguard.tenants.schemas import Page
from reelguard.values import Value
from reelguard.webhooks.schemas import JOB_EVENTS, Delivery, Endpoint, JobEvent, NewEndpoint, Secret
from reelguard.webhooks.service import DeliveryFilter, Webhooks
from reelguard_app.api.access import CallerDep, guarded_router
from reelguard_app.api.problems import problems

router = guarded_router("webhooks")
deliveries = guarded_router("deliveries")


class WebhookRequest(Value):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"url": "https://platform.example/hooks"}]}
    )

    url: Url
    events: tuple[JobEvent, ...] = Field(JOB_EVENTS, min_length=1, max_length=len(JOB_EVENTS))


class Endpoints(Value):
    items: list[Endpoint]


@router.post("", status_code=201, responses=problems(409, 413, 415))
def create_webhook(body: WebhookRequest, caller: CallerDep) -> NewEndpoint:
    refuse_early(body.url, caller.service.settings.allowed_hosts)
    return caller.scoped(Webhooks).add(body.url, body.events)


@router.get("")
def list_webhooks(caller: CallerDep) -> Endpoints:
    return Endpoints(items=caller.scoped(Webhooks).all())


@router.get("/secret")
def get_tenant_secret(caller: CallerDep) -> Secret:
    """The secret that signs events sent to a job's own `webhook_url`."""
    return Secret(secret=caller.scoped(Webhooks).tenant_secret(rotate=False))


@router.post("/secret/rotate")
def rotate_tenant_secret(caller: CallerDep) -> Secret:
    return Secret(secret=caller.scoped(Webhooks).tenant_secret(rotate=True))


@router.get("/{webhook_id}")
def get_webhook(webhook_id: str, caller: CallerDep) -> Endpoint:
    return caller.scoped(Webhooks).get(webhook_id)


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: str, caller: CallerDep) -> None:
    caller.scoped(Webhooks).delete(webhook_id)


@router.post("/{webhook_id}/rotate")
def rotate_webhook_secret(webhook_id: str, caller: CallerDep) -> Secret:
    """For a day, events are signed with both the old secret and the new."""
    return Secret(secret=caller.scoped(Webhooks).rotate(webhook_id))


@router.post("/{webhook_id}/enable")
def enable_webhook(webhook_id: str, caller: CallerDep) -> Endpoint:
    return caller.scoped(Webhooks).enable(webhook_id)


@router.post("/{webhook_id}/test", status_code=202)
def send_test_event(webhook_id: str, caller: CallerDep) -> Delivery:
    return caller.scoped(Webhooks).test(webhook_id)


@deliveries.get("")
def list_deliveries(
    caller: CallerDep, filters: Annotated[DeliveryFilter, Query()]
) -> Page[Delivery]:
    return caller.scoped(Webhooks).deliveries(filters)


@deliveries.post("/{delivery_id}/replay", status_code=202)
def replay_delivery(delivery_id: str, caller: CallerDep) -> Delivery:
    """Send the event again, with the same id and body."""
    return caller.scoped(Webhooks).replay(delivery_id)
