"""A database of the second schema, in which decisions were copied from job to job."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command, config
from sqlalchemy import MetaData, create_engine, select

from reelguard.installation import Installation
from reelguard.jobs.filters import JobFilter
from reelguard.webhooks.service import Webhooks
from reelguard.webhooks.tables import DeliveryRow
from tests.reelguard.school import School

DUMP = Path(__file__).parents[2] / "stored" / "decisions" / "0002.sql"
# Each job is named VIDEO/JOB. Its outcome as stored, and as it must be now.
OUTCOMES = {
    "rejudged/approved": ("publish", "block"),
    "cancelled/approved": ("publish", "block"),
    "cancelled/copy": ("publish", "block"),
    "link/rejected": ("publish", "block"),
    "safe/rejected": ("block", "block"),
    "safe/copy": ("publish", "block"),
    "disagreed/rejected": ("block", "block"),
    "disagreed/approved": ("publish", "block"),
    "orphan/copy": ("block", "block"),
    "heir/copy": ("publish", "publish"),
    "flagged/earlier": ("block", "block"),
    "flagged/approved": ("publish", "publish"),
    "flagged/later": ("publish", "publish"),
    "reversed/approved": ("publish", "publish"),
    "reversed/copy": ("publish", "publish"),
    "context/approved": ("publish", "publish"),
    "context/same": ("publish", "publish"),
    "context/other": ("hold", "hold"),
    "failed/approved": ("publish", "publish"),
    "held/held": ("hold", "hold"),
    "held/copy": ("publish", "hold"),
    "bulk/approved": ("publish", "publish"),
    "bulk/waiting": ("hold", "hold"),
    "appeal/rejected": ("block", "block"),
    "appeal/won": ("publish", "publish"),
    "queued/link": ("hold", "hold"),
}


@pytest.fixture
def upgraded(settings, tmp_path):
    """The school after the migration, and its jobs' rows before it."""
    with closing(sqlite3.connect(tmp_path / "dump.db")) as connection:
        connection.executescript(DUMP.read_text())
    installation, tables = Installation.open(settings), MetaData()
    tables.reflect(source := create_engine(f"sqlite:///{tmp_path}/dump.db"))
    with source.connect() as old, installation.database.engine.begin() as new:
        options = config.Config(attributes={"connection": new})
        options.set_main_option("script_location", "reelguard.db:migrations")
        command.upgrade(options, "0002")
        for table in tables.sorted_tables:
            rows = old.execute(select(table)).mappings() if table.name != "alembic_version" else ()
            for row in rows:
                new.execute(table.insert().values({k: v for k, v in row.items() if v is not None}))
        for name in ("evidence", "reports") if new.dialect.name != "sqlite" else ():
            new.exec_driver_sql(f"SELECT setval('{name}_id_seq', 1000)")
        before = {row.external_id: row for row in old.execute(select(tables.tables["jobs"]))}
    installation.database.migrate()
    yield School(installation, "default"), before
    for engine in (source, installation.database.engine):
        engine.dispose()


def test_nothing_that_was_blocked_is_published_and_the_platform_hears_of_each_change(upgraded):
    school, before = upgraded
    jobs = {job.external_id: job for job in school.jobs.all(JobFilter())}
    assert {name: (before[name].outcome, job.outcome) for name, job in jobs.items()} == OUTCOMES
    with school.installation.database.reading() as session:
        deliveries = session.scalars(select(DeliveryRow)).all()
    changed = {jobs[name].id for name, (old, new) in OUTCOMES.items() if old != new}
    assert {x.job_id for x in deliveries if x.type == "job.outcome_changed"} == changed
    assert not any("private" in delivery.body for delivery in deliveries)
    (endpoint,) = Webhooks(school.installation.database, "default").all()
    assert "job.hold_changed" in endpoint.events
    (rejection,) = school.reviews.decisions(jobs["safe/rejected"].id)
    assert (rejection.note, rejection.reopened.note) == ("A private note.", "A private complaint.")


def test_stored_decisions_and_links_go_on_working(upgraded):
    school, before = upgraded
    again = [school.moderate("ask", video=name) for name in ("orphan", "link", "reversed", "held")]
    assert school.outcomes(*again) == ["block", "block", "publish", "hold"]
    school.fetch()
    school.work()
    school.decide(before["orphan/copy"].id, "approve")
    assert school.outcomes(before["queued/link"].id, again[0]) == ["publish", "publish"]
