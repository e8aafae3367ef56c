import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from reelguard import retention
from reelguard.errors import DiskFullError, InvalidError, UnreadableError
from reelguard.ids import new_id
from reelguard.installation import Installation
from reelguard.job import Failure, JobOptions, Ruling
from reelguard.judging import judge
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.keys import Keys, new_secret
from reelguard.ledger.lessons import Lessons
from reelguard.ledger.queue import LeaseLostError, Queue
from reelguard.ledger.reviews import Reviews
from reelguard.ledger.tables import JobRow, Row, now
from reelguard.ledger.tasks import Tasks
from reelguard.policy import load_policy
from reelguard.settings import Settings, load_settings
from reelguard.storage.uploads import Receipt, Upload, upload_key
from tests.reelguard.test_judging import evidence
from tests.serving import eventually

CRASH = Failure(code="worker_crashed", message="It crashed.")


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


def add(jobs, **options):
    return jobs.create(
        new_id(), Receipt(new_id(), 1), JobOptions(**options), load_policy("default")
    ).id


def store(installation, job_id, finish=True):
    upload = Upload(installation.store, upload_key("default", job_id), installation.settings)
    upload.write(b"video")
    if finish:
        with closing(upload):
            upload.finish()
    return job_id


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
    assert [queue.claim(f"w{n}").job_id for n in range(4)] == [high, first, second, low]
    assert queue.claim("w") is None


def test_workers_racing_never_claim_the_same_job(jobs, queue):
    ids = [add(jobs) for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: queue.claim(f"w{n}"), range(40)))
    assert sorted(claim.job_id for claim in claims if claim) == ids


def test_worker_whose_lease_ran_out_cannot_write_a_result(jobs, queue):
    job = add(jobs)
    claim = queue.claim("slow")
    assert queue.reap() == []
    time.sleep(1.1)
    assert queue.reap() == ["slow"]
    with pytest.raises(LeaseLostError):
        queue.fail(claim, UnreadableError("late", "Too late."))
    assert jobs.get(job).error.code == "worker_lost"


def test_stop_on_purpose_costs_no_attempt(jobs, queue):
    job = add(jobs)
    queue.claim("w")
    queue.release("w", None)
    assert (jobs.get(job).status, jobs.get(job).attempts) == ("queued", 0)
    queue.claim("w")
    queue.release("w", CRASH)
    assert (jobs.get(job).status, jobs.get(job).outcome) == ("failed", "hold")


def test_tenants_take_turns_and_fresh_jobs_go_before_any_back_catalogue(database, jobs, queue):
    other = Jobs(database, "other")
    low, *ours = (add(jobs, priority=p) for p in ("low", "high", "high", "high"))
    theirs = [add(other) for _ in range(2)]
    order = [queue.claim(f"w{n}").job_id for n in range(6)]
    assert order == [ours[0], theirs[0], ours[1], theirs[1], ours[2], low]


def test_only_one_low_job_makes_way_for_a_fresh_one(jobs, queue):
    claims = [add(jobs, priority="low") and queue.claim(f"w{n}") for n in range(2)]
    fresh = add(jobs)
    time.sleep(0.55)
    with pytest.raises(LeaseLostError):
        queue.heartbeat(claims[0], 0)
    queue.heartbeat(claims[1], 0)
    assert queue.claim("w0").job_id == fresh


def test_kept_uploads_expire_after_their_decision_or_failure(installation, jobs, queue):
    def run(score):
        job_id, claim = store(installation, add(jobs)), queue.claim("w")
        if score is None:
            queue.fail(claim, UnreadableError("not_a_video", "It is not."))
        else:
            queue.finish(
                claim, evidence([score]), judge(evidence([score]), claim.policy), {"judge": 0}
            )
        return job_id

    def kept_after(days):
        with installation.database.writing() as session:
            started = JobRow.expiring_since.is_not(None)
            session.execute(
                update(JobRow).where(started).values(expiring_since=now() - timedelta(days))
            )
        retention.expire(installation)
        kept = {key[-32:] for key in installation.store.keys("uploads", time.time() + 1)}
        assert all(jobs.get(job_id).upload_kept == (job_id in kept) for job_id in everything)
        return kept

    everything = [run(score) for score in (0, 0.5, 0.5, 0.9, None, 0.9, 0.9)]
    _, waiting, decided, flagged, failed, held, appealed = everything
    jobs.set_hold(held, True)
    Reviews(installation.database, jobs.tenant).reopen(appealed, "", "test")
    Reviews(installation.database, jobs.tenant).decide(decided, Ruling(decision="reject"), "test")
    assert kept_after(29) == {waiting, decided, flagged, failed, held, appealed}
    assert kept_after(31) == {waiting, held, appealed}
    jobs.set_hold(held, False)
    assert kept_after(31) == {waiting, appealed}


def test_sweep_deletes_only_what_it_knows_to_be_left_over(installation, jobs):
    kept, unknown = store(installation, add(jobs)), store(installation, new_id())
    store(installation, new_id(), finish=False)
    folder = installation.settings.data_dir / "uploads" / "default"
    (folder / "lecture.mp4").touch()

    def left_after(days):
        for path in folder.iterdir():
            os.utime(path, (time.time() - days * 86_400,) * 2)
        retention.sweep(installation)
        return {path.name for path in folder.iterdir()}

    assert len(left_after(0)) == 4
    assert left_after(1) == {kept, unknown, "lecture.mp4"}
    assert left_after(31) == {kept, "lecture.mp4"}


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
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


def test_task_that_brings_down_its_workers_is_given_up_and_the_verdict_stands(
    installation, jobs, queue
):
    job_id, claim = store(installation, add(jobs)), queue.claim("w")
    queue.finish(claim, evidence([0.5]), judge(evidence([0.5]), claim.policy), {"judge": 0})
    tasks, reviews = (
        Tasks(installation.database, installation.settings),
        Reviews(installation.database, "default"),
    )
    task = tasks.claim("silent", None)
    assert (task.job_id, tasks.claim("other", None)) == (job_id, None)
    eventually(lambda: tasks.claim("other", None) or reviews.exhibit_state(job_id) == "failed")
    with pytest.raises(LeaseLostError):
        tasks.end(task, {})
    assert jobs.get(job_id).awaits_review


def test_latest_word_on_a_videos_bytes_is_its_lesson_whichever_job_it_was_on(
    installation, jobs, queue
):
    def run(score):
        job_id, claim = store(installation, add(jobs)), queue.claim("w")
        queue.finish(claim, evidence([score]), judge(evidence([score]), claim.policy), {"judge": 0})
        return job_id

    kept, gone = run(0.5), run(0)
    with installation.database.writing() as session:
        session.execute(update(JobRow).values(sha256="the same"))
    reviews, lessons = (part(installation.database, "default") for part in (Reviews, Lessons))
    reviews.decide(kept, Ruling(decision="approve"), "test")
    assert [(lesson.job_id, lesson.label) for lesson in lessons.all()] == [(kept, "safe")]
    reviews.reopen(gone, "", "test")
    assert lessons.all() == []
    reviews.decide(gone, Ruling(decision="reject"), "test")
    assert [(lesson.job_id, lesson.label) for lesson in lessons.all()] == [(kept, "rejected")]
