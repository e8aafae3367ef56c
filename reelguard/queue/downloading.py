"""Fetches jobs' links into storage, in the API process, so that no worker waits for a source."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from threading import Event, Thread

from reelguard.installation import Installation
from reelguard.jobs.service import Jobs
from reelguard.outbound.fetching import fetch
from reelguard.queue.attempts import OUTAGES, attempt, retry_outages
from reelguard.queue.order import Lane, next_link
from reelguard.queue.results import finish_fetch, require_replaceable
from reelguard.queue.service import Lease, LeaseLostError, Queue
from reelguard.storage.uploads import Upload, upload_key

# Slow links hold only their own tenant's places, and a back catalogue's are counted apart.
MAX_PER_LANE = 16
# With so many in flight, only a lane that has none may start one.
CROWDED = 128


def claim_link(queue: Queue, busy: Collection[Lane] = ()) -> Lease | None:
    with queue.database.reading() as session:
        query = next_link(session, busy)
    owner = f"fetch-{secrets.token_hex(8)}"
    return None if query is None else queue.claim(owner, lambda session: session.scalar(query))


class Downloader:
    def __init__(self, installation: Installation, wake_workers: Callable[[], None]) -> None:
        self._installation, self._wake_workers = installation, wake_workers
        self._queue = Queue(installation.database, installation.settings)
        # Each with the event that tells it that its lease is lost.
        self._running: dict[Lease, Event] = {}

    def start_due(self) -> None:
        while link := self._claim():
            self._running[link] = Event()
            Thread(target=self._run, args=(link,), name="fetch", daemon=True).start()

    def renew_leases(self) -> None:
        running = self._running.copy()
        for link in self._queue.heartbeat(running) if running else ():
            running[link].set()

    def close(self) -> None:
        with suppress(*OUTAGES):
            for link in self._running.copy():
                self._queue.release(link.owner)

    def _claim(self) -> Lease | None:
        counts = Counter((link.tenant, link.low) for link in self._running.copy())
        limit = MAX_PER_LANE if counts.total() < CROWDED else 1
        return claim_link(self._queue, [lane for lane, count in counts.items() if count >= limit])

    def _run(self, link: Lease) -> None:
        try:
            # If even the failure can't be recorded, the lease runs out and the job is taken back.
            with suppress(*OUTAGES), attempt(self._queue, link):
                self._download(link)
                self._wake_workers()
        finally:
            del self._running[link]

    def _download(self, link: Lease) -> None:
        settings, store = self._installation.settings, self._installation.store
        key, started = upload_key(link.tenant, link.job_id), time.monotonic()
        with closing(Upload(store, key, settings)) as upload:

            def write(data: bytes) -> None:
                if self._running[link].is_set():
                    raise LeaseLostError
                upload.write(data)

            fetch(link.url, write, settings)
            # By now the job may be another fetch's, whose upload this must not replace.
            retry_outages(partial(self._require_replaceable, link))
            receipt = upload.finish()
        try:
            retry_outages(
                partial(finish_fetch, self._queue, link, receipt, time.monotonic() - started)
            )
        except LeaseLostError:
            if not Jobs(self._installation.database, link.tenant).find(link.job_id):
                store.delete(key)
            raise

    def _require_replaceable(self, link: Lease) -> None:
        with self._queue.holding(link) as (_, job, _):
            require_replaceable(job)
