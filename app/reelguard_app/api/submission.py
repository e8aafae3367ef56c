"""Turns a request into a queued job. An upload streams to storage and is written once."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from reelguard.clock import new_id
from reelguard.errors import InvalidError, ReelguardError, TooLargeError, UnavailableError
from reelguard.jobs.idempotency import Earlier, Reservation
from reelguard.jobs.schemas import Job, JobOptions
from reelguard.outbound.guard import refuse_early
from reelguard.policy import Policy
from reelguard.storage.uploads import StoredUpload, Upload, upload_key
from reelguard_app.api.access import Caller
from reelguard_app.api.body import MAX_JSON_BYTES, batches, deadline
from reelguard_app.api.forms import MAX_FIELD_BYTES, is_multipart, open_form
from reelguard_app.api.options import read_options, read_url_job

Received = tuple[StoredUpload | str, JobOptions]


class Submission:
    def __init__(self, request: Request, caller: Caller) -> None:
        self._request, self._caller, self._service = request, caller, caller.service
        self._query = request.query_params.multi_items()
        self._type = request.headers.get("content-type", "")
        self._body = batches(request, self._service.settings.upload_idle_seconds)
        self._began = asyncio.get_running_loop().time()
        self._job_id = new_id()
        self._key = upload_key(caller.key.tenant, self._job_id)
        self._policy: Policy | None = None
        self.earlier: Earlier | None = None

    async def accept(self, idempotency_key: str | None) -> Job:
        async with self._reserved(idempotency_key) as reservation:
            async with deadline(self._request, self._began):
                first = await anext(self._body) if "json" in self._type.lower() else b""
            # A video that is labelled as JSON is still a video.
            by_url = first.lstrip().startswith(b"{")
            source, options = await (self._url(first) if by_url else self._upload(first))
            return await run_in_threadpool(self._create, source, options, reservation)

    async def _url(self, body: bytes) -> Received:
        async with deadline(self._request, self._began):
            while len(body) <= MAX_JSON_BYTES and (batch := await anext(self._body, None)):
                body += batch
        if len(body) > MAX_JSON_BYTES:
            raise TooLargeError("too_large", f"The body is over {MAX_JSON_BYTES} bytes.")
        options = read_url_job(self._query, body)
        refuse_early(options.url, self._service.settings.allowed_hosts)
        await run_in_threadpool(self._admit, options)
        return options.url, options

    async def _upload(self, first: bytes) -> Received:
        # When connections run short, HttpServer drops an upload last.
        self._request.state.uploading = True
        # Whatever can be refused is refused before the body is asked for.
        settings, store = self._service.settings, self._service.store
        options, multipart = read_options(self._query), is_multipart(self._type)
        declared = int(self._request.headers.get("content-length", 0))
        settings.require_size(declared - MAX_FIELD_BYTES * multipart)
        store.require_room(0 if self.earlier else declared)
        if not multipart:
            await run_in_threadpool(self._admit, options)

        key = None if self.earlier else self._key
        upload = await run_in_threadpool(Upload, store, key, settings)
        try:
            form = open_form(self._type, upload.write)
            if first:
                await run_in_threadpool(form.feed, first)
            async for batch in self._body:
                await run_in_threadpool(form.feed, batch)
            if multipart:
                options = read_options([*self._query, *form.fields()], form.filename)
                await run_in_threadpool(self._admit, options)
            return await run_in_threadpool(upload.finish), options
        finally:
            await asyncio.shield(run_in_threadpool(upload.close))

    def _admit(self, options: JobOptions) -> None:
        caller, admission = self._caller, self._service.admission
        if self.earlier:
            admission.count_request(caller.key.id, "other")
            return
        refuse_early(options.webhook_url, self._service.settings.allowed_hosts)
        self._policy = caller.policies.chosen(options.policy)
        admission.admit_job(caller.jobs, caller.key.id, options.priority == "low")

    def _create(
        self, source: StoredUpload | str, options: JobOptions, reservation: Reservation | None
    ) -> Job:
        # A request that was first sent before titles existed must keep its fingerprint.
        untitled = {name for name in ("title", "description") if getattr(options, name) is None}
        given = options.model_dump(mode="json", exclude=untitled)
        content = json.dumps([str(source), given], sort_keys=True)
        fingerprint, jobs = hashlib.sha256(content.encode()).hexdigest(), self._caller.jobs
        if self.earlier and self.earlier.fingerprint == fingerprint:
            return jobs.get(self.earlier.job_id)
        if self._policy is None:
            message = "This Idempotency-Key was used for another request."
            raise InvalidError("idempotency_key_reused", message)

        def fulfil(session: Session) -> None:
            if reservation:
                reservation.fulfil(session, fingerprint)

        try:
            job = jobs.create(self._job_id, source, options, self._policy, fulfil)
        except ReelguardError as error:
            # A connection that broke may have committed first, and that job needs its upload.
            if not isinstance(error, UnavailableError):
                self._service.store.delete(self._key)
            raise
        self._service.wake_workers()
        return job

    @asynccontextmanager
    async def _reserved(self, key: str | None) -> AsyncIterator[Reservation | None]:
        if not key:
            yield None
            return
        lease = timedelta(seconds=self._service.settings.lease_seconds)
        database, tenant = self._service.database, self._caller.key.tenant
        reservation = Reservation(database, tenant, key, self._job_id, lease)
        self.earlier = await run_in_threadpool(reservation.take)
        renewing = asyncio.create_task(_keep_renewed(reservation))
        try:
            yield reservation
        except Exception:
            with suppress(ReelguardError):
                await run_in_threadpool(reservation.give_up)
            raise
        finally:
            renewing.cancel()


async def _keep_renewed(reservation: Reservation) -> None:
    while True:
        await asyncio.sleep(reservation.lease.total_seconds() / 4)
        with suppress(ReelguardError):
            await run_in_threadpool(reservation.renew)
