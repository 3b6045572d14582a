"""The application: its routes and its workers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from briareus_service import backend, openapi, problems
from briareus_service.access import Guard
from briareus_service.observing import Observer
from briareus_service.routes import (
    aliases,
    datasets,
    errors,
    findings,
    health,
    home,
    jobs,
    metrics,
    model_files,
    report,
    results,
    scoring,
    searches,
    sql,
    submissions,
    workbook,
)
from briareus_service.waiting import Watcher
from briareus_store.settings import Settings

# Room for the options and the multipart framing around a file of the largest size.
FORM_BYTES = 2**20


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with backend.running(settings) as back:
            app.state.backend, app.state.watcher = back, Watcher(back)
            yield

    app: FastAPI = FastAPIOffline(
        title="Briareus",
        version=version("briareus"),
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    problems.install(app, settings)
    app.state.request_seconds = metrics.request_histogram()
    app.add_middleware(Guard)
    app.add_middleware(Observer, seconds=app.state.request_seconds)
    app.include_router(home.router)
    app.include_router(health.router)
    app.include_router(metrics.router)
    common = problems.documented(401, 403, 422, 500, 503)
    # Routes are tried in order, and scoring is the one whose callers count microseconds.
    app.include_router(scoring.router, prefix="/v1", responses=common, max_body_size=settings.max_json_bytes)
    for uploads in submissions.uploads, datasets.uploads:
        app.include_router(
            uploads, prefix="/v1", responses=common, max_body_size=settings.limits.upload_bytes + FORM_BYTES
        )
    for resource in (
        submissions,
        jobs,
        datasets,
        aliases,
        results,
        searches,
        errors,
        findings,
        workbook,
        report,
        model_files,
        sql,
    ):
        app.include_router(resource.router, prefix="/v1", responses=common, max_body_size=settings.max_json_bytes)
    openapi.install(app)
    return app
