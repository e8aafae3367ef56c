"""Reads a request's body, within limits on its size and on the time that it takes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.types import Message

from reelguard_app.api.problems import HttpError

BATCH_BYTES = 2**20
MAX_JSON_BYTES = 2**20
# A policy holds its word lists. Only an admin can send one.
MAX_POLICY_BYTES = 16 * 2**20


def bounded(request: Request) -> Request:
    """The request, with limits on the size of its body and on the time that it takes to arrive."""
    size, whole, began = 0, False, asyncio.get_running_loop().time()
    is_policy = request.scope["route"].path.removeprefix("/v1").startswith("/policies")
    limit = MAX_POLICY_BYTES if is_policy else MAX_JSON_BYTES

    async def receive() -> Message:
        nonlocal size, whole
        if whole:
            return await request.receive()
        async with deadline(request, began):
            message = await request.receive()
        size, whole = size + len(message.get("body", b"")), not message.get("more_body")
        # FastAPI's own limit answers in plain text, where callers expect a problem document.
        if size > limit:
            raise HTTPException(413, f"The body is over the limit of {limit} bytes.")
        return message

    return Request(request.scope, receive)


@asynccontextmanager
async def deadline(request: Request, began: float) -> AsyncIterator[None]:
    """Time out a body that is not a video. `began` is on the event loop's clock."""
    seconds = request.app.state.service.settings.request_seconds
    try:
        async with asyncio.timeout_at(began + seconds):
            yield
    except TimeoutError:
        message = f"The body did not arrive within {seconds:g} s (REELGUARD_REQUEST_SECONDS)."
        # While it reads a body, FastAPI turns any other exception into a 400.
        raise HTTPException(408, message, {"Connection": "close"}) from None


async def batches(request: Request, idle_seconds: float) -> AsyncIterator[bytes]:
    """Yield the body in pieces that are worth passing to a thread, or sooner if it is slow."""
    chunks, loop = aiter(request.stream()), asyncio.get_running_loop()
    batch, sent = bytearray(), loop.time()
    while True:
        try:
            async with asyncio.timeout(idle_seconds):
                chunk = await anext(chunks, b"")
        except TimeoutError:
            message = f"Nothing arrived for {idle_seconds:g} s (REELGUARD_UPLOAD_IDLE_SECONDS)."
            raise HttpError(408, "upload_stalled", message, {"Connection": "close"}) from None
        batch += chunk
        if not chunk or len(batch) >= BATCH_BYTES or loop.time() - sent > 0.1:
            yield bytes(batch)
            batch, sent = bytearray(), loop.time()
        if not chunk:
            return
