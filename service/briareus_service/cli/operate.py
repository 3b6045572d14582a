"""Commands that run the service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from briareus.errors import InvalidOptions

if TYPE_CHECKING:
    from briareus_store.settings import Settings

commands = typer.Typer()

DataDir = Annotated[
    Path | None, typer.Option(help="Where the embedded database is kept.", show_default="briareus-data")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes.", show_default="one a core, up to 4")]


def load_settings(**given: Any) -> "Settings":
    from pydantic import ValidationError

    from briareus_store.settings import Settings

    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        from briareus.options import describe_faults

        raise InvalidOptions(describe_faults(error.errors(), ("settings",))) from None


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    data_dir: DataDir = None,
    workers: Workers = None,
) -> None:
    """Serve the API: alone on SQLite, or on PostgreSQL and Celery if their URLs are set."""
    import uvicorn

    from briareus_service.app import create_app

    app = create_app(load_settings(data_dir=data_dir, workers=workers))
    address = f"http://{host}:{port}"
    typer.echo(f"Briareus is starting at {address}, with its API docs at {address}/docs. Try:")
    typer.echo(f"  curl -F file=@examples/orders.csv '{address}/v1/jobs?wait=60'")
    uvicorn.run(app, host=host, port=port, log_level="warning", timeout_graceful_shutdown=5)


@commands.command()
def worker(workers: Workers = None) -> None:
    """Run steps from the broker."""
    settings = load_settings(workers=workers)
    if settings.embedded:
        raise InvalidOptions("A worker needs BRIAREUS_DATABASE_URL and BRIAREUS_BROKER_URL; `serve` alone needs none.")
    from briareus_worker.celery_app import run_worker

    run_worker(settings)


@commands.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to date."""
    import briareus_migrations
    from briareus_store.database import Database

    briareus_migrations.upgrade(Database(load_settings(data_dir=data_dir)))
    typer.echo("The database is up to date.")
