"""From a request's body to a queued job. The video streams to storage and is written once."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError
from pydantic_core import from_json

from app.api.access import Caller
from app.api.forms import MOST_FIELD_BYTES, open_form
from app.api.problems import HttpError
from reelguard.errors import InvalidError, describe
from reelguard.job import Job, JobOptions, new_job_id

BATCH_BYTES = 2**20


async def accept_upload(request: Request, caller: Caller) -> Job:
    settings, storage = caller.service.settings, caller.service.storage
    # Whatever can be refused is refused before the body is asked for.
    query = request.query_params.multi_items()
    await run_in_threadpool(caller.policies.chosen, _options(query).policy)
    content_type = request.headers.get("content-type", "")
    declared = int(request.headers.get("content-length", 0))
    wrapping = MOST_FIELD_BYTES if "multipart" in content_type.lower() else 0
    settings.require_size(declared - wrapping)
    storage.require_room(declared)

    with storage.receive(caller.tenant, new_job_id()) as upload:
        form = open_form(content_type, upload.write)
        async for batch in _batches(request, settings.upload_idle_seconds):
            await run_in_threadpool(form.feed, batch)
        options = _options([*query, *form.fields()], form.filename)
        policy = await run_in_threadpool(caller.policies.chosen, options.policy)
        receipt = await run_in_threadpool(upload.finish)
        if not receipt.size:
            raise InvalidError("empty_file", "The file is empty.")
        job = await run_in_threadpool(caller.jobs.create, receipt, options, policy)
    caller.service.wake_workers()
    return job


def upload_schema() -> dict[str, Any]:
    """For the OpenAPI document: FastAPI can't see a body that the route reads itself."""
    options = JobOptions.model_json_schema()["properties"]
    about = options["metadata"]["description"]
    options["metadata"] = {"type": "string", "description": about, "examples": ['{"room": "B12"}']}
    video = {"type": "string", "format": "binary"}
    form = {"type": "object", "required": ["file"], "properties": {"file": video, **options}}
    content = {
        "application/octet-stream": {"schema": video},
        "multipart/form-data": {"schema": form},
    }
    return {
        "parameters": [{"name": n, "in": "query", "schema": s} for n, s in options.items()],
        "requestBody": {"required": True, "content": content},
    }


def _options(given: Iterable[tuple[str, str]], filename: str | None = None) -> JobOptions:
    values: dict[str, Any] = {}
    # A browser's form sends the fields that were left blank too.
    for name, value in ((name, value) for name, value in given if value):
        if values.setdefault(name, value) != value:
            raise InvalidError("invalid_request", f"{name}: given twice, with different values")
    if "webhook_url" in values:
        message = "This version sends no webhooks: poll the job, or use Prefer: wait."
        raise InvalidError("unsupported", message)
    try:
        if "metadata" in values:
            values["metadata"] = from_json(values["metadata"], allow_inf_nan=False)
        return JobOptions.model_validate({"filename": filename} | values)
    except ValidationError as error:
        raise InvalidError("invalid_request", describe(error.errors())) from None
    except ValueError as error:
        raise InvalidError("invalid_request", f"metadata: not valid JSON ({error})") from None


async def _batches(request: Request, idle_seconds: float) -> AsyncIterator[bytes]:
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
