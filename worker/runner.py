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
from reelguard.judging import judge, shortfall
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.queue import Claim, LeaseLostError, Queue
from reelguard.ledger.twins import earlier_evidence
from reelguard.outbound.fetching import fetch
from reelguard.retention import tidy
from reelguard.storage.uploads import Upload, upload_key
from worker.detectors.detector import Detector
from worker.examine import examine
from worker.media.video import Video
from worker.watchdog import Watchdog

# The service's own outages, for which no job is to blame.
OUTAGES = (DiskFullError, UnavailableError)
AFTER_OUTAGE_SECONDS, AFTER_REFUSAL_SECONDS = 5, 10

Result = TypeVar("Result")


def run_job(claim: Claim, detectors: Sequence[Detector], installation: Installation) -> None:
    queue = Queue(installation.database, installation.settings)
    log = structlog.get_logger(job=claim.job_id, tenant=claim.tenant, worker=claim.owner)
    log.info("job started")
    try:
        with Watchdog(queue, claim, installation.settings) as watchdog:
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
        self._stages = {"queue": claim.waited}

    def conclude(self) -> Job:
        claim = self._claim
        try:
            sha256 = self._fetch(claim.url) if claim.url else str(claim.sha256)
            evidence = self._earlier_evidence(sha256) or self._examine()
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

    def _earlier_evidence(self, sha256: str) -> Evidence | None:
        models = {detector.model for detector in self._detectors}
        for evidence in earlier_evidence(self._database, self._claim.tenant, sha256):
            same_models = {findings.model for findings in evidence.findings} == models
            if same_models and not shortfall(evidence, self._claim.policy):
                return evidence
        return None

    def _examine(self) -> Evidence:
        pulse = self._watchdog.pulse
        with self._timing("examine"), ExitStack() as stack:
            try:
                file = stack.enter_context(self._store.open(self._key, partial(pulse, 0)))
            except FileNotFoundError:
                raise UnreadableError("upload_missing", "The upload is not in storage.") from None
            video = stack.enter_context(Video(file, self._settings, pulse))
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
