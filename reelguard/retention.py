"""What is deleted when."""

import time

from reelguard.job import Job
from reelguard.ledger.database import Database
from reelguard.ledger.jobs import Jobs
from reelguard.storage import Storage


def tidy(storage: Storage, tenant: str, job_id: str, job: Job | None) -> None:
    """Delete an upload whose job is gone, or no longer keeps it."""
    if job is None or not job.upload_kept:
        storage.delete(tenant, job_id)


def sweep(storage: Storage, database: Database, spare_seconds: float) -> None:
    """Delete what a crash left behind. Newer files may be uploads that have no job yet."""
    for stored in storage.contents():
        if stored.modified <= time.time() - spare_seconds:
            job = Jobs(database, stored.tenant).find(stored.job_id)
            tidy(storage, stored.tenant, stored.job_id, job)
