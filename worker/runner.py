"""Runs one job, whatever started the worker."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import structlog

from reelguard.attempts import attempt, patiently
from reelguard.errors import UnreadableError
from reelguard.installation import Installation
from reelguard.job import Failure, Job
from reelguard.judging import judge
from reelguard.ledger.earlier_evidence import earlier_evidence
from reelguard.ledger.queue import Claim, Queue
from reelguard.ledger.tasks import Task
from reelguard.retention import tidy
from reelguard.storage.uploads import upload_key
from worker.detectors.shelf import Shelf
from worker.examine import examine
from worker.media.video import Video
from worker.metering import metered_video
from worker.monitor import Monitor
from worker.watchdog import Watchdog


def run_job(claim: Claim, shelf: Shelf, monitor: Monitor, installation: Installation) -> None:
    queue = Queue(installation.database, installation.settings)
    log = structlog.get_logger(job=claim.job_id, tenant=claim.tenant, worker=claim.owner)
    log.info("job started")
    stall = installation.settings.stall_seconds
    hung = Failure(
        code="worker_hung",
        message=f"The worker made no progress on the file for {stall:g} seconds.",
    )
    beat, on_hang = partial(queue.heartbeat, claim), partial(queue.release, claim.owner, hung)
    job = None
    with attempt(queue, claim), Watchdog(claim.job_id, stall, beat, on_hang) as watchdog:
        job = _run(claim, shelf, monitor, installation, queue, watchdog)
    if job:
        log.info("job done", result=job.verdict)
        tidy(installation, claim.tenant, job)


@contextmanager
def open_upload(
    work: Claim | Task, monitor: Monitor, installation: Installation, watchdog: Watchdog
) -> Iterator[Video]:
    """While it is open, passing the budget ends this process and fails the job or task."""
    key = upload_key(work.tenant, work.job_id)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(installation.store.open(key, partial(watchdog.pulse, 0)))
        except FileNotFoundError:
            raise UnreadableError("upload_missing", "The upload is not in storage.") from None
        connection = stack.enter_context(monitor.watching(work))
        yield stack.enter_context(
            metered_video(file, installation.settings, connection, watchdog.pulse)
        )


def _run(
    claim: Claim,
    shelf: Shelf,
    monitor: Monitor,
    installation: Installation,
    queue: Queue,
    watchdog: Watchdog,
) -> Job:
    pulse, stages = partial(watchdog.pulse, 0), {"queue": claim.waited}
    detectors = shelf.take(claim.catalogue, pulse)
    evidence = earlier_evidence(
        installation.database, claim.tenant, claim.sha256, claim.catalogue, claim.policy
    )
    if evidence is None:
        opened = open_upload(claim, monitor, installation, watchdog)
        with _timing(stages, "examine"), opened as video:
            evidence = examine(video, detectors, claim.policy.scrutiny)
    with _timing(stages, "judge"):
        report = judge(evidence, claim.policy)
    return patiently(partial(queue.finish, claim, evidence, report, stages), pulse)


@contextmanager
def _timing(stages: dict[str, float], stage: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    stages[stage] = time.monotonic() - started
