"""What is deleted when."""

import math
import re
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from io import BytesIO
from itertools import islice

from reelguard.errors import HeldError, NotFoundError
from reelguard.exhibits import exhibits_key
from reelguard.installation import Installation
from reelguard.job import Job
from reelguard.ledger.expiry import Expiry
from reelguard.ledger.jobs import Jobs, existing
from reelguard.storage.store import copy_in
from reelguard.storage.uploads import upload_key

DAY = 86_400
CLOCK_SKEW_SECONDS = 5


def tidy(installation: Installation, tenant: str, job: Job) -> None:
    """At once, where `expire` would get to it within seconds. That also takes any exhibits."""
    if not job.upload_kept:
        installation.store.delete(upload_key(tenant, job.id))


def erase(installation: Installation, jobs: Jobs, job_id: str) -> None:
    delete = partial(_delete_media, installation, jobs.tenant, job_id)

    def delete_and_record() -> None:
        delete()
        # In storage, where it outlives a restore of the database.
        copy_in(installation.store, f"erased/{jobs.tenant}/{job_id}", BytesIO())

    # Before, so that a crash leaves a job to erase again. After, in case a fetch has just ended.
    jobs.erase(job_id, delete_and_record)
    delete()


def erase_again(installation: Installation) -> None:
    """Erase the jobs that a restored backup has brought back."""
    database, keys = installation.database, installation.store.keys("erased", math.inf)
    while job_ids := [key.rpartition("/")[2] for key in islice(keys, 1000)]:
        for tenant, job_id in existing(database, job_ids):
            with suppress(HeldError, NotFoundError):
                erase(installation, Jobs(database, tenant, "restore"), job_id)


def expire(installation: Installation) -> None:
    expiry, kept = Expiry(installation.database), timedelta(installation.settings.retention_days)
    expiry.uploads(kept, partial(_delete_media, installation))
    expiry.records(kept)
    longest = installation.settings.lease_seconds + installation.settings.webhook_timeout_seconds
    expiry.pull_back_timers(timedelta(seconds=longest + CLOCK_SKEW_SECONDS))


def sweep(installation: Installation) -> None:
    """Delete what a crash or a restore left behind."""
    erase_again(installation)
    settings, store = installation.settings, installation.store
    store.discard_unfinished(
        time.time() - 2 * settings.upload_idle_seconds - settings.stall_seconds
    )
    # An upload with no job gets its full time too: it may be the database that is wrong.
    before = time.time() - max(1, settings.retention_days) * DAY
    for key in (*store.keys("uploads", before), *store.keys("exhibits", before)):
        ours = re.fullmatch(r"\w+/([^/]+)/([0-9a-f]{32})", key)
        job = Jobs(installation.database, ours[1]).find(ours[2]) if ours else None
        if ours and (job is None or (job.ended and not job.upload_kept)):
            store.delete(key)


def _delete_media(installation: Installation, tenant: str, job_id: str) -> None:
    for key in (exhibits_key, upload_key):
        installation.store.delete(key(tenant, job_id))
