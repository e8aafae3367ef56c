"""Runs one task: a finished job's exhibits, or its trial under another bundle."""

from contextlib import suppress
from functools import partial
from io import BytesIO

import structlog

from reelguard.attempts import AFTER_OUTAGE_SECONDS, OUTAGES
from reelguard.errors import ReelguardError
from reelguard.exhibits import exhibits_key
from reelguard.installation import Installation
from reelguard.judging import bundle_score, judge
from reelguard.ledger.earlier_evidence import earlier_evidence
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.lessons import TrialResult
from reelguard.ledger.queue import LeaseLostError
from reelguard.ledger.tasks import Task, Tasks
from reelguard.storage.store import copy_in
from worker.detectors.shelf import Shelf
from worker.examine import examine
from worker.exhibiting.archive import make_archive
from worker.monitor import Monitor
from worker.runner import open_upload
from worker.watchdog import Watchdog


def run_task(task: Task, shelf: Shelf, monitor: Monitor, installation: Installation) -> None:
    tasks, stall = (
        Tasks(installation.database, installation.settings),
        installation.settings.stall_seconds,
    )
    log = structlog.get_logger(job=task.job_id, tenant=task.tenant)
    with suppress(LeaseLostError):
        try:
            # After a hang or a crash, its lease runs out and it is tried again.
            with Watchdog(task.job_id, stall, lambda _: tasks.heartbeat(task), lambda: None) as dog:
                if task.kind == "exhibits":
                    _make_exhibits(task, tasks, monitor, installation, dog)
                else:
                    _run_trial(task, tasks, monitor, installation, dog, shelf)
        except LeaseLostError:
            raise
        except OUTAGES as error:
            log.warning(f"{task.kind} put back", cause=str(error))
            tasks.put_back(task, AFTER_OUTAGE_SECONDS)
        except Exception as error:
            known = isinstance(error, ReelguardError)
            log.warning(f"{task.kind} failed", cause=repr(error), exc_info=not known)
            tasks.end(task, None)


def _make_exhibits(
    task: Task, tasks: Tasks, monitor: Monitor, installation: Installation, dog: Watchdog
) -> None:
    jobs, key = Jobs(installation.database, task.tenant), exhibits_key(task.tenant, task.job_id)
    report = jobs.report(task.job_id)
    with open_upload(task, monitor, installation, dog) as video:
        archive = make_archive(video, report, partial(dog.pulse, 0))
    installation.store.require_room(len(archive))
    tasks.heartbeat(task)
    copy_in(installation.store, key, BytesIO(archive))
    # The job may have been erased, or its upload let go, while this was being written.
    if not (job := jobs.find(task.job_id)) or not job.upload_kept:
        installation.store.delete(key)
    tasks.end(task, {})


def _run_trial(
    task: Task,
    tasks: Tasks,
    monitor: Monitor,
    installation: Installation,
    dog: Watchdog,
    shelf: Shelf,
) -> None:
    catalogue, policy = tasks.trial_terms(task)
    job, fresh = Jobs(installation.database, task.tenant).get(task.job_id), None
    evidence = earlier_evidence(
        installation.database, task.tenant, str(job.sha256), catalogue, policy
    )
    if evidence is None:
        detectors = shelf.take(catalogue, partial(dog.pulse, 0))
        with open_upload(task, monitor, installation, dog) as video:
            evidence = fresh = examine(video, detectors, policy.scrutiny)
    result = TrialResult(verdict=judge(evidence, policy).verdict, score=bundle_score(evidence))
    tasks.end(task, result.model_dump(), fresh)
