"""Commands that need no server."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from briareus_service.cli.operate import load_settings

if TYPE_CHECKING:
    from briareus.analysis import Progress

commands = typer.Typer()

OptionsJson = Annotated[str, typer.Option("--options", help="The job's options as JSON, as in the HTTP API.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print every result as JSON.")]
Threads = Annotated[int | None, typer.Option(min=1, show_default="one a core")]


@commands.command()
def analyze(
    file: Annotated[Path, typer.Argument(help="The table.")],
    options: OptionsJson = "{}",
    as_json: AsJson = False,
    threads: Threads = None,
) -> None:
    """Analyse a table here, with no server."""
    from briareus import analysis
    from briareus.options import Options
    from briareus_service.cli.printing import print_analysis

    with _progress_bar() as progress:
        limits = load_settings().limits
        found = analysis.analyze(file, Options.parse(options), limits=limits, threads=threads, progress=progress)
    if as_json:
        typer.echo(found.results.model_dump_json(indent=2))
    else:
        print_analysis(file.name, found)


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    from briareus.kernels import is_compiling

    class Stage(progress.ProgressColumn):
        def render(self, task: progress.Task) -> str:
            return "compiling kernels (once after an install)" if is_compiling() else task.description

    console = Console(stderr=True)
    columns = progress.BarColumn(), progress.TimeElapsedColumn(), Stage()
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, share: bar.update(task, description=stage, completed=share)
