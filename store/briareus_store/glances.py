"""One small query, again and again, from an event loop: a trip to a thread and the pool would cost five times more."""

import asyncio
import sqlite3
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from briareus_store.database import TCP, Database

if TYPE_CHECKING:
    import psycopg

PATIENCE_SECONDS = 1

Row = tuple[Any, ...]


class Glance:
    """It has a connection of its own, and gives no row if that is busy or broken. The caller then asks the pool."""

    def __init__(self, database: Database, query: sa.Select[*Row]) -> None:
        self._engine = database.engine
        self._query = query.compile(database.engine)
        self._text, self._constants = str(self._query), self._query.params
        self._sqlite: sqlite3.Connection | None = None
        self._postgres: psycopg.AsyncConnection | None = None
        self._asking: asyncio.Task[Row | None] | None = None

    async def row(self, parameters: dict[str, str]) -> Row | None:
        if self._engine.name == "sqlite":
            return self._ask_sqlite(self._constants | parameters)
        if self._asking and not self._asking.done():
            return None
        # A query that hangs is left to itself, since cancelling it would hang too.
        asking = self._asking = asyncio.create_task(self._ask_postgres(self._constants | parameters))
        await asyncio.wait([asking], timeout=PATIENCE_SECONDS)
        return asking.result() if asking.done() else None

    async def close(self) -> None:
        if self._sqlite:
            self._sqlite.close()
        if self._postgres:
            await self._postgres.close()

    def _ask_sqlite(self, parameters: dict[str, Any]) -> Row | None:
        """Its readers never wait for writers, so this holds up the loop for microseconds."""
        try:
            self._sqlite = self._sqlite or sqlite3.connect(str(self._engine.url.database), timeout=0)
            rows = self._sqlite.execute(self._text, [parameters[name] for name in self._query.positiontup or ()])
            return next(iter(rows.fetchall()), None)
        except sqlite3.Error:
            return None

    async def _ask_postgres(self, parameters: dict[str, Any]) -> Row | None:
        import psycopg

        try:
            if self._postgres is None or self._postgres.closed:
                address = self._engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
                self._postgres = await psycopg.AsyncConnection.connect(
                    address, autocommit=True, application_name="briareus", **TCP
                )
            return await (await self._postgres.execute(self._text, parameters)).fetchone()
        except psycopg.Error:
            return None
