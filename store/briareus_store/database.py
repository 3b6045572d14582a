"""Connections to PostgreSQL, or to the embedded SQLite file."""

import sqlite3
from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa

from briareus_store.column_types import register_array_dumper
from briareus_store.settings import Settings

# Earlier versions can, rarely, corrupt a database in write-ahead mode.
SAFE_WAL = (3, 51, 3)


class Database:
    def __init__(self, settings: Settings) -> None:
        if settings.database_url is None:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            url = sa.URL.create("sqlite", database=str(settings.data_dir / "briareus.sqlite"))
            self.engine = sa.create_engine(url, hide_parameters=True, connect_args={"timeout": 60})
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
        else:
            url = sa.make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
            self.engine = sa.create_engine(
                url, hide_parameters=True, pool_pre_ping=True, connect_args={"connect_timeout": 5}
            )
            sa.event.listen(self.engine, "connect", lambda connection, _: register_array_dumper(connection))
        self._writer = self.engine.execution_options(writes=True)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    def write(self) -> AbstractContextManager[sa.Connection]:
        """One transaction. Keep it short: on SQLite it blocks every other writer, lease renewals included."""
        return self._writer.begin()


def clock(connection: sa.Connection) -> sa.ColumnElement[float]:
    """Seconds since 1970 by the database, the one clock that all workers share."""
    if connection.dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
    return sa.literal_column("date_part('epoch', clock_timestamp())", sa.Double)


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # Large pages suit the chunks; this takes effect only in a new file.
    connection.execute("PRAGMA page_size = 16384")
    connection.execute(f"PRAGMA journal_mode = {'WAL' if sqlite3.sqlite_version_info >= SAFE_WAL else 'TRUNCATE'}")


def _begin_sqlite(connection: sa.Connection) -> None:
    # A writer takes its lock at once, for one that upgrades a read lock fails instead of waiting.
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql("BEGIN IMMEDIATE")
