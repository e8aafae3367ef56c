"""Fetches a job's video from its URL."""

import asyncio
from collections.abc import Callable

import httpx

from reelguard.errors import TransientError, UnreadableError
from reelguard.outbound.requests import NETWORK_ERRORS, describe_failure, send
from reelguard.outbound.urls import redact_url
from reelguard.settings import Settings

MAX_REDIRECTS = 5


def fetch(url: str, write: Callable[[bytes], None], settings: Settings) -> None:
    name = redact_url(url)
    try:
        asyncio.run(asyncio.wait_for(_fetch(url, write, settings), settings.fetch_seconds))
    except TimeoutError:
        message = f"{name} took over {settings.fetch_seconds:g} s (REELGUARD_FETCH_SECONDS)."
        raise UnreadableError("source_too_slow", message) from None
    except NETWORK_ERRORS as error:
        message = f"{name} can't be fetched: {describe_failure(error)}."
        raise TransientError("source_unavailable", message) from None


async def _fetch(first: str, write: Callable[[bytes], None], settings: Settings) -> None:
    url, headers = httpx.URL(first), {"Accept-Encoding": "identity"}
    for _ in range(MAX_REDIRECTS + 1):
        idle = settings.stall_seconds / 2
        async with send("GET", url, settings.allowed_hosts, idle, headers) as response:
            status = response.status_code
            if response.has_redirect_location:
                url = url.join(response.headers["location"])
                write(b"")
                continue
            message = f"{redact_url(first)} answered {status}."
            if status in (408, 429) or status >= 500:
                raise TransientError("source_unavailable", message)
            if status != 200:
                advice = "If the link has expired, retry the job with a new one."
                raise UnreadableError("source_refused", f"{message} {advice}")
            settings.require_size(int(response.headers.get("content-length", 0)))
            async for chunk in response.aiter_raw():
                write(chunk)
            return
    message = f"{redact_url(first)} redirects more than {MAX_REDIRECTS} times."
    raise UnreadableError("source_refused", message)
