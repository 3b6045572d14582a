"""Commands that run the service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from briareus.errors import InvalidOptions

if TYPE_CHECKING:
    from briareus_store.database import Database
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


def open_database(data_dir: Path | None) -> "Database":
    """As `serve` would find it: an embedded one is created or migrated if need be."""
    import briareus_migrations
    from briareus_store.database import Database

    settings = load_settings(data_dir=data_dir)
    database = Database(settings)
    if settings.embedded:
        briareus_migrations.upgrade(database)
    return database


@commands.command()
def serve(
    host: Annotated[
        str | None,
        typer.Option(help="The address to listen on; beyond loopback needs a key.", show_default="127.0.0.1"),
    ] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
) -> None:
    """Serve the API: alone on SQLite, or on PostgreSQL and Celery if their URLs are set."""
    from briareus_service import serving

    settings = load_settings(host=host, port=port, data_dir=data_dir, workers=workers)
    serving.require_key_beyond_loopback(settings, open_database(data_dir))
    name = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"http://{name}:{settings.port}"
    typer.echo(f"Briareus is starting at {address} (API docs: {address}/docs). Open it, or try:")
    typer.echo(f"  curl -F file=@examples/orders.csv '{address}/v1/jobs?wait=60'")
    serving.serve(settings)


@commands.command()
def worker(workers: Workers = None) -> None:
    """Run steps from the broker."""
    settings = _worker_settings(workers)
    from briareus_worker.celery_app import run_worker

    run_worker(settings)


@commands.command()
def ping_worker() -> None:
    """Succeed if a worker on this host answers through the broker; for health checks."""
    from briareus_worker.celery_app import worker_answers

    if not worker_answers(_worker_settings()):
        typer.echo("No worker on this host answers.", err=True)
        raise typer.Exit(1)


def _worker_settings(workers: int | None = None) -> "Settings":
    settings = load_settings(workers=workers)
    if settings.embedded:
        raise InvalidOptions("A worker needs BRIAREUS_DATABASE_URL and BRIAREUS_BROKER_URL; `serve` alone needs none.")
    return settings


@commands.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to date."""
    import briareus_migrations
    from briareus_store.database import Database

    briareus_migrations.upgrade(Database(load_settings(data_dir=data_dir)))
    typer.echo("The database is up to date.")


@commands.command()
def backup(folder: Annotated[Path, typer.Argument(help="A folder to create.")], data_dir: DataDir = None) -> None:
    """Copy the embedded database, even while it is in use. To restore it, serve from the copy."""
    from briareus_store.backup import back_up

    back_up(load_settings(data_dir=data_dir), folder)
    typer.echo(f"The backup is whole. To restore it: briareus serve --data-dir {folder}")
