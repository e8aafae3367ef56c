"""Sends the outbox's events, as Standard Webhooks."""

import asyncio
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from threading import Lock

import httpx
import structlog
from standardwebhooks import Webhook

from reelguard.clock import now
from reelguard.errors import InvalidError, UnavailableError
from reelguard.outbound.requests import NETWORK_ERRORS, describe_failure, send
from reelguard.settings import Settings
from reelguard.webhooks.outbox import Outbox, PendingDelivery
from reelguard.webhooks.schemas import Attempt

# Limits on calls at once, so that one slow receiver or busy tenant can't delay the others.
MAX_IN_FLIGHT, MAX_PER_TENANT, MAX_PER_RECEIVER = 256, 64, 4
MAX_RETRY_AFTER = 86_400


class Deliverer:
    def __init__(self, outbox: Outbox, settings: Settings) -> None:
        self._outbox, self._settings = outbox, settings
        self._pool = ThreadPoolExecutor(MAX_IN_FLIGHT, "webhook")
        self._receivers, self._tenants = Counter[str](), Counter[str]()
        self._lock = Lock()

    def send_due(self) -> None:
        while delivery := self._take():
            self._pool.submit(self._deliver, delivery)

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def _take(self) -> PendingDelivery | None:
        with self._lock:
            if self._tenants.total() >= MAX_IN_FLIGHT:
                return None
            delivery = self._outbox.take(
                [name for name, count in self._receivers.items() if count >= MAX_PER_RECEIVER],
                [name for name, count in self._tenants.items() if count >= MAX_PER_TENANT],
            )
            if delivery:
                self._receivers[delivery.receiver] += 1
                self._tenants[delivery.tenant] += 1
            return delivery

    def _deliver(self, delivery: PendingDelivery) -> None:
        log = structlog.get_logger(job=delivery.job_id, delivery=delivery.id)
        try:
            attempt, wait = asyncio.run(self._attempt(delivery))
            log.info("webhook sent", status=attempt.status, error=attempt.error)
            self._outbox.record(delivery, attempt, wait)
        except Exception:
            # Its lease runs out, and it is sent again.
            log.exception("webhook raised")
        with self._lock:
            self._receivers -= Counter([delivery.receiver])
            self._tenants -= Counter([delivery.tenant])
        with suppress(UnavailableError, RuntimeError):
            self.send_due()

    async def _attempt(self, delivery: PendingDelivery) -> tuple[Attempt, timedelta]:
        at, started, limit = now(), time.monotonic(), self._settings.webhook_timeout_seconds
        signatures = (Webhook(key).sign(delivery.id, at, delivery.body) for key in delivery.secrets)
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        status, error, wait = None, None, timedelta()
        try:
            url, allowed, body = (
                httpx.URL(delivery.url),
                self._settings.allowed_hosts,
                delivery.body,
            )
            async with (
                asyncio.timeout(limit),
                send("POST", url, allowed, limit, headers, body.encode()) as response,
            ):
                status, wait = response.status_code, _retry_after(response)
        except InvalidError as refusal:
            error = refusal.message
        except NETWORK_ERRORS as failure:
            error = describe_failure(failure)
        return Attempt(at=at, status=status, error=error, seconds=time.monotonic() - started), wait


def _retry_after(response: httpx.Response) -> timedelta:
    value, seconds = response.headers.get("retry-after", ""), 0.0
    with suppress(ValueError, TypeError):
        date = None if value.isdigit() else parsedate_to_datetime(value)
        seconds = (date - now()).total_seconds() if date else float(value)
    return timedelta(seconds=min(seconds, MAX_RETRY_AFTER))
