"""What is deleted when."""

import time

from reelguard.job import Job
from reelguard.ledger.database import Database
from reelguard.ledger.jobs import Jobs
from reelguard.storage import Storage


def tidy(storage: Storage, tenant: str, job: Job) -> None:
    if not job.upload_kept:
        storage.delete(tenant, job.id)


def erase(storage: Storage, database: Database, tenant: str, job_id: str) -> None:
    jobs = Jobs(database, tenant)
    # The upload first: after a crash the job is still there to be erased again.
    storage.delete(tenant, jobs.get(job_id).id)
    jobs.erase(job_id)


def sweep(storage: Storage, database: Database, idle_seconds: float) -> None:
    """Delete what a crash left behind. An upload with no job stays: the database may be wrong."""
    for stored in storage.contents():
        if not stored.finished and stored.modified <= time.time() - idle_seconds:
            storage.delete(stored.tenant, stored.job_id)
        elif job := Jobs(database, stored.tenant).find(stored.job_id):
            tidy(storage, stored.tenant, job)
