"""One worker process: its models, its presence, and its turn at the queue."""

from contextlib import suppress

from reelguard.attempts import OUTAGES
from reelguard.catalogue import Catalogue
from reelguard.chores import Chore
from reelguard.installation import Installation
from reelguard.ledger.job_rows import LOW
from reelguard.ledger.models import Models
from reelguard.ledger.presence import REPORT_SECONDS, Presence
from reelguard.ledger.queue import Queue
from reelguard.ledger.scheduling import TaskKind
from reelguard.ledger.tasks import Tasks
from reelguard.settings import Settings
from worker.detectors.shelf import Shelf
from worker.heap import Heap
from worker.monitor import Monitor
from worker.runner import run_job
from worker.tasks import run_task

EXHIBITS_WAIT = 30


class Worker:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._installation = name, Installation.open(settings)
        database = self._installation.database
        self._queue, self._presence = Queue(database, settings), Presence(database)
        self._tasks, self._shelf = Tasks(database, settings), Shelf(self._installation)
        self._monitor, self._heap = Monitor(settings), Heap()
        self._leaving = False
        # It is also what loads the models, before the first job has to wait for them.
        self.reporting = Chore("loading models", REPORT_SECONDS, self._report)

    def run_next(self) -> bool:
        """Run the job or task that is due next. False if there is none, or none can be run now."""
        with suppress(*OUTAGES):
            self._load_models()
            if self._leaving:
                return False
            # Tasks go after fresh jobs and before a back catalogue, but a reviewer can't wait long.
            waited = self._tasks.longest_wait()
            if waited is not None and waited > EXHIBITS_WAIT and self._run_task("exhibits"):
                return True
            if waited is not None and (self._run_job(LOW - 1) or self._run_task(None)):
                return True
            return self._run_job(LOW)
        return False

    def leave(self) -> None:
        self._leaving = True
        with suppress(*OUTAGES):
            self._queue.release(self._name, None)
            self._presence.leave(self._name)

    def _run_job(self, worst: int) -> bool:
        if claim := self._queue.claim(self._name, worst):
            run_job(claim, self._shelf, self._monitor, self._installation)
            self._heap.trim()
        return claim is not None

    def _run_task(self, kind: TaskKind | None) -> bool:
        if task := self._tasks.claim(self._name, kind):
            run_task(task, self._shelf, self._monitor, self._installation)
            self._heap.trim()
        return task is not None

    def _report(self) -> None:
        # A model that was activated meanwhile must not be loaded on a job's budget.
        if not self._monitor.busy:
            self._load_models()
        if not self._leaving:
            self._presence.report(self._name)

    def _load_models(self) -> None:
        """The operator's. A worker that can't load them takes no job, and is not ready."""
        active = Models(self._installation.database).active()
        self._shelf.take(Catalogue(self._installation.settings.nudity, active), lambda: None)
