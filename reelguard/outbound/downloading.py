"""Fetches jobs' links into storage, in the API process, so that no worker waits for a source."""

import secrets
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from threading import Event, Thread

from reelguard.attempts import OUTAGES, attempt, patiently
from reelguard.installation import Installation
from reelguard.ledger.fetches import Fetch, FetchQueue, Lane
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.queue import LeaseLostError
from reelguard.outbound.fetching import fetch
from reelguard.storage.uploads import Upload, upload_key

# Slow links hold only their own tenant's places, and a back catalogue's are counted apart.
MAX_PER_LANE = 16
# With so many in flight, only a lane that has none may start one.
CROWDED = 128


class Downloader:
    def __init__(self, installation: Installation, wake_workers: Callable[[], None]) -> None:
        self._installation, self._wake_workers = installation, wake_workers
        self._queue = FetchQueue(installation.database, installation.settings)
        # Each with the event that tells it that its lease is lost.
        self._running: dict[Fetch, Event] = {}

    def start_due(self) -> None:
        while link := self._queue.claim_link(f"fetch-{secrets.token_hex(8)}", self._busy()):
            self._running[link] = Event()
            Thread(target=self._run, args=(link,), name="fetch", daemon=True).start()

    def renew_leases(self) -> None:
        running = self._running.copy()
        owners = self._queue.renew(running) if running else ()
        for link, lost in running.items():
            if link.owner not in owners:
                lost.set()

    def close(self) -> None:
        with suppress(*OUTAGES):
            for link in self._running.copy():
                self._queue.release(link.owner, None)

    def _busy(self) -> list[Lane]:
        counts = Counter(link.lane for link in self._running.copy())
        limit = MAX_PER_LANE if counts.total() < CROWDED else 1
        return [lane for lane, count in counts.items() if count >= limit]

    def _run(self, link: Fetch) -> None:
        try:
            # If even the failure can't be recorded, the lease runs out and the job is taken back.
            with suppress(*OUTAGES), attempt(self._queue, link):
                self._download(link)
                self._wake_workers()
        finally:
            del self._running[link]

    def _download(self, link: Fetch) -> None:
        settings, store = self._installation.settings, self._installation.store
        key, started = upload_key(link.tenant, link.job_id), time.monotonic()
        with closing(Upload(store, key, settings)) as upload:

            def write(data: bytes) -> None:
                if self._running[link].is_set():
                    raise LeaseLostError
                upload.write(data)

            fetch(link.url, write, settings)
            # By now the job may be another fetch's, whose upload this must not replace.
            patiently(partial(self._queue.require_replaceable, link))
            receipt = upload.finish()
        try:
            patiently(partial(self._queue.fetched, link, receipt, time.monotonic() - started))
        except LeaseLostError:
            if not Jobs(self._installation.database, link.tenant).find(link.job_id):
                store.delete(key)
            raise
