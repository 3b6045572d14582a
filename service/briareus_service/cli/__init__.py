"""The `briareus` command. Commands import what they need when they run, so that `--help` is instant."""

import sys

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


def main() -> None:
    try:
        app()
    except BriareusError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
