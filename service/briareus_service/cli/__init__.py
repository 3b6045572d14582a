"""The `briareus` command. Commands import what they need when they run, so that `--help` is instant."""

import sys
from typing import Annotated

import typer

from briareus.errors import BriareusError
from briareus_service.cli import analyze, keys, operate

app = typer.Typer(
    help="Learn the rules of a table, and find the cells that break them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(analyze.commands)
app.add_typer(operate.commands)
app.add_typer(keys.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"briareus {version('briareus')}")
        raise typer.Exit


@app.callback()
def _common(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except BriareusError as error:
        typer.echo(f"error: {error}", err=True)
        # An operator may see what the database said, as a caller of the API may not.
        if error.code == "unavailable" and (cause := getattr(error.__cause__, "orig", None)):
            typer.echo(f"cause: {cause}", err=True)
        sys.exit(2)
