"""What is deleted when."""

import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from io import BytesIO
from itertools import islice

from sqlalchemy import Select, delete, select, update

from reelguard.clock import first_id_at, now
from reelguard.db.database import Database
from reelguard.errors import HeldError, NotFoundError
from reelguard.installation import Installation
from reelguard.jobs.schemas import Job
from reelguard.jobs.service import Jobs, existing
from reelguard.jobs.tables import IdempotencyRow, JobRow, TaskRow, WorkerRow
from reelguard.storage.store import copy_in
from reelguard.storage.uploads import exhibits_key, upload_key
from reelguard.tenants.tables import SessionRow, TenantRow
from reelguard.webhooks.tables import DeliveryRow

DAY = 86_400
CLOCK_SKEW_SECONDS = 5


def delete_unkept_upload(installation: Installation, tenant: str, job: Job) -> None:
    """Deletes a safe video's upload now, without waiting for the periodic `expire`."""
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


BATCH = 20


class Expiry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def uploads(self, kept: timedelta, delete_upload: Callable[[str, str], None]) -> None:
        """A link that was never fetched is kept for a retry as long as an upload would be."""
        old, let_go = JobRow.expiring_since <= now() - kept, JobRow.expiring_since <= now()
        for still_kept, when in (
            (True, old),
            (False, old),
            (False, let_go & JobRow.secret_url.is_(None)),
        ):
            due = select(JobRow).where(JobRow.upload_kept == still_kept, when)
            while self._expire(due.limit(BATCH).with_for_update(skip_locked=True), delete_upload):
                pass

    def records(self, kept: timedelta) -> None:
        old = DeliveryRow.id < first_id_at(now() - max(kept, timedelta(days=1)))
        with self._database.writing() as session:
            session.execute(delete(DeliveryRow).where(old, DeliveryRow.status != "pending"))
            session.execute(delete(IdempotencyRow).where(IdempotencyRow.expires_at < now()))
            session.execute(delete(SessionRow).where(SessionRow.expires_at < now()))
            session.execute(delete(WorkerRow).where(WorkerRow.present_until < now()))

    def pull_back_timers(self, longest: timedelta) -> None:
        """No lease is longer than this, so a later timer was set before the clock went back."""
        time, late = now(), now() + longest
        unsent = update(DeliveryRow).filter_by(status="pending", tries=0)
        tasks = update(TaskRow).filter_by(status="queued")
        with self._database.writing() as session:
            for table in (JobRow, TaskRow):
                running = update(table).where(table.status == "running", table.lease_ends_at > late)
                session.execute(running.values(lease_ends_at=late))
            session.execute(unsent.where(DeliveryRow.due_at > late).values(due_at=time))
            session.execute(tasks.where(TaskRow.due_at > late).values(due_at=time))
            session.execute(
                update(TenantRow).where(TenantRow.served_at > late).values(served_at=time)
            )

    def _expire(self, due: Select[JobRow], delete_upload: Callable[[str, str], None]) -> bool:
        # The rows stay locked meanwhile, so that no retry can begin on an upload that is going.
        with self._database.writing() as session:
            rows = session.scalars(due).all()
            for row in rows:
                delete_upload(row.tenant, row.id)
                row.upload_kept, row.expiring_since, row.secret_url = False, None, None
            return len(rows) == BATCH
