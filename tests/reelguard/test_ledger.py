import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from reelguard.errors import DiskFullError, InvalidError, UnreadableError
from reelguard.job import Failure, JobOptions, new_job_id
from reelguard.ledger.database import Database
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.keys import Keys, new_secret
from reelguard.ledger.queue import LeaseLostError, Queue
from reelguard.ledger.tables import Row
from reelguard.policy import load_policy
from reelguard.retention import sweep
from reelguard.settings import Settings, load_settings
from reelguard.storage import Receipt, Storage

CRASH = Failure(code="worker_crashed", message="It crashed.")


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path, lease_seconds=1, max_attempts=1)


@pytest.fixture
def database(settings):
    database = Database(settings)
    database.migrate()
    Keys(database).add(new_secret(), "test", "default")
    return database


@pytest.fixture
def jobs(database):
    return Jobs(database, "default")


@pytest.fixture
def queue(database, settings):
    return Queue(database, settings)


def add(jobs, **options):
    receipt = Receipt(new_job_id(), "0" * 64, 1)
    return jobs.create(receipt, JobOptions(**options), load_policy("default")).id


def test_migrations_build_the_schema_that_the_code_uses(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_database_from_a_newer_version_is_refused(database):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InvalidError, match="newer version"):
        database.migrate()


def test_jobs_are_claimed_by_priority_then_age(jobs, queue):
    low, first, second, high = (add(jobs, priority=p) for p in ("low", "normal", "normal", "high"))
    assert [queue.claim(f"w{n}", []).job_id for n in range(4)] == [high, first, second, low]
    assert queue.claim("w", []) is None


def test_workers_racing_never_claim_the_same_job(jobs, queue):
    ids = [add(jobs) for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: queue.claim(f"w{n}", []), range(40)))
    assert sorted(claim.job_id for claim in claims if claim) == ids


def test_worker_whose_lease_ran_out_cannot_write_a_result(jobs, queue):
    job = add(jobs)
    claim = queue.claim("slow", [])
    assert queue.reap() == []
    time.sleep(1.1)
    assert queue.reap() == ["slow"]
    with pytest.raises(LeaseLostError):
        queue.fail(claim, UnreadableError("late", "Too late."))
    assert jobs.get(job).error.code == "worker_lost"


def test_stop_on_purpose_costs_no_attempt(jobs, queue):
    job = add(jobs)
    queue.claim("w", [])
    queue.release("w", None)
    assert (jobs.get(job).status, jobs.get(job).attempts) == ("queued", 0)
    queue.claim("w", [])
    queue.release("w", CRASH)
    assert (jobs.get(job).status, jobs.get(job).outcome) == ("failed", "hold")


def test_sweep_deletes_only_what_it_knows_to_be_left_over(settings, database, jobs):
    storage, kept, unknown, unfinished = Storage(settings), add(jobs), new_job_id(), new_job_id()
    for job_id in (kept, unknown, unfinished):
        with storage.receive("default", job_id) as upload:
            upload.write(b"video")
            if job_id != unfinished:
                upload.finish()
    foreign = settings.data_dir / "uploads" / "default" / "lecture.unfinished"
    foreign.touch()
    sweep(storage, database, idle_seconds=60)
    assert len(list(storage.contents())) == 3
    sweep(storage, database, idle_seconds=0)
    assert {stored.job_id for stored in storage.contents()} == {kept, unknown}
    assert foreign.exists()


def test_full_database_is_called_a_full_disk_and_loses_nothing(database, jobs):
    first = add(jobs)
    with database.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
    with pytest.raises(DiskFullError):
        add(jobs, metadata={"notes": "x" * 15000})
    assert jobs.get(first).status == "queued"


def test_bad_setting_is_named_as_its_variable(monkeypatch):
    monkeypatch.setenv("REELGUARD_MAX_UPLOAD_BYTES", "lots")
    with pytest.raises(InvalidError, match="REELGUARD_MAX_UPLOAD_BYTES"):
        load_settings()
    monkeypatch.setenv("REELGUARD_MAX_UPLOAD_BYTES", "2 GB")
    assert load_settings().max_upload_bytes == 2_000_000_000
