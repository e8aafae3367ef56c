"""Deletes uploads and records: on erasure, on expiry, and after a crash."""

import math
import re
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from io import BytesIO
from itertools import islice

from sqlalchemy import delete, select, update

from reelguard.clock import first_id_at, now
from reelguard.db.database import Database
from reelguard.errors import HeldError, NotFoundError
from reelguard.installation import Installation
from reelguard.jobs.evidence import delete_text
from reelguard.jobs.schemas import Job
from reelguard.jobs.service import Jobs, existing
from reelguard.jobs.tables import IdempotencyRow, JobRow, TaskRow, WorkerRow
from reelguard.storage.store import copy_in
from reelguard.storage.uploads import exhibits_key, upload_key
from reelguard.tenants.tables import SessionRow, TenantRow
from reelguard.webhooks.tables import DeliveryRow

DAY = 86_400
BATCH = 20
CLOCK_SKEW_SECONDS = 5


def delete_unkept_upload(installation: Installation, tenant: str, job: Job) -> None:
    """Deletes a safe video's upload now, without waiting for the periodic `expire`."""
    if not job.upload_kept:
        installation.store.delete(upload_key(tenant, job.id))


def erase(installation: Installation, jobs: Jobs, job_id: str) -> None:
    delete = partial(_delete_media, installation, jobs.tenant, job_id)

    def delete_and_record() -> None:
        delete()
        # The mark is kept in storage, so that it outlives a restore of the database.
        copy_in(installation.store, f"erased/{jobs.tenant}/{job_id}", BytesIO())

    # The files go before the row, so that a crash leaves a job that can be erased again.
    jobs.erase(job_id, delete_and_record)
    # A fetch may have stored the upload meanwhile.
    delete()


def erase_again(installation: Installation) -> None:
    """Erase the jobs that a restored backup has brought back."""
    database, keys = installation.database, installation.store.keys("erased", math.inf)
    while job_ids := [key.rpartition("/")[2] for key in islice(keys, 1000)]:
        for tenant, job_id in existing(database, job_ids):
            with suppress(HeldError, NotFoundError):
                erase(installation, Jobs(database, tenant, "restore"), job_id)


def expire(installation: Installation) -> None:
    """Deletes the uploads and records whose time is up, and corrects timers."""
    settings, database = installation.settings, installation.database
    kept = timedelta(settings.retention_days)
    expire_uploads(installation, kept)
    old = DeliveryRow.id < first_id_at(now() - max(kept, timedelta(days=1)))
    with database.writing() as session:
        session.execute(delete(DeliveryRow).where(old, DeliveryRow.status != "pending"))
        session.execute(delete(IdempotencyRow).where(IdempotencyRow.expires_at < now()))
        session.execute(delete(SessionRow).where(SessionRow.expires_at < now()))
        session.execute(delete(WorkerRow).where(WorkerRow.present_until < now()))
    longest = settings.lease_seconds + settings.webhook_timeout_seconds + CLOCK_SKEW_SECONDS
    _correct_timers(database, timedelta(seconds=longest))


def expire_uploads(installation: Installation, kept: timedelta) -> None:
    """A link that was never fetched is kept for a retry as long as an upload would be."""
    old = JobRow.expiring_since <= now() - kept
    discarded = (JobRow.expiring_since <= now()) & JobRow.secret_url.is_(None)
    for upload_kept, when in ((True, old), (False, old), (False, discarded)):
        due = select(JobRow).where(JobRow.upload_kept == upload_kept, when).limit(BATCH)
        while True:
            # The rows stay locked meanwhile, so that no retry starts on an upload being deleted.
            with installation.database.writing() as session:
                rows = session.scalars(due.with_for_update(skip_locked=True)).all()
                for row in rows:
                    _delete_media(installation, row.tenant, row.id)
                    row.upload_kept, row.expiring_since, row.secret_url = False, None, None
                had_text = [delete_text(session, row, installation.settings) for row in rows]
            if any(had_text):
                installation.database.purge_log()
            if len(rows) < BATCH:
                break


def sweep(installation: Installation) -> None:
    """Delete what a crash or a restore left behind."""
    erase_again(installation)
    settings, store = installation.settings, installation.store
    abandoned_after = 2 * settings.upload_idle_seconds + settings.stall_seconds
    store.discard_unfinished(time.time() - abandoned_after)
    # An upload with no job is kept for the full retention time, in case the database is wrong.
    before = time.time() - max(1, settings.retention_days) * DAY
    for key in (*store.keys("uploads", before), *store.keys("exhibits", before)):
        ours = re.fullmatch(r"\w+/([^/]+)/([0-9a-f]{32})", key)
        job = Jobs(installation.database, ours[1]).find(ours[2]) if ours else None
        if ours and (job is None or (job.ended and not job.upload_kept)):
            store.delete(key)


def _delete_media(installation: Installation, tenant: str, job_id: str) -> None:
    for key in (exhibits_key, upload_key):
        installation.store.delete(key(tenant, job_id))


def _correct_timers(database: Database, longest_lease: timedelta) -> None:
    """A timer that is further off than any lease was set before the clock went back."""
    present, late = now(), now() + longest_lease
    unsent = update(DeliveryRow).filter_by(status="pending", tries=0)
    tasks = update(TaskRow).filter_by(status="queued")
    with database.writing() as session:
        for table in (JobRow, TaskRow):
            running = update(table).where(table.status == "running", table.lease_ends_at > late)
            session.execute(running.values(lease_ends_at=late))
        session.execute(unsent.where(DeliveryRow.due_at > late).values(due_at=present))
        session.execute(tasks.where(TaskRow.due_at > late).values(due_at=present))
        tenants = update(TenantRow).where(TenantRow.served_at > late)
        session.execute(tenants.values(served_at=present))
