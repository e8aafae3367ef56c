"""`reelguard worker`: Celery's processes, each with a `Worker` in it."""

import os
import secrets
import socket
from functools import cache
from typing import TYPE_CHECKING, Any

from celery import signals

from reelguard.queue.broker import TASK, celery_app
from reelguard.settings import Settings
from reelguard_worker.runtimes.gpu import exit_when_gpu_fails

if TYPE_CHECKING:
    from reelguard_worker.runner.worker import Worker


def work(settings: Settings, broker_url: str) -> None:
    """Returns after SIGTERM, once the running jobs are done."""
    app = celery_app(broker_url)
    # A child is killed if it isn't up in time, and importing the decoders counts.
    app.conf.worker_proc_alive_timeout = 60

    @cache
    def this_worker() -> "Worker":
        # Only ever in a child: CUDA, threads and connections don't survive a fork.
        from reelguard_worker.runner.worker import Worker

        return Worker(f"{socket.gethostname()}-{secrets.token_hex(3)}-{os.getpid()}", settings)

    def start(**_: Any) -> None:
        this_worker().reporting.__enter__()
        exit_when_gpu_fails(this_worker().leave).__enter__()

    def stop(**_: Any) -> None:
        this_worker().leave()

    def run_next() -> None:
        this_worker().run_next()

    app.task(name=TASK)(run_next)
    signals.worker_process_init.connect(start)
    signals.worker_process_shutdown.connect(stop)
    lone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    # At INFO, the HTTP client would log each URL with its query.
    app.Worker(concurrency=settings.workers, loglevel="WARNING", quiet=True, **lone).start()
