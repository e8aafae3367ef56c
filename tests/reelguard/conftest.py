from datetime import timedelta
from types import SimpleNamespace

import pytest

from reelguard.clock import now
from reelguard.installation import Installation
from reelguard.jobs.service import Jobs
from reelguard.queue.service import Queue
from reelguard.settings import Settings
from reelguard.tenants.keys import Keys, new_secret


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(tmp_path, request):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    return Settings(data_dir=tmp_path, database_url=url, lease_seconds=1, max_attempts=1)


@pytest.fixture
def installation(settings):
    installation = Installation.open(settings)
    installation.database.migrate()
    for tenant in ("default", "other"):
        Keys(installation.database, tenant).add(new_secret(), "test", "admin")
    yield installation
    installation.database.engine.dispose()


@pytest.fixture
def database(installation):
    return installation.database


@pytest.fixture
def jobs(database):
    return Jobs(database, "default")


@pytest.fixture
def queue(database, settings):
    return Queue(database, settings)


@pytest.fixture
def move_clock(monkeypatch):
    """Stops the service's clock, and gives a function that moves it by so many seconds."""
    time = now()

    def move_clock(seconds):
        nonlocal time
        time += timedelta(seconds=seconds)

    def ticking(zone):
        # Ids come from the clock, and must still rise.
        move_clock(1e-6)
        return time

    monkeypatch.setattr("reelguard.clock.datetime", SimpleNamespace(now=ticking))
    return move_clock
