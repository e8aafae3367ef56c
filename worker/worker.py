"""One worker process: its models, its presence, and its turn at the queue."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from reelguard.catalogue import Catalogue
from reelguard.chores import Chore
from reelguard.installation import Installation
from reelguard.ledger.models import Models
from reelguard.ledger.presence import REPORT_SECONDS, Presence
from reelguard.ledger.queue import Queue
from reelguard.registry import local_copy
from reelguard.settings import Settings
from worker.detectors.detector import Detector
from worker.detectors.loading import load_detectors
from worker.runner import OUTAGES, run_job


class Worker:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._installation = name, Installation.open(settings)
        database = self._installation.database
        self._queue, self._presence = Queue(database, settings), Presence(database)
        self._loaded: tuple[Catalogue, Sequence[Detector]] | None = None
        self._loading = Lock()
        self._leaving = False
        # It is also what loads the models, before the first job has to wait for them.
        self.reporting = Chore("loading models", REPORT_SECONDS, self._report)

    def run_next(self) -> bool:
        """Run the job that is due next. False if there is none, or none can be run now."""
        with suppress(*OUTAGES):
            catalogue, detectors = self._detectors()
            if not self._leaving and (claim := self._queue.claim(self._name, catalogue)):
                run_job(claim, detectors, self._installation)
                return True
        return False

    def leave(self) -> None:
        self._leaving = True
        with suppress(*OUTAGES):
            self._queue.release(self._name, None)
            self._presence.leave(self._name)

    def _report(self) -> None:
        self._detectors()
        if not self._leaving:
            self._presence.report(self._name)

    def _detectors(self) -> tuple[Catalogue, Sequence[Detector]]:
        """Loaded once, and again only when other models are made active."""
        with self._loading:
            active = Models(self._installation.database).active()
            if self._loaded is None or self._loaded[0].manifests != active:
                with TemporaryDirectory(prefix="reelguard-models-") as folder:
                    copies = tuple(local_copy(self._installation, m, Path(folder)) for m in active)
                    settings = self._installation.settings.model_copy(update={"models": copies})
                    self._loaded = Catalogue(settings.nudity, active), load_detectors(settings)
            return self._loaded
