"""Webhook endpoints and deliveries, as callers see them."""

from datetime import datetime
from typing import Literal, get_args

from reelguard.values import Rounded, Value

JobEvent = Literal[
    "job.done", "job.failed", "job.reviewed", "job.outcome_changed", "job.hold_changed"
]
JOB_EVENTS: tuple[JobEvent, ...] = get_args(JobEvent)
DeliveryStatus = Literal["pending", "delivered", "failed"]


class Endpoint(Value):
    id: str
    url: str
    """The URL without its query."""
    events: tuple[JobEvent, ...]
    enabled: bool
    """An endpoint that answers 410 is disabled."""
    created_at: datetime


class Secret(Value):
    secret: str


class NewEndpoint(Endpoint, Secret):
    """The only answer that shows the secret."""


class Attempt(Value):
    at: datetime
    status: int | None
    error: str | None
    seconds: Rounded


class Delivery(Value):
    id: str
    """The `webhook-id` header, the same on each attempt."""
    type: str
    job_id: str | None
    webhook_id: str | None
    """Null for a job's own `webhook_url`."""
    url: str
    status: DeliveryStatus
    next_attempt_at: datetime | None
    attempts: tuple[Attempt, ...]
    """The last 20 attempts."""
