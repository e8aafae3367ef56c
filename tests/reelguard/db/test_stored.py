"""Databases as each version wrote them, beside what it answered. Never edit those files."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reelguard.catalogue import Catalogue
from reelguard.db.database import Database
from reelguard.jobs.filters import JobFilter
from reelguard.jobs.service import Jobs
from reelguard.judging import judge
from reelguard.models.schemas import parse_manifest
from reelguard.policies.service import Policies
from reelguard.reviews.service import Reviews
from reelguard.settings import Settings
from reelguard.tenants.schemas import Paging

DUMPS = sorted((Path(__file__).parents[2] / "stored").glob("*.sql"))


def contains(now, then):
    """Later versions may add fields."""
    if isinstance(then, dict):
        return all(contains(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_stored_jobs_reports_and_evidence_open_whole(tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "reelguard.db")) as connection:
        connection.executescript(dump.read_text())
    then = json.loads(dump.with_suffix(".json").read_text())
    database = Database(Settings(data_dir=tmp_path))
    database.migrate()
    for job in then["jobs"]:
        if job.get("legal_hold") and job["outcome"] == "publish":
            # No held video is published now, and the change has a new revision.
            job["outcome"] = "hold"
            del job["revision"]

    jobs = Jobs(database, "default", notes=True)
    assert contains(jobs.page(JobFilter()).model_dump(mode="json")["items"], then["jobs"])
    done = then["jobs"][-1]
    assert contains(jobs.report(done["id"]).model_dump(mode="json"), then["report"])
    again = judge(
        jobs.evidence(done["id"])[1],
        Policies(database, "default", "test", Catalogue.of()).get(done["policy"]),
    )
    for part in ("segments", "coverage", "media"):
        assert contains(again.model_dump(mode="json")[part], then["report"][part])


def test_stored_manifest_opens_whole_and_keeps_its_version():
    text = DUMPS[0].with_name("bundle-1.json").read_text()
    assert contains(parse_manifest(text).model_dump(mode="json"), json.loads(text))
    assert parse_manifest(text).model.version == "b1be16847f4e"


def test_job_that_was_waiting_for_a_person_joins_the_queue_and_gets_its_exhibits(tmp_path):
    with closing(sqlite3.connect(tmp_path / "reelguard.db")) as connection:
        connection.executescript(DUMPS[0].read_text())
        connection.executescript(
            "UPDATE jobs SET verdict = 'review', review = NULL WHERE status = 'done'"
        )
    database = Database(Settings(data_dir=tmp_path))
    database.migrate()
    reviews = Reviews(database, "default")
    (job,) = reviews.page(None, Paging()).items
    assert (job.status, reviews.exhibit_state(job.id)) == ("done", "pending")
