"""A worker process of `reelguard serve`.

Standard input brings the settings on its first line, then a byte whenever a job is queued. Its
end means stop, which also covers a server that was killed.
"""

import os
import sys
from threading import Event, Thread

from reelguard.process.logs import configure_logging
from reelguard.settings import Settings
from reelguard_worker.runner.worker import Worker
from reelguard_worker.runtimes.gpu import exit_when_gpu_fails

# For jobs that become due with no wake-up, such as retries.
POLL_SECONDS = 0.5


def main(name: str) -> None:
    settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    configure_logging(settings.log_format)
    worker, wake = Worker(name, settings), Event()
    Thread(target=_listen, args=(worker, wake), daemon=True).start()
    with worker.reporting, exit_when_gpu_fails(worker.leave):
        while True:
            wake.clear()
            if not worker.run_next():
                wake.wait(POLL_SECONDS)


def _listen(worker: Worker, wake: Event) -> None:
    while os.read(sys.stdin.fileno(), 4096):
        wake.set()
    try:
        worker.leave()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
