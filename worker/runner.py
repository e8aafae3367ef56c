"""Runs one job, whatever started the worker."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from reelguard.errors import DiskFullError, ReelguardError, UnreadableError
from reelguard.evidence import Evidence
from reelguard.job import Failure, Job
from reelguard.judging import judge
from reelguard.ledger.queue import Claim, LeaseLostError, Queue
from reelguard.retention import tidy
from reelguard.settings import Settings
from reelguard.storage import Storage
from worker.detectors.detector import Detector
from worker.examine import examine
from worker.media.video import Video
from worker.watchdog import Watchdog


@dataclass(frozen=True)
class Runner:
    name: str
    settings: Settings
    queue: Queue
    storage: Storage
    detectors: Sequence[Detector]

    def run_next(self) -> bool:
        """Run the job that is due next. False if there is none."""
        claim = self.queue.claim(self.name, [detector.model for detector in self.detectors])
        if claim:
            self.run_job(claim)
        return claim is not None

    def run_job(self, claim: Claim) -> None:
        log = structlog.get_logger(job=claim.job_id, worker=self.name)
        log.info("job started")
        try:
            with Watchdog(self.queue, claim, self.settings) as watchdog:
                job = self._conclude(claim, watchdog)
        except LeaseLostError:
            log.info("job withdrawn")
        except Exception as error:
            log.exception("job raised")
            message = f"The worker met an error of its own ({type(error).__name__}): see its log."
            self.queue.release(self.name, Failure(code="internal_error", message=message))
        else:
            tidy(self.storage, claim.tenant, job)
            log.info(f"job {job.status}", result=job.error.code if job.error else job.verdict)

    def _conclude(self, claim: Claim, watchdog: Watchdog) -> Job:
        try:
            evidence = self._examine(claim, watchdog)
        except ReelguardError as error:
            return _when_there_is_room(partial(self.queue.fail, claim, error), watchdog)
        report = judge(evidence, claim.policy)
        return _when_there_is_room(partial(self.queue.finish, claim, evidence, report), watchdog)

    def _examine(self, claim: Claim, watchdog: Watchdog) -> Evidence:
        try:
            file = self.storage.open(claim.tenant, claim.job_id)
        except FileNotFoundError:
            raise UnreadableError("upload_missing", "The upload is no longer in storage.") from None
        with file, Video(file, self.settings, watchdog.pulse) as video:
            return examine(video, self.detectors, claim.policy.scrutiny)


def _when_there_is_room(write: Callable[[], Job], watchdog: Watchdog) -> Job:
    """A full disk is not the job's fault, so its result waits."""
    while True:
        try:
            return write()
        except DiskFullError:
            time.sleep(1)
            watchdog.pulse(1)
