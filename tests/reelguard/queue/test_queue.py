import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from reelguard.clock import new_id, now
from reelguard.db.base import Row
from reelguard.decision import DecisionInput
from reelguard.errors import DiskFullError, InvalidError, UnreadableError
from reelguard.jobs import retention
from reelguard.jobs.schemas import Failure, JobOptions
from reelguard.jobs.service import Jobs
from reelguard.jobs.tables import JobRow
from reelguard.policies.loading import load_policy
from reelguard.queue.downloading import claim_link
from reelguard.queue.order import READY_PER_WORKER
from reelguard.queue.results import finish_task
from reelguard.queue.service import LeaseLostError
from reelguard.reviews.examples import TrainingExamples
from reelguard.reviews.service import Reviews
from reelguard.settings import load_settings
from reelguard.storage.uploads import StoredUpload, Upload, upload_key
from reelguard.webhooks.outbox import Outbox
from tests.reelguard.school import School, claim_job, finish
from tests.reelguard.test_judging import evidence

CRASH = Failure(code="worker_crashed", message="It crashed.")


def add(jobs, **options):
    return jobs.create(
        new_id(), StoredUpload(new_id(), 1), JobOptions(**options), load_policy("default")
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


def test_worker_whose_lease_ran_out_cannot_write_a_result(jobs, queue, move_clock):
    job = add(jobs)
    claim = queue.claim("slow")
    assert queue.reap() == []
    move_clock(1.1)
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


def test_only_one_low_job_makes_way_for_a_fresh_one(jobs, queue, move_clock):
    claims = [add(jobs, priority="low") and queue.claim(f"w{n}") for n in range(2)]
    fresh = add(jobs)
    move_clock(0.55)
    assert [queue.heartbeat([claim]) for claim in claims] == [{claims[0]}, set()]
    assert queue.claim("w0").job_id == fresh


def test_links_are_fetched_only_a_little_ahead_of_the_workers(installation):
    school = School(installation)
    ids = [school.send(link=True) for _ in range(READY_PER_WORKER + 2)]
    assert school.queue.claim("w") is None
    assert [link.job_id for link in iter(school.fetch, None)] == ids[:READY_PER_WORKER]
    assert school.queue.claim("w").job_id == ids[0]
    assert [link.job_id for link in iter(school.fetch, None)] == [ids[READY_PER_WORKER]]


def test_only_fetches_that_still_have_their_job_are_renewed(installation):
    school = School(installation)
    _, retried = school.send(link=True), school.send(link=True)
    kept, lost = claim_link(school.queue), claim_link(school.queue)
    school.jobs.cancel(retried)
    school.jobs.retry(retried, None)
    again = claim_link(school.queue)
    assert school.queue.heartbeat([kept, lost, again]) == {lost}


def test_clock_that_is_set_back_strands_no_work(installation, move_clock):
    school, database, settings = School(installation), installation.database, installation.settings
    with_exhibits, running, delayed = school.send(), school.send(), school.send()
    school.finish(school.queue.claim("w"))
    claims = [school.queue.claim(name) for name in ("silent", "unlucky")]
    assert [claim.job_id for claim in claims] == [running, delayed]
    school.queue.release("unlucky", None, 5)
    queued, link = school.send(), school.send(link=True)

    move_clock(-86_400)
    assert [school.queue.claim("w").job_id for _ in range(2)] == [delayed, queued]
    assert school.fetch().job_id == link
    retention.expire(installation)
    assert [school.queue.claim("w").job_id for _ in range(2)] == [link, with_exhibits]
    assert Outbox(database, settings).take((), ()).job_id == with_exhibits
    move_clock(60)
    assert "silent" in school.queue.reap()


def test_kept_uploads_expire_after_their_decision_or_failure(installation, jobs, queue):
    def run(score):
        job_id, claim = store(installation, add(jobs)), claim_job(queue)
        if score is None:
            queue.fail(claim, UnreadableError("not_a_video", "It is not."))
        else:
            finish(queue, claim, evidence([score]))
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
    Reviews(installation.database, jobs.tenant).decide(
        decided, DecisionInput(decision="reject"), "test"
    )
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
        for path in folder.parent.glob("*/*"):
            os.utime(path, (time.time() - days * 86_400,) * 2)
        retention.sweep(installation)
        return {path.name for path in folder.parent.glob("*/*")}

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
    installation, jobs, queue, move_clock
):
    job_id, claim = store(installation, add(jobs)), claim_job(queue)
    finish(queue, claim, evidence([0.5]))
    task = queue.claim("silent")
    assert (task.kind, task.job_id, queue.claim("other")) == ("exhibits", job_id, None)
    move_clock(2)
    assert queue.reap() == ["silent"]
    assert Reviews(installation.database, "default").exhibit_state(job_id) == "failed"
    with pytest.raises(LeaseLostError):
        finish_task(queue, task, {})
    assert jobs.get(job_id).awaits_review


def test_latest_word_on_a_videos_bytes_is_its_lesson_whichever_job_it_was_on(
    installation, jobs, queue
):
    def run(score):
        job_id, claim = store(installation, add(jobs)), claim_job(queue)
        finish(queue, claim, evidence([score]))
        return job_id

    kept, gone = run(0.5), run(0)
    with installation.database.writing() as session:
        session.execute(update(JobRow).values(sha256="the same"))
    reviews, lessons = (
        part(installation.database, "default") for part in (Reviews, TrainingExamples)
    )
    reviews.decide(kept, DecisionInput(decision="approve"), "test")
    assert [(lesson.job_id, lesson.label) for lesson in lessons.all()] == [(kept, "safe")]
    reviews.reopen(gone, "", "test")
    assert lessons.all() == []
    reviews.decide(gone, DecisionInput(decision="reject"), "test")
    assert [(lesson.job_id, lesson.label) for lesson in lessons.all()] == [(kept, "rejected")]
