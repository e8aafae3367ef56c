"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from reelguard.db.base import Row
from reelguard.errors import DiskFullError, InvalidError, UnavailableError
from reelguard.settings import Settings

# Any number, the same in every process.
MIGRATION_LOCK = 0x7265656C
SQLITE_FILE = "reelguard.db"
BUSY_SECONDS = 30
# A checkpoint keeps writers out while it waits for readers.
CHECKPOINT_WAIT_MS = 20
CHECKPOINT_TRIES = 10
# The SQLSTATEs that a retry may get past: lost connection, deadlock or serialization failure,
# lack of resources, shutdown, I/O error, read-only standby, idle timeout and lock timeout.
RETRYABLE_STATES = ("08", "40", "53", "57", "58", "25006", "25P03", "55P03")


class Database:
    def __init__(self, settings: Settings) -> None:
        url = settings.database_url or ""
        self.engine = _postgresql(url) if url.startswith("postgres") else _sqlite(settings)
        self._writer = self.engine.execution_options(writing=True)
        self._is_sqlite = self.engine.name == "sqlite"
        # The last process may have ended with an erasure unfinished.
        self._erasure_pending, self._checkpointing = self._is_sqlite, Lock()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with _translate_errors(), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. Read a row that it will change with `with_for_update`."""
        with _translate_errors(), Session(self._writer) as session, session.begin():
            yield session

    def migrate(self) -> None:
        # Workers never migrate, and needn't wait for this import.
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "reelguard.db:migrations")
        with _translate_errors(), self._writer.begin() as connection:
            if not self._is_sqlite:
                connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                message = f"The database is from a newer version of Reelguard ({error})."
                raise InvalidError("unknown_schema", message) from None

    def ping(self) -> None:
        with self.reading() as session:
            session.execute(text("SELECT 1 FROM tenants LIMIT 1"))

    def purge_log(self) -> None:
        """Empty SQLite's write-ahead log after an erasure: until then the rows can be read on disk.

        Another program's open transaction prevents that, and leaves `erasure_pending` true.
        """
        if not self._is_sqlite:
            return
        # Our own transactions are short, so don't wait again for one that outlasted these tries.
        for _ in range(0 if self.erasure_pending else CHECKPOINT_TRIES):
            if self._checkpoint():
                return
            time.sleep(0.1)
        self._checkpoint()

    @property
    def erasure_pending(self) -> bool:
        """Whether erased rows may still be on disk, for `finish_erasures` to remove."""
        with self._checkpointing:
            return self._erasure_pending

    def finish_erasures(self) -> None:
        if self.erasure_pending:
            self._checkpoint()

    def _checkpoint(self) -> bool:
        bare = self.engine.execution_options(bare=True)
        with self._checkpointing, _translate_errors():
            self._erasure_pending = True
            with bare.connect() as connection:
                run = connection.exec_driver_sql
                run(f"PRAGMA busy_timeout={CHECKPOINT_WAIT_MS}")
                try:
                    self._erasure_pending = bool(run("PRAGMA wal_checkpoint(TRUNCATE)").one().busy)
                finally:
                    run(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
            return not self._erasure_pending


def has_database(settings: Settings) -> bool:
    path = _sqlite_path(settings)
    return path is None or path.exists()


def _sqlite_path(settings: Settings) -> Path | None:
    url = make_url(settings.database_url or "sqlite://")
    return (
        Path(url.database or settings.data_dir / SQLITE_FILE)
        if url.drivername == "sqlite"
        else None
    )


def require_database(settings: Settings) -> None:
    """For commands that work on a service's records. SQLite would make a new file of any name."""
    if (path := _sqlite_path(settings)) and not path.exists():
        message = (
            f"There is no database at {path.resolve()}. Give the service's --data-dir or "
            "REELGUARD_DATABASE_URL, or make a new database with `reelguard migrate`."
        )
        raise InvalidError("no_database", message)


def upsert(session: Session, table: type[Row]) -> postgresql.Insert | sqlite.Insert:
    """An insert that takes `on_conflict_do_...`, which each dialect has its own class for."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        code, state = getattr(cause, "sqlite_errorcode", 0), getattr(cause, "sqlstate", None)
        if code == sqlite3.SQLITE_FULL or state == "53100":
            raise DiskFullError from error
        # The drivers use the same classes for a statement that would fail every time.
        permanent = state and not state.startswith(RETRYABLE_STATES)
        if permanent or code & 0xFF == sqlite3.SQLITE_ERROR:
            raise
        raise UnavailableError("database", str(cause).splitlines()[0]) from error


def _postgresql(url: str) -> Engine:
    """The engine keeps no state between transactions, so that it works through PgBouncer."""
    given = make_url(url)
    engine = create_engine(
        given.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **given.query}),
        connect_args={"prepare_threshold": None},
        pool_size=10,
        max_overflow=5,
        pool_pre_ping=True,
        # Parameters would put callers' URLs and secrets in the log.
        hide_parameters=True,
    )
    event.listen(engine, "begin", _begin_postgresql)
    return engine


def _begin_postgresql(connection: Connection) -> None:
    # A frozen process must not hold a job's row for ever. The operator's own limit is kept.
    name = "'idle_in_transaction_session_timeout'"
    connection.exec_driver_sql(
        f"SELECT set_config({name}, '60s', true) WHERE current_setting({name}) = '0'"
    )


def _sqlite(settings: Settings) -> Engine:
    path = settings.data_dir / SQLITE_FILE
    if not settings.database_url:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    url = settings.database_url or URL.create("sqlite", database=str(path))
    options = {"timeout": BUSY_SECONDS}
    engine = create_engine(
        url, connect_args=options, pool_size=20, max_overflow=-1, hide_parameters=True
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, record: Any) -> None:
    # The driver would begin a transaction only at its first write.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("bare"):
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")
