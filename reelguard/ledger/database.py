"""Connections, transactions and migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from reelguard.errors import DiskFullError, InvalidError
from reelguard.settings import Settings


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = settings.data_dir / "reelguard.db"
        url = settings.database_url or URL.create("sqlite", database=str(path))
        if not str(url).startswith("sqlite"):
            message = "REELGUARD_DATABASE_URL: this version keeps its records in SQLite only."
            raise InvalidError("invalid_setting", message)
        if not settings.database_url:
            path.touch(mode=0o600)
        self.engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1)
        event.listen(self.engine, "connect", _configure_sqlite)
        event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writing=True)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, during which nobody else writes."""
        try:
            with Session(self._writer) as session, session.begin():
                yield session
        except OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise DiskFullError from error
            raise

    def migrate(self) -> None:
        # Workers never migrate, and needn't wait for this import.
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "reelguard.ledger:migrations")
        with self._writer.begin() as connection:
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
        """Empty the write-ahead log, which still holds the rows that were erased."""
        with self.engine.execution_options(bare=True).connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _configure_sqlite(connection: sqlite3.Connection, record: Any) -> None:
    # The driver would begin a transaction only at its first write.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("bare"):
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")
