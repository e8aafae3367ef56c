"""Verifies and parses a webhook, for its receiver."""

from collections.abc import Mapping
from datetime import datetime

from standardwebhooks import Webhook, WebhookVerificationError

from reelguard.errors import InvalidError
from reelguard.jobs.schemas import Job
from reelguard.values import Value


class Event(Value):
    type: str
    timestamp: datetime
    job: Job | None
    """None for `webhook.test`."""


def verify_webhook(secret: str, body: bytes, headers: Mapping[str, str]) -> Event:
    """Raises InvalidError unless the service signed exactly these bytes in the last 5 minutes."""
    webhook = Webhook(secret)
    try:
        event = webhook.verify(body, dict(headers))
    # A malformed signature header raises ValueError.
    except (WebhookVerificationError, ValueError) as error:
        raise InvalidError("invalid_signature", f"The webhook is not genuine: {error}") from None
    return Event.model_validate(event | {"job": event["data"] or None}, extra="ignore")
