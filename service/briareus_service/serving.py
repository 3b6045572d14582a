"""Running the application under uvicorn."""

import gc
import socket
import warnings

import uvicorn
from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from briareus.errors import InvalidOptions
from briareus_service.access import is_loopback
from briareus_service.app import create_app
from briareus_store import keys
from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_worker import logs

SHUTDOWN_SECONDS = 5


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Waiting clients get their jobs as they stand, where uvicorn would wait for them and then cut them off.
        assert isinstance(self.config.app, FastAPI)
        self.config.app.state.watcher.close()
        await super().shutdown(sockets)


def require_key_beyond_loopback(settings: Settings, database: Database) -> None:
    if not is_loopback(settings.host):
        with database.read() as connection:
            if not keys.every(connection):
                raise InvalidOptions(
                    f"Listening on {settings.host} would open the service to anyone who can reach it. "
                    "Make a key first, with `briareus keys create NAME`."
                )
    database.engine.dispose()


def serve(settings: Settings) -> None:
    logs.configure(settings.log_level)
    # FastAPI silences this false alarm as it declares a route, but our models are built later, on first use.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    config = uvicorn.Config(
        create_app(settings),
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    # A full collection of the libraries' objects would stall whichever request it fell on.
    gc.freeze()
    _Server(config).run()
