"""Runs one leased piece of work: a job, a job's exhibits, or its trial under another bundle."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from reelguard.errors import UnreadableError
from reelguard.evidence import Evidence
from reelguard.installation import Installation
from reelguard.jobs.retention import delete_unkept_upload
from reelguard.jobs.service import Jobs
from reelguard.judging import bundle_score, judge
from reelguard.queue.attempts import attempt, logger_for, retry_outages
from reelguard.queue.results import Examination, begin_examination, finish_job, finish_task
from reelguard.queue.service import Lease, LeaseLostError, Queue
from reelguard.reviews.schemas import TrialResult
from reelguard.storage.store import copy_in
from reelguard.storage.uploads import exhibits_key, upload_key
from reelguard_worker.detectors.cache import DetectorCache
from reelguard_worker.examine import examine
from reelguard_worker.exhibits.archive import make_archive
from reelguard_worker.media.video import Video
from reelguard_worker.runner.metering import metered_video
from reelguard_worker.runner.monitor import Monitor
from reelguard_worker.runner.watchdog import Watchdog


@dataclass
class Runner:
    installation: Installation
    queue: Queue
    detectors: DetectorCache
    monitor: Monitor

    def run(self, lease: Lease) -> None:
        log = logger_for(lease)
        log.info(f"{lease.kind} started")
        work = {"job": self._job, "exhibits": self._exhibits, "trial": self._trial}[lease.kind]
        with attempt(self.queue, lease), Watchdog(self.queue, lease) as watchdog:
            result = work(lease, watchdog)
            log.info(f"{lease.kind} done", result=result)

    def _job(self, lease: Lease, watchdog: Watchdog) -> str:
        stages = {"queue": lease.waited}
        evidence, todo = self._examine(lease, watchdog, stages)
        with _timing(stages, "judge"):
            report = judge(evidence, todo.policy, title=todo.title)
        finish = partial(finish_job, self.queue, lease, evidence, report, stages)
        job = retry_outages(finish, watchdog.keep_alive)
        delete_unkept_upload(self.installation, lease.tenant, job)
        return report.verdict

    def _trial(self, lease: Lease, watchdog: Watchdog) -> str:
        stages: dict[str, float] = {}
        evidence, todo = self._examine(lease, watchdog, stages)
        result = TrialResult(
            verdict=judge(evidence, todo.policy, title=todo.title).verdict,
            score=bundle_score(evidence),
        )
        finish_task(self.queue, lease, result.model_dump(), evidence if stages else None)
        return result.verdict

    def _exhibits(self, lease: Lease, watchdog: Watchdog) -> str:
        store, key = self.installation.store, exhibits_key(lease.tenant, lease.job_id)
        jobs = Jobs(self.installation.database, lease.tenant)
        report = jobs.report(lease.job_id)
        with self._open_upload(lease, watchdog) as video:
            archive = make_archive(video, report)
        store.require_room(len(archive))
        if self.queue.heartbeat([lease]):
            raise LeaseLostError
        copy_in(store, key, BytesIO(archive))
        # The job may have been erased, or its upload deleted, while this was being written.
        if not (job := jobs.find(lease.job_id)) or not job.upload_kept:
            store.delete(key)
        finish_task(self.queue, lease, {})
        return "stored"

    def _examine(
        self, lease: Lease, watchdog: Watchdog, stages: dict[str, float]
    ) -> tuple[Evidence, Examination]:
        """Runs only the detectors that have no usable findings on these bytes."""
        todo = begin_examination(self.queue, lease)
        evidence, options_of = todo.earlier, todo.policy.scan_options
        have = [findings.model for findings in evidence.findings] if evidence else []
        if (missing := [spec for spec in todo.specs if spec.model not in have]) or not evidence:
            detectors = self.detectors.take(missing, watchdog.keep_alive)
            with _timing(stages, "examine"), self._open_upload(lease, watchdog) as video:
                evidence = examine(video, detectors, options_of, evidence, todo.title)
        found = {findings.model: findings for findings in evidence.findings}
        in_order = {"findings": tuple(found[spec.model] for spec in todo.specs)}
        return evidence.model_copy(update=in_order), todo

    @contextmanager
    def _open_upload(self, lease: Lease, watchdog: Watchdog) -> Iterator[Video]:
        """While it is open, passing the budget ends this process and fails the work."""
        store, key = self.installation.store, upload_key(lease.tenant, lease.job_id)
        with ExitStack() as stack:
            try:
                file = stack.enter_context(store.open(key, watchdog.keep_alive))
            except FileNotFoundError:
                raise UnreadableError("upload_missing", "The upload is not in storage.") from None
            connection = stack.enter_context(self.monitor.watching(lease))
            settings = self.installation.settings
            yield stack.enter_context(
                metered_video(file, settings, connection, watchdog.keep_alive)
            )


@contextmanager
def _timing(stages: dict[str, float], stage: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    stages[stage] = time.monotonic() - started
