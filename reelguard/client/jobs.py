"""The client: sends videos, and reads their jobs and reports."""

import json
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypedDict, Unpack
from urllib.parse import quote

from pydantic import JsonValue

from reelguard.client.events import verify_webhook
from reelguard.client.sending import Sender
from reelguard.decision import Decision
from reelguard.errors import ReelguardError
from reelguard.jobs.schemas import Job, Priority
from reelguard.report import Report

BLOCK_BYTES = 2**20
Source = str | os.PathLike[str]


class Options(TypedDict, total=False):
    policy: str
    external_id: str | None
    collection: str | None
    priority: Priority
    filename: str | None
    title: str | None
    description: str | None
    webhook_url: str | None
    metadata: dict[str, JsonValue]


@dataclass(frozen=True)
class Progress:
    stage: Literal["uploading", "queued", "running", "done", "failed", "cancelled"]
    done: float
    """The share of this stage that is done, from 0 to 1."""


OnProgress = Callable[[Progress], object]


class JobFailedError(ReelguardError):
    """The job ended with no verdict, so its video must be held."""

    def __init__(self, job: Job) -> None:
        code, message = (job.error.code, job.error.message) if job.error else (job.status, "")
        super().__init__(code, message or f"The job was {job.status}.")
        self.job = job


class Client:
    """May be shared between threads. Fields that a newer service adds are ignored."""

    verify_webhook = staticmethod(verify_webhook)

    def __init__(self, url: str, key: str, patience: float = 120) -> None:
        """`patience` is how many seconds a request is retried for, if it can't be served yet."""
        self._sender = Sender(url, key, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._sender.http.close()

    def moderate(
        self,
        source: Source,
        *,
        on_progress: OnProgress | None = None,
        timeout: float = math.inf,
        idempotency_key: str | None = None,
        **options: Unpack[Options],
    ) -> Report:
        """Send a file or a URL, and wait for its report. Raises JobFailedError if there is none."""
        job = self.submit(
            source, on_progress=on_progress, idempotency_key=idempotency_key, **options
        )
        job = self.wait(job.id, on_progress=on_progress, timeout=timeout)
        if job.status != "done":
            raise JobFailedError(job)
        return self.report(job.id)

    def submit(
        self,
        source: Source,
        *,
        on_progress: OnProgress | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[Options],
    ) -> Job:
        """Sends a file or a URL. It makes one job, even if the request has to be retried."""
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        given = {name: value for name, value in options.items() if value is not None}
        if is_url(source):
            return self._job("POST", "", json={"url": source} | given, headers=headers)

        path = Path(source)
        given = {"filename": os.fsencode(path.name).decode(errors="replace")} | given
        if "metadata" in given:
            given["metadata"] = json.dumps(given["metadata"], ensure_ascii=False)
        kind, head, tail = "application/octet-stream", b"", b""
        # These are personal data, which a proxy would log, and can be too long for a URL.
        if given.keys() & {"title", "description"}:
            kind, head, tail = _multipart(given)
            given = {}
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            headers |= {"Content-Length": str(len(head) + size + len(tail)), "Content-Type": kind}

            def request() -> dict[str, Any]:
                content = chain([head], _blocks(file, size, on_progress), [tail])
                return {"content": content, "params": given, "headers": headers}

            return Job.model_validate(self._sender.send("POST", "v1/jobs", request), extra="ignore")

    def wait(
        self, job_id: str, *, on_progress: OnProgress | None = None, timeout: float = math.inf
    ) -> Job:
        """Waits for the job to end. After `timeout` seconds, raises TimeoutError."""
        deadline = time.monotonic() + timeout
        while True:
            asked = time.monotonic()
            seconds = max(0, min(0.5 if on_progress else 25, deadline - asked))
            job = self._job("GET", _path(job_id), headers={"Prefer": f"wait={seconds:.2f}"})
            if on_progress:
                on_progress(Progress(job.status, job.progress))
            if job.ended:
                return job
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The job {job_id} is still {job.status}.")
            # A service may be set not to hold its answers.
            time.sleep(max(0, asked + min(seconds, 0.5) - time.monotonic()))

    def job(self, job_id: str) -> Job:
        return self._job("GET", _path(job_id))

    def report(self, job_id: str) -> Report:
        body = self._sender.send("GET", f"v1/jobs{_path(job_id)}/result")
        return Report.model_validate(body, extra="ignore")

    def transcript(self, job_id: str) -> str:
        """WebVTT."""
        return str(self._sender.send("GET", f"v1/jobs{_path(job_id)}/transcript"))

    def jobs(self, **filters: str) -> Iterator[Job]:
        """Newest first, with the filters of `GET /v1/jobs`."""
        query = {"limit": "500"} | filters
        while True:
            page = self._sender.send("GET", "v1/jobs", lambda: {"params": query})
            yield from (Job.model_validate(item, extra="ignore") for item in page["items"])
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def retry(self, job_id: str, url: str | None = None) -> Job:
        return self._job("POST", f"{_path(job_id)}/retry", retry=False, json={"url": url})

    def reopen(self, job_id: str, note: str = "") -> Job:
        """Queue a finished job for a person, on a complaint or an appeal."""
        return self._job("POST", f"{_path(job_id)}/reopen", json={"note": note})

    def review(
        self,
        job_id: str,
        decision: Decision,
        note: str = "",
        *,
        reason: str = "",
        label: str | None = None,
        context: bool = False,
        revision: int | None = None,
    ) -> Job:
        """`note` is for reviewers only, and `reason` goes to the platform."""
        body: dict[str, Any] = {
            "decision": decision,
            "note": note,
            "reason": reason,
            "label": label,
        }
        body |= {"context": context, "revision": revision}
        return self._job("POST", f"{_path(job_id)}/review", retry=False, json=body)

    def _job(self, method: str, path: str, retry: bool = True, **request: Any) -> Job:
        body = self._sender.send(method, f"v1/jobs{path}", lambda: request, retry)
        return Job.model_validate(body, extra="ignore")


def is_url(source: Source) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def _path(job_id: str) -> str:
    return f"/{quote(job_id, safe='')}"


def _multipart(fields: dict[str, object]) -> tuple[str, bytes, bytes]:
    """A form's content type, and the bytes that go before and after its file."""
    boundary = uuid.uuid4().hex
    part = f'--{boundary}\r\nContent-Disposition: form-data; name="{{}}"\r\n\r\n'.format
    head = "".join(f"{part(name)}{value}\r\n" for name, value in fields.items()) + part("file")
    tail = f"\r\n--{boundary}--\r\n"
    return f"multipart/form-data; boundary={boundary}", head.encode(), tail.encode()


def _blocks(file: BinaryIO, size: int, on_progress: OnProgress | None) -> Iterator[bytes]:
    sent = file.seek(0)
    while sent < size:
        if not (block := file.read(min(BLOCK_BYTES, size - sent))):
            raise OSError(f"{file.name} got shorter while it was being sent.")
        yield block
        sent += len(block)
        if on_progress:
            on_progress(Progress("uploading", sent / size))
