"""A request's body as it arrives."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import Request

from app.api.problems import HttpError

BATCH_BYTES = 2**20


async def batches(request: Request, idle_seconds: float) -> AsyncIterator[bytes]:
    """Pieces large enough to be worth a trip to a thread, unless they are slow to come."""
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
