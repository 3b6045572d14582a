"""The application: its routes, its workers and its OpenAPI document."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

import briareus_migrations
from briareus_service import problems
from briareus_service.dependencies import Backend
from briareus_service.routes import datasets, errors, health, jobs, results
from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_worker.dispatcher import Dispatcher
from briareus_worker.embedded import EmbeddedWorkers

DESCRIPTION = """Upload a table; Briareus learns its rules and names the cells that break them.

Start with `POST /v1/jobs?wait=60`. Errors are RFC 9457 problems with a stable `code`."""
# Room for the options and the multipart framing around a file of the largest size.
FORM_BYTES = 2**20


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        database = Database(settings)
        if settings.embedded:
            briareus_migrations.upgrade(database)
        dispatcher = _dispatcher(database, settings)
        app.state.backend = Backend(settings, database, dispatcher)
        dispatcher.start()
        try:
            yield
        finally:
            dispatcher.stop()
            database.engine.dispose()

    app: FastAPI = FastAPIOffline(
        title="Briareus",
        version=version("briareus"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=settings.limits.upload_bytes + FORM_BYTES,
    )
    problems.install(app)
    app.include_router(health.router)
    for resource in (jobs, datasets, results, errors):
        app.include_router(resource.router, prefix="/v1", responses=problems.documented(422, 503))
    _add_problem_schema(app)
    return app


def _dispatcher(database: Database, settings: Settings) -> Dispatcher:
    if settings.embedded:
        return EmbeddedWorkers(database, settings)
    from briareus_worker.celery_app import CeleryDispatcher

    return CeleryDispatcher(database, settings)


def _add_problem_schema(app: FastAPI) -> None:
    """FastAPI would list a response model only under `application/json`."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["schemas"]["Problem"] = problems.Problem.model_json_schema()
        return document

    app.openapi = openapi  # type: ignore[method-assign]
