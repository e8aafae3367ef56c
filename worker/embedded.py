"""A worker process of `reelguard serve`.

Standard input brings the settings on its first line, then a byte whenever a job is queued. Its
end means stop, which also covers a server that was killed. A line on standard output means ready.
"""

import os
import sys
from contextlib import suppress
from threading import Event, Thread

from reelguard.errors import DiskFullError
from reelguard.ledger.database import Database
from reelguard.ledger.queue import Queue
from reelguard.logs import configure_logging
from reelguard.settings import Settings
from reelguard.storage import Storage
from worker.detectors.loading import load_detectors
from worker.runner import Runner

# For jobs that become due with no wake-up, such as retries.
POLL_SECONDS = 0.5


def main(name: str) -> None:
    configure_logging()
    settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    queue, wake, stopping = Queue(Database(settings), settings), Event(), Event()
    Thread(target=_listen, args=(name, queue, wake, stopping), daemon=True).start()
    runner = Runner(name, settings, queue, Storage(settings), load_detectors(settings))
    print("ready", flush=True)
    while True:
        wake.clear()
        with suppress(DiskFullError):
            while not stopping.is_set() and runner.run_next():
                pass
        wake.wait(POLL_SECONDS)


def _listen(name: str, queue: Queue, wake: Event, stopping: Event) -> None:
    while os.read(sys.stdin.fileno(), 4096):
        wake.set()
    try:
        stopping.set()
        queue.release(name, None)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
