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

from reelguard.errors import UnreadableError
from reelguard.process.budget import OVER_BUDGET_SIGNAL, BudgetMeter
from reelguard.settings import Settings

if TYPE_CHECKING:
    from reelguard.queue.service import Lease

STARTED, FINISHED = "started", "finished"


class Monitor:
    """The worker's end. The monitor's process ends when the worker's does."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start()

    @contextmanager
    def watching(self, lease: "Lease") -> Iterator[Connection]:
        """Gives the connection to send `Progress` on."""
        if self._process.poll() is not None:
            self._start()
        # As bytes, since unpickling it makes the monitor import the database's modules.
        self._connection.send(pickle.dumps(lease))
        self._connection.recv()
        try:
            yield self._connection
        finally:
            with suppress(ConnectionError):
                self._connection.send(FINISHED)

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            command = [
                sys.executable,
                "-P",
                "-m",
                "reelguard_worker.runner.monitor",
                str(os.getpid()),
            ]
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
                lease, meter = connection.recv(), BudgetMeter(pid, settings)
                connection.send(STARTED)
                while meter.receive(connection) != FINISHED:
                    pass
        except UnreadableError as error:
            # First, since it goes on taking memory, and may hold a lock in the database.
            with suppress(ProcessLookupError):
                os.kill(pid, OVER_BUDGET_SIGNAL)
            _fail(pickle.loads(lease), error, settings)


def _fail(lease: "Lease", error: UnreadableError, settings: Settings) -> None:
    # Most monitors never need these, which would double their memory.
    from reelguard.db.database import Database
    from reelguard.process.logs import configure_logging
    from reelguard.queue.attempts import fail, retry_outages
    from reelguard.queue.presence import Presence
    from reelguard.queue.service import Queue

    configure_logging(settings.log_format)
    database = Database(settings)
    fail(Queue(database, settings), lease, error)
    retry_outages(lambda: Presence(database).leave(lease.owner))


if __name__ == "__main__":
    main(int(sys.argv[1]))
