"""What is deleted when."""

import re
import time
from datetime import timedelta

from reelguard.installation import Installation
from reelguard.job import Job
from reelguard.ledger.expiry import Expiry
from reelguard.ledger.jobs import Jobs
from reelguard.storage.uploads import upload_key

DAY = 86_400


def tidy(installation: Installation, tenant: str, job: Job) -> None:
    """At once, where `expire` would get to it within seconds."""
    if not job.upload_kept:
        installation.store.delete(upload_key(tenant, job.id))


def erase(installation: Installation, jobs: Jobs, job_id: str) -> None:
    key = upload_key(jobs.tenant, jobs.get(job_id).id)
    # Before, so that a crash leaves a job to erase again. After, in case a fetch has just ended.
    installation.store.delete(key)
    jobs.erase(job_id)
    installation.store.delete(key)


def expire(installation: Installation) -> None:
    expiry, kept = Expiry(installation.database), timedelta(installation.settings.retention_days)
    expiry.uploads(kept, lambda tenant, job: installation.store.delete(upload_key(tenant, job)))
    expiry.records(kept)


def sweep(installation: Installation) -> None:
    """Delete what a crash left behind."""
    settings, store = installation.settings, installation.store
    store.discard_unfinished(
        time.time() - 2 * settings.upload_idle_seconds - settings.stall_seconds
    )
    # An upload with no job gets its full time too: it may be the database that is wrong.
    for key in store.keys("uploads", time.time() - max(1, settings.retention_days) * DAY):
        ours = re.fullmatch(r"uploads/([^/]+)/([0-9a-f]{32})", key)
        job = Jobs(installation.database, ours[1]).find(ours[2]) if ours else None
        if ours and (job is None or (job.ended and not job.upload_kept)):
            store.delete(key)
