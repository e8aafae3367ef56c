"""Sends the client's requests, and retries those that fail for a temporary reason."""

import random
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import httpx

from reelguard.errors import InvalidError, ReelguardError

MAX_PAUSE = 30
_RETRYABLE_STATUSES = (408, 429, 502, 503, 504)


class ApiError(ReelguardError):
    """`status` is None if the service couldn't be reached."""

    def __init__(self, status: int | None, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status

    @property
    def retryable(self) -> bool:
        return self.status in (None, *_RETRYABLE_STATUSES) or self.code == "request_in_flight"


class Sender:
    def __init__(self, url: str, key: str, patience: float) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InvalidError("invalid_request", f"The service's URL starts with http: {url!r}")
        if not (key := key.strip()) or not (key.isascii() and key.isprintable()):
            raise InvalidError("invalid_request", "The key is empty, or is not one line of ASCII.")
        self._patience = patience
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(120, connect=10),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )

    def send(
        self,
        method: str,
        path: str,
        arguments: Callable[[], dict[str, Any]] = dict,
        retry: bool = True,
    ) -> Any:
        """`arguments` is called for each try, since a streamed body can be read only once."""
        deadline = None
        for tries in count():
            retry_after = ""
            try:
                answer = self.http.request(method, path, **arguments())
                if answer.is_success:
                    is_text = answer.headers.get("content-type", "").startswith("text/vtt")
                    return answer.text if is_text else answer.json()
                error, retry_after = _error_in(answer), answer.headers.get("retry-after", "")
            except httpx.TransportError as cause:
                message = f"{self.http.base_url} can't be reached: {cause}"
                error = ApiError(None, "unreachable", message)
            pause = min(0.25 * 2 ** min(tries, 10), MAX_PAUSE) * random.uniform(0.7, 1)
            pause = max(pause, int(retry_after) if retry_after.isdigit() else 0)
            deadline = deadline or time.monotonic() + self._patience
            if not (retry and error.retryable) or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        raise error


def _error_in(answer: httpx.Response) -> ApiError:
    if answer.headers.get("content-type") == "application/problem+json":
        return ApiError(answer.status_code, answer.json()["code"], answer.json()["detail"])
    # From a proxy, or from something that isn't Reelguard.
    url, status = answer.url.copy_with(query=None), answer.status_code
    return ApiError(status, "unexpected_answer", f"{url} answered {status} {answer.reason_phrase}.")
