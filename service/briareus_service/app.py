"""The application: its routes and its workers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from briareus_service import backend, openapi, problems, routes
from briareus_service.access import Guard
from briareus_service.observing import Observer
from briareus_service.routes import metrics
from briareus_service.strays import refuse_stray_parameters
from briareus_service.waiting import Watcher
from briareus_store.settings import Settings

# Room for the options and the multipart framing around a file of the largest size.
FORM_BYTES = 2**20


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with backend.running(settings) as back:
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
    _add_routes(app, settings)
    openapi.install(app)
    return app


def _add_routes(app: FastAPI, settings: Settings) -> None:
    for router in routes.UNVERSIONED:
        app.include_router(router)
    common, checks = problems.documented(401, 403, 422, 500, 503), [Depends(refuse_stray_parameters)]
    for router in routes.V1:
        takes_tables = any(router is uploads for uploads in routes.UPLOADS)
        most = settings.limits.upload_bytes + FORM_BYTES if takes_tables else settings.max_json_bytes
        app.include_router(router, prefix="/v1", responses=common, dependencies=checks, max_body_size=most)
