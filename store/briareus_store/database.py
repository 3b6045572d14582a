"""Connections to PostgreSQL, or to the embedded SQLite file."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, cast

import filelock
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from briareus.errors import InvalidOptions
from briareus_store.column_types import FloatArray, register_array_dumper
from briareus_store.errors import NotMigrated, Unavailable
from briareus_store.settings import Settings

if TYPE_CHECKING:
    import psycopg

SQLITE_FILE = "briareus.sqlite"
# How long to wait for a connection or a lock before calling the database unavailable.
PATIENCE_SECONDS = 30
WRITER_POLL_SECONDS = 0.001

_POOL: dict[str, Any] = {"pool_size": 10, "max_overflow": 10, "pool_timeout": PATIENCE_SECONDS, "pool_use_lifo": True}
# Keepalives notice a host that has vanished without closing its connections.
TCP: dict[str, Any] = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}

# Connection lost, read-only standby, idle too long, deadlock, out of resources, lock timeout, shutdown, I/O.
_PASSING_POSTGRES_STATES = ("08", "25006", "25P03", "40", "53", "55P03", "57", "58")
_MISSING_TABLE_OR_COLUMN = ("42P01", "42703")
_PASSING_SQLITE_ERRORS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


class Database:
    """Raises `Unavailable` for every failure that time or an operator can cure, and for no other."""

    def __init__(self, settings: Settings, name: str = "briareus") -> None:
        """`name` marks this process's sessions in PostgreSQL."""
        self._write_lock: filelock.BaseFileLock | None = None
        if settings.database_url is None:
            self.engine = self._writer = _sqlite_engine(settings)
            self._write_lock = filelock.FileLock(settings.data_dir / "write.lock")
        else:
            self.engine = _postgres_engine(settings.database_url.get_secret_value(), settings.lease_seconds, name)
            self._writer = self.engine.execution_options(isolation_level="READ COMMITTED")

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """No transaction: each statement sees the latest commits."""
        with _outages(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction. Keep it short: on SQLite it blocks every other writer, lease renewals included."""
        with _outages(), self._writer.connect() as connection, self._turn_to_write(), connection.begin():
            if is_sqlite(connection):
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _turn_to_write(self) -> AbstractContextManager[object]:
        """SQLite's writers queue on a lock of our own, for two reasons.

        SQLite's makes them sleep for up to 100 ms at a time. And before 3.51.3, a checkpoint that overlaps
        another connection's commit can corrupt the file; here a checkpoint runs inside its own commit's turn.
        """
        if self._write_lock is None:
            return nullcontext()
        try:
            return self._write_lock.acquire(PATIENCE_SECONDS, WRITER_POLL_SECONDS)
        except OSError as error:
            raise Unavailable from error


def give_way() -> None:
    """Pause between the batches of a long write, for long enough that a queued writer gets its turn."""
    time.sleep(2 * WRITER_POLL_SECONDS)


def is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that can be told what to do on a conflict."""
    return sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)


def insert_many(connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Whole rows, with JSON as text, straight to the driver: SQLAlchemy would take several times as long."""
    names = ", ".join(f'"{name}"' for name in table.c.keys())  # noqa: SIM118
    if is_sqlite(connection):
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({','.join('?' * len(table.c))})", rows)
        return
    import psycopg

    session = cast(psycopg.Connection, connection.connection.driver_connection)
    kinds = [column.type.compile(connection.dialect).lower().replace("json", "text") for column in table.c]
    try:
        with session.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(kinds)
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        if session.broken:
            connection.invalidate()
        raise sa.exc.DBAPIError(None, None, error, connection_invalidated=session.broken) from error


def clock(connection: sa.Connection) -> sa.ColumnElement[float]:
    """Seconds since 1970 by the database, the one clock that all workers share."""
    if is_sqlite(connection):
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
    return sa.literal_column("date_part('epoch', clock_timestamp())", sa.Double)


def take_turn(connection: sa.Connection, topic: str) -> None:
    """Wait for every other transaction on this topic to end. SQLite's writers take turns anyway."""
    if not is_sqlite(connection):
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(topic, 0))))


def disconnect(connection: sa.Connection, name: str) -> None:
    """End the open transactions of the process of this name, which frees the locks of one that is frozen."""
    if not is_sqlite(connection):
        sessions = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = :name AND usename = current_user AND datname = current_database()
              AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
        """
        connection.execute(sa.text(sessions), {"name": name})


def _sqlite_engine(settings: Settings) -> sa.Engine:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidOptions(f"Cannot make {settings.data_dir}: {error.strerror}. Name another --data-dir.") from None
    url = sa.URL.create("sqlite", database=str(settings.data_dir.absolute() / SQLITE_FILE))
    engine = sa.create_engine(url, hide_parameters=True, connect_args={"timeout": PATIENCE_SECONDS}, **_POOL)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.executescript("""
            PRAGMA foreign_keys = ON;
            PRAGMA page_size = 16384;  -- Large pages suit the chunks.
            PRAGMA journal_mode = WAL;  -- Readers never wait for writers.
            PRAGMA journal_size_limit = 33554432;
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = ON;
        """)

    return engine


def _postgres_engine(url: str, lease_seconds: float, name: str) -> sa.Engine:
    from psycopg.pq import Format

    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        isolation_level="AUTOCOMMIT",
        pool_pre_ping=True,
        connect_args={"application_name": name, **TCP},
        **_POOL,
    )

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: "psycopg.Connection", _: object) -> None:
        register_array_dumper(connection)
        # A process that freezes inside a transaction must not keep its locks.
        connection.execute(f"SET idle_in_transaction_session_timeout = {round(lease_seconds * 1000)}")
        connection.execute(f"SET lock_timeout = {PATIENCE_SECONDS * 1000}")

    @sa.event.listens_for(engine, "before_cursor_execute", named=True)
    def fetch_bulk_in_binary(cursor: "psycopg.Cursor", context: Any, **_: object) -> None:
        # As text, bytes would travel in hexadecimal, at several times the cost.
        columns = getattr(context.invoked_statement, "selected_columns", ())
        if any(isinstance(column.type, FloatArray | sa.LargeBinary) for column in columns):
            cursor.format = Format.BINARY

    return engine


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise Unavailable from error
    except sa.exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorname", "")
        if state in _MISSING_TABLE_OR_COLUMN:
            raise NotMigrated from error
        unreachable = error.connection_invalidated or (isinstance(error, sa.exc.OperationalError) and not state)
        if unreachable or state.startswith(_PASSING_POSTGRES_STATES + _PASSING_SQLITE_ERRORS):
            raise Unavailable from error
        raise
