"""`reelguard worker`."""

import subprocess
import sys

from reelguard.db.database import Database
from reelguard.errors import InvalidError
from reelguard.process.logs import configure_logging
from reelguard.settings import Settings
from reelguard_worker.runner.celery_worker import work


def run_worker(settings: Settings) -> None:
    if not settings.broker_url:
        message = "Set REELGUARD_BROKER_URL. On one machine, `serve` runs its own workers."
        raise InvalidError("no_broker", message)
    configure_logging(settings.log_format)
    database = Database(settings)
    database.migrate()
    # The children must not inherit its connections.
    database.engine.dispose()
    if settings.models:
        # In a process of its own: the S3 client's threads would not survive Celery's fork.
        command = [sys.executable, "-P", "-m", "reelguard_app.cli.main", "models", "activate"]
        if subprocess.run([*command, *settings.models, "--data-dir", settings.data_dir]).returncode:
            raise InvalidError("invalid_model", "The models could not be registered.")
    work(settings, settings.broker_url)
