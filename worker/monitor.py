"""A small process beside each worker, which ends it and fails its job if that is over budget."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING

from reelguard.budget import OVER_BUDGET_SIGNAL, Meter
from reelguard.errors import UnreadableError
from reelguard.settings import Settings

if TYPE_CHECKING:
    from reelguard.ledger.queue import Claim
    from reelguard.ledger.tasks import Task

STARTED, FINISHED = "started", "finished"


class Monitor:
    """The worker's end. The monitor's process ends when the worker's does."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.busy = settings, False
        self._start()

    @contextmanager
    def watching(self, work: "Claim | Task") -> Iterator[Connection]:
        """Gives the connection to send `Progress` on."""
        if self._process.poll() is not None:
            self._start()
        # As bytes, since unpickling it makes the monitor import the ledger.
        self._connection.send(pickle.dumps(work))
        self._connection.recv()
        self.busy = True
        try:
            yield self._connection
        finally:
            self.busy = False
            with suppress(ConnectionError):
                self._connection.send(FINISHED)

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", "worker.monitor", str(os.getpid())]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        self._connection.send(self._settings)


def main(pid: int) -> None:
    # A service manager signals every process, and the worker may still have a job to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    connection = Connection(sys.stdin.fileno())
    with suppress(EOFError, ConnectionError):
        settings = connection.recv()
        try:
            while True:
                work, meter = connection.recv(), Meter(pid, settings)
                connection.send(STARTED)
                while meter.receive(connection) != FINISHED:
                    pass
        except UnreadableError as error:
            # First, since it goes on taking memory, and may hold a lock in the database.
            with suppress(ProcessLookupError):
                os.kill(pid, OVER_BUDGET_SIGNAL)
            _fail(pickle.loads(work), error, settings)


def _fail(work: "Claim | Task", error: UnreadableError, settings: Settings) -> None:
    # Most monitors never need these, which would double their memory.
    import structlog

    from reelguard.attempts import patiently
    from reelguard.ledger.database import Database
    from reelguard.ledger.presence import Presence
    from reelguard.ledger.queue import LeaseLostError, Queue
    from reelguard.ledger.tasks import Task, Tasks
    from reelguard.logs import configure_logging

    configure_logging(settings.log_format)
    log = structlog.get_logger(job=work.job_id, tenant=work.tenant, worker=work.owner)
    database = Database(settings)
    with suppress(LeaseLostError):
        if isinstance(work, Task):
            log.warning(f"{work.kind} failed", cause=error.message)
            patiently(lambda: Tasks(database, settings).end(work, None))
        else:
            log.warning("job failed", result=error.code, cause=error.message)
            patiently(lambda: Queue(database, settings).fail(work, error))
    patiently(lambda: Presence(database).leave(work.owner))


if __name__ == "__main__":
    main(int(sys.argv[1]))
