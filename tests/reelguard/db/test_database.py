from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import event, exc, text

from reelguard.db.database import Database
from reelguard.errors import UnavailableError
from reelguard.settings import Settings
from reelguard.tenants.keys import Keys, all_keys, new_secret
from tests.servers import PgBouncer

IDLE_LIMIT = "SHOW idle_in_transaction_session_timeout"


@pytest.fixture
def connect(tmp_path):
    def connect(url=None):
        database = Database(Settings(data_dir=tmp_path, database_url=url))
        stack.callback(database.engine.dispose)
        return database

    with ExitStack() as stack:
        yield connect


def run(database, sql):
    with database.writing() as session:
        return session.scalar(text(sql))


def raising(state):
    return f"DO $$ BEGIN RAISE EXCEPTION USING ERRCODE = '{state}'; END $$"


@pytest.mark.parametrize("sql", ["SELECT * FROM nothing", "SELECT abs(-9223372036854775808)"])
def test_sql_error_on_sqlite_is_no_outage(connect, sql):
    with pytest.raises(exc.DBAPIError):
        run(connect(), sql)


def test_locked_sqlite_is_an_outage(connect, monkeypatch):
    monkeypatch.setattr("reelguard.db.database.BUSY_SECONDS", 0)
    with connect().writing() as session, pytest.raises(UnavailableError):
        session.execute(text("SELECT 1"))
        run(connect(), "SELECT 1")


@pytest.mark.parametrize(
    ("error", "states"),
    [
        (UnavailableError, ["40P01", "40001", "57P01", "53300", "55P03", "25006", "08006"]),
        (exc.DBAPIError, ["54000", "55000", "XX000", "25P02", "2BP01", "42P01"]),
    ],
)
def test_only_errors_that_may_pass_are_outages_on_postgresql(connect, postgres, error, states):
    database = connect(f"{postgres.url}/postgres")
    for state in states:
        with pytest.raises(error):
            run(database, raising(state))


def test_urls_own_options_and_timeout_are_kept(connect, postgres):
    options = "-c%20work_mem=7MB%20-c%20idle_in_transaction_session_timeout=9s"
    database, given = connect(f"{postgres.url}/postgres?connect_timeout=17&options={options}"), {}
    event.listen(database.engine, "do_connect", lambda *arguments: given.update(arguments[-1]))
    assert (run(database, "SHOW work_mem"), run(database, IDLE_LIMIT)) == ("7MB", "9s")
    assert given["connect_timeout"] == "17"


def test_works_through_pgbouncer_and_leaves_no_state_behind(connect, postgres):
    with PgBouncer(postgres) as pooler:
        url = pooler.new_database()
        # psycopg would prepare a statement at its sixth use, under the same name in each client.
        for database in (connect(url), connect(url)):
            database.migrate()
            for _ in range(8):
                Keys(database, "default").add(new_secret(), "test", "admin")
        assert (len(all_keys(database, None)), run(database, IDLE_LIMIT)) == (16, "1min")
        with psycopg.connect(url) as other:
            assert other.execute(IDLE_LIMIT).fetchone() == ("0",)
