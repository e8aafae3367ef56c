"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from reelguard.errors import DiskFullError, InvalidError, UnavailableError
from reelguard.ledger.tables import Row
from reelguard.settings import Settings

# Any number, the same in every process.
MIGRATION_LOCK = 0x7265656C


class Database:
    def __init__(self, settings: Settings) -> None:
        url = settings.database_url or ""
        self.engine = _postgresql(url) if url.startswith("postgres") else _sqlite(settings)
        self._writer = self.engine.execution_options(writing=True)
        self._is_sqlite = self.engine.name == "sqlite"

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with _named_errors(), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. Read a row that it will change with `with_for_update`."""
        with _named_errors(), Session(self._writer) as session, session.begin():
            yield session

    def migrate(self) -> None:
        # Workers never migrate, and needn't wait for this import.
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "reelguard.ledger:migrations")
        with _named_errors(), self._writer.begin() as connection:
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

    def forget(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the rows that were erased."""
        if self._is_sqlite:
            with self.engine.execution_options(bare=True).connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def upsert(session: Session, table: type[Row]) -> postgresql.Insert | sqlite.Insert:
    """An insert that takes `on_conflict_do_...`, which each dialect has its own class for."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        full = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        if full or getattr(cause, "sqlstate", None) == "53100":
            raise DiskFullError from error
        raise UnavailableError("database", str(cause).splitlines()[0]) from error


def _postgresql(url: str) -> Engine:
    # A frozen process must not hold a job's row for ever.
    options = {"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=60000"}
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        connect_args=options,
        pool_size=10,
        max_overflow=5,
        pool_pre_ping=True,
        # They would put callers' URLs and secrets in the log.
        hide_parameters=True,
    )


def _sqlite(settings: Settings) -> Engine:
    path = settings.data_dir / "reelguard.db"
    if not settings.database_url:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    url = settings.database_url or URL.create("sqlite", database=str(path))
    engine = create_engine(
        url, connect_args={"timeout": 30}, pool_size=20, max_overflow=-1, hide_parameters=True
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
