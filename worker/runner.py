"""Runs one job, whatever started the worker."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TypeVar

import structlog

from reelguard.errors import (
    DiskFullError,
    ReelguardError,
    TransientError,
    UnavailableError,
    UnreadableError,
)
from reelguard.evidence import Evidence
from reelguard.installation import Installation
from reelguard.job import Failure, Job
from reelguard.judging import judge
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.queue import Claim, LeaseLostError, Queue
from reelguard.ledger.twins import earlier_evidence
from reelguard.outbound.fetching import fetch
from reelguard.retention import tidy
from reelguard.storage.uploads import Upload, upload_key
from worker.detectors.detector import Detector
from worker.detectors.shelf import Shelf
from worker.examine import examine
from worker.media.video import Video
from worker.watchdog import Watchdog

# The service's own outages, for which no job is to blame.
OUTAGES = (DiskFullError, UnavailableError)
AFTER_OUTAGE_SECONDS, AFTER_REFUSAL_SECONDS = 5, 10

Result = TypeVar("Result")


def run_job(claim: Claim, shelf: Shelf, installation: Installation) -> None:
    queue = Queue(installation.database, installation.settings)
    log = structlog.get_logger(job=claim.job_id, tenant=claim.tenant, worker=claim.owner)
    log.info("job started")
    stall = installation.settings.stall_seconds
    hung = Failure(
        code="worker_hung",
        message=f"The worker made no progress on the file for {stall:g} seconds.",
    )
    beat, on_hang = partial(queue.heartbeat, claim), partial(queue.release, claim.owner, hung)
    try:
        with Watchdog(claim.job_id, stall, beat, on_hang) as watchdog:
            detectors = shelf.take(claim.catalogue, partial(watchdog.pulse, 0))
            job = _Run(claim, detectors, installation, queue, watchdog).conclude()
    except LeaseLostError:
        log.info("job withdrawn")
    except OUTAGES as error:
        log.warning("job put back", cause=str(error))
        queue.release(claim.owner, None, AFTER_OUTAGE_SECONDS)
    except TransientError as error:
        log.warning("job's source failed", cause=error.message)
        failure = Failure(code=error.code, message=error.message)
        queue.release(claim.owner, failure, AFTER_REFUSAL_SECONDS)
    except Exception as error:
        log.exception("job raised")
        message = f"The worker met an error of its own ({type(error).__name__}): see its log."
        queue.release(claim.owner, Failure(code="internal_error", message=message))
    else:
        log.info(f"job {job.status}", result=job.error.code if job.error else job.verdict)
        tidy(installation, claim.tenant, job)


@contextmanager
def open_upload(installation: Installation, key: str, watchdog: Watchdog) -> Iterator[Video]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(installation.store.open(key, partial(watchdog.pulse, 0)))
        except FileNotFoundError:
            raise UnreadableError("upload_missing", "The upload is not in storage.") from None
        yield stack.enter_context(Video(file, installation.settings, watchdog.pulse))


class _Run:
    def __init__(
        self,
        claim: Claim,
        detectors: Sequence[Detector],
        installation: Installation,
        queue: Queue,
        watchdog: Watchdog,
    ) -> None:
        self._claim, self._detectors, self._queue, self._watchdog = (
            claim,
            detectors,
            queue,
            watchdog,
        )
        self._settings, self._store = installation.settings, installation.store
        self._database, self._key = installation.database, upload_key(claim.tenant, claim.job_id)
        self._installation = installation
        self._stages = {"queue": claim.waited}

    def conclude(self) -> Job:
        claim = self._claim
        try:
            sha256 = self._fetch(claim.url) if claim.url else str(claim.sha256)
            evidence = self._earlier(sha256) or self._examine()
        except (*OUTAGES, TransientError):
            raise
        except ReelguardError as error:
            return self._patiently(partial(self._queue.fail, claim, error))
        with self._timing("judge"):
            report = judge(evidence, claim.policy)
        return self._patiently(partial(self._queue.finish, claim, evidence, report, self._stages))

    def _fetch(self, url: str) -> str:
        with (
            self._timing("fetch"),
            closing(Upload(self._store, self._key, self._settings)) as upload,
        ):

            def write(data: bytes) -> None:
                self._watchdog.pulse(0)
                upload.write(data)

            fetch(url, write, self._settings)
            # By now the job may be another worker's, whose upload this must not replace.
            self._patiently(partial(self._queue.heartbeat, self._claim, 0))
            receipt = upload.finish()
        try:
            self._patiently(partial(self._queue.fetched, self._claim, receipt))
        except LeaseLostError:
            if not Jobs(self._database, self._claim.tenant).find(self._claim.job_id):
                self._store.delete(self._key)
            raise
        return receipt.sha256

    def _earlier(self, sha256: str) -> Evidence | None:
        claim = self._claim
        return earlier_evidence(self._database, claim.tenant, sha256, claim.catalogue, claim.policy)

    def _examine(self) -> Evidence:
        opened = open_upload(self._installation, self._key, self._watchdog)
        with self._timing("examine"), opened as video:
            return examine(video, self._detectors, self._claim.policy.scrutiny)

    def _patiently(self, write: Callable[[], Result]) -> Result:
        """Work that is done waits for the database, and is not done again."""
        while True:
            with suppress(*OUTAGES):
                return write()
            time.sleep(1)
            self._watchdog.pulse(0)

    @contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._stages[stage] = time.monotonic() - started
