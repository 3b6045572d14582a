"""What the routes work with, and the chores that run beside them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

import anyio
import sqlalchemy as sa

from briareus_store import removal, tallies
from briareus_store.database import Database
from briareus_store.errors import Unavailable
from briareus_store.keys import KnownCallers
from briareus_store.settings import Settings
from briareus_worker.dispatcher import Dispatcher
from briareus_worker.embedded import EmbeddedWorkers
from briareus_worker.periodic import Periodic

P = ParamSpec("P")
T = TypeVar("T")

# A frozen database accepts connections and never answers, so no timeout of the driver's would notice it.
READ_SECONDS = 10
PURGE_SECONDS, FOLD_SECONDS, EXPIRE_SECONDS = 2, 60, 600


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    dispatcher: Dispatcher
    callers: KnownCallers

    async def read(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a quick query from the event loop."""

        def run() -> T:
            with self.database.read() as connection:
                return query(connection, *args, **kwargs)

        with anyio.move_on_after(READ_SECONDS):
            return await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
        raise Unavailable


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Backend]:
    database = Database(settings)
    dispatcher, callers = _dispatcher(database, settings), KnownCallers(database)
    services: list[Dispatcher | Periodic] = [
        dispatcher,
        Periodic("Purging", partial(removal.purge, database), PURGE_SECONDS),
        Periodic("Folding the metrics", partial(_fold_tallies, database), FOLD_SECONDS),
    ]
    if settings.retention_days:
        expire = partial(removal.expire, database, settings.retention_days)
        services.append(Periodic("Retention", expire, EXPIRE_SECONDS))
    for service in services:
        service.start()
    try:
        yield Backend(settings, database, dispatcher, callers)
    finally:
        await callers.glance.close()
        for service in services:
            service.stop()
        database.engine.dispose()


def _dispatcher(database: Database, settings: Settings) -> Dispatcher:
    if settings.embedded:
        return EmbeddedWorkers(database, settings)
    from briareus_worker.celery_app import CeleryDispatcher, make_app

    return CeleryDispatcher(database, make_app(settings))


def _fold_tallies(database: Database) -> None:
    with database.write() as connection:
        tallies.fold(connection)
