"""One worker process: it loads its models, reports that it is ready, and takes work."""

from contextlib import suppress
from threading import Lock

from reelguard.catalogue import Catalogue
from reelguard.installation import Installation
from reelguard.models.service import Models
from reelguard.policies.loading import built_in_policy
from reelguard.process.periodic import PeriodicTask
from reelguard.queue.attempts import OUTAGES
from reelguard.queue.presence import REPORT_SECONDS, Presence
from reelguard.queue.service import Queue
from reelguard.settings import Settings
from reelguard_worker.detectors.cache import DetectorCache
from reelguard_worker.media.decoding.decoder import require_gpu_decoder
from reelguard_worker.runner.metering import Heap
from reelguard_worker.runner.monitor import Monitor
from reelguard_worker.runner.work import Runner


class Worker:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._settings = name, settings
        installation = Installation.open(settings)
        self._database, self._presence = installation.database, Presence(installation.database)
        self._queue, self._heap = Queue(self._database, settings), Heap()
        self._runner = Runner(
            installation, self._queue, DetectorCache(installation), Monitor(settings)
        )
        self._leaving, self._working = False, Lock()
        # It also loads the models, before the first job has to wait for them.
        self.reporting = PeriodicTask("loading models", REPORT_SECONDS, self._report)

    def run_next(self) -> bool:
        """Runs the work that is due next. False if there is none, or none can be run now."""
        with suppress(*OUTAGES):
            self._load_models()
            if not self._leaving and (lease := self._queue.claim(self._name)):
                with self._working:
                    self._runner.run(lease)
                self._heap.trim()
                return True
        return False

    def leave(self) -> None:
        self._leaving = True
        with suppress(*OUTAGES):
            self._queue.release(self._name)
            self._presence.leave(self._name)

    def _report(self) -> None:
        # A model that was activated meanwhile must not be loaded on a job's budget.
        if not self._working.locked():
            self._load_models()
        if not self._leaving:
            self._presence.report(self._name)

    def _load_models(self) -> None:
        """Those that `default` needs. A worker that can't load them takes no job, and isn't ready.

        Any other detector is loaded by the first job that needs it.
        """
        require_gpu_decoder(self._settings)
        catalogue = Catalogue.of(self._settings.disabled_detectors, Models(self._database).active())
        policy = built_in_policy("default", catalogue)
        self._runner.detectors.take(catalogue.for_policy(policy) if policy else (), lambda: None)
