"""Commands for API keys."""

from typing import Annotated

import typer

from briareus_service.cli.operate import DataDir, open_database

commands = typer.Typer(name="keys", help="Create, list and revoke API keys.", no_args_is_help=True)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose key it is. `local` gets what was stored before any key existed.")],
    another: Annotated[bool, typer.Option("--another", help="Add a key to a name that has had one.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print a new key, which cannot be shown again. From the first key on, every call needs one."""
    from briareus_store import keys

    database = open_database(data_dir)
    with database.write() as connection:
        key = keys.create(connection, name, another)
        stranded = keys.has_stranded_jobs(connection)
    # A key made in the wrong folder would leave the service open, and its operator none the wiser.
    typer.echo(f"This key is for the service on the database {database.engine.url.database}.", err=True)
    if stranded:
        typer.echo("To reach the jobs made without a key, run `briareus keys create local`.", err=True)
    typer.echo(key)


@commands.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Show each key's id, name and state."""
    from briareus_store import keys

    with open_database(data_dir).read() as connection:
        for key in keys.every(connection):
            state = f"revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else "active"
            typer.echo(f"{key.id}\t{key.owner}\tcreated {key.created_at:%Y-%m-%d}\t{state}")


@commands.command()
def revoke(key_id: Annotated[str, typer.Argument(help="The id that `list` shows.")], data_dir: DataDir = None) -> None:
    """Make a key fail from the next request on. Its data stays."""
    from briareus_store import keys

    with open_database(data_dir).write() as connection:
        keys.revoke(connection, key_id)
    typer.echo(f"The key {key_id} is revoked.")
