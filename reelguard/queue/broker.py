"""Celery on Redis. A message only wakes a worker to check the database, and may be lost."""

import ssl
from queue import SimpleQueue

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from reelguard.db.database import Database
from reelguard.errors import UnavailableError
from reelguard.queue.order import count_unclaimed

TASK = "reelguard.run_next"
QUEUE = "reelguard"
MAX_REPLACED = 200


def celery_app(broker_url: str) -> Celery:
    app = Celery("reelguard", broker=broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 3},
        # Kombu would check no certificate. A URL's own ssl_ options take the place of this one,
        # and redis-py then checks the certificate and the host's name unless they say otherwise.
        broker_use_ssl=broker_url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # A message must not wait behind a long video while another worker is idle.
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
    )
    return app


class WakeUps:
    """Wakes Celery's workers. Messages are published later, so no request waits for Redis."""

    def __init__(self, broker_url: str, database: Database) -> None:
        self._app, self._database = celery_app(broker_url), database
        self._connection = self._app.connection_for_write(transport_options={"max_retries": 0})
        self._pending: SimpleQueue[None] = SimpleQueue()

    def add(self) -> None:
        self._pending.put(None)

    def publish(self) -> None:
        """Publishes the pending messages, or if Redis has none, one for each job that is due."""
        count = len([self._pending.get() for _ in range(self._pending.qsize())])
        try:
            if not count and not self._connection.default_channel.client.llen(QUEUE):
                with self._database.reading() as session:
                    count = count_unclaimed(session, MAX_REPLACED)
            for _ in range(count):
                self._app.send_task(TASK, connection=self._connection)
        except (OperationalError, RedisError, OSError) as error:
            self._connection.collect()
            raise UnavailableError("broker", str(error)) from error
