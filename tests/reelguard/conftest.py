import pytest

from reelguard.installation import Installation
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.keys import Keys, new_secret
from reelguard.ledger.queue import Queue
from reelguard.settings import Settings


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
