"""Commands that need no server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from briareus.errors import BriareusError, InvalidOptions
from briareus_service.cli.operate import load_settings

if TYPE_CHECKING:
    from briareus.analysis import Analysis, Progress
    from briareus.checks.reasons import Finding
    from briareus.fitted import Fitted
    from briareus.options import Options

commands = typer.Typer()

Table = Annotated[Path, typer.Argument(help="The table.", show_default=False)]
OptionsJson = Annotated[str, typer.Option("--options", help="The job's options as JSON, as in the HTTP API.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print every result as JSON.")]
Top = Annotated[int, typer.Option(min=0, help="How many findings to print.")]
MinScore = Annotated[
    float | None, typer.Option(help="List the cells with this score or more, in place of the flagged ones.")
]
FindingsFile = Annotated[Path | None, typer.Option(help="Write every listed cell to this CSV file.")]
WorkbookFile = Annotated[
    Path | None, typer.Option(help="Write the table to this xlsx file, suspect cells highlighted.")
]
ReportFile = Annotated[Path | None, typer.Option(help="Write a report with charts to this HTML file.")]
Threads = Annotated[int | None, typer.Option(min=1, show_default="one a core")]

FAILED_VERDICT = 1


@commands.command()
def analyze(
    file: Table,
    options: OptionsJson = "{}",
    as_json: AsJson = False,
    top: Top = 10,
    min_score: MinScore = None,
    findings: FindingsFile = None,
    workbook: WorkbookFile = None,
    report: ReportFile = None,
    model: Annotated[Path | None, typer.Option(help="Write what was learned to this JSON file.")] = None,
    sql: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Print only the rules, as a PostgreSQL query of this table.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Find a table's rules and its suspect cells here, with no server."""
    from briareus.options import Options

    _refuse_overwriting([file], findings, workbook, report, model)
    found = _run(file, Options.parse(options), None, threads)
    if model:
        with _created(model) as out:
            out.write(found.model_file(file.name).model_dump_json().encode())
    listed = found.findings(min_score=min_score)
    _write_files(file.name, found, listed, findings, workbook, report)
    if sql is None:
        _print(file, found, listed, as_json, top)
    else:
        _print_sql(found, sql)


@commands.command()
def check(
    file: Table,
    against: Annotated[Path, typer.Option(help="An earlier table, or a model file.", show_default=False)],
    options: OptionsJson = "{}",
    as_json: AsJson = False,
    top: Top = 10,
    min_score: MinScore = None,
    findings: FindingsFile = None,
    workbook: WorkbookFile = None,
    report: ReportFile = None,
    threads: Threads = None,
) -> None:
    """Check a new table against an earlier one. Exits with 0 on pass or warn, 1 on fail, and 2 on an error."""
    from briareus.exports.model_file import ModelFile
    from briareus.options import Options
    from briareus.table.sources import as_source

    _refuse_overwriting([file, against], findings, workbook, report)
    given, earlier = Options.parse(options), as_source(against)
    try:
        if isinstance(earlier, bytes) and re.match(rb'\s*\{\s*"format"\s*:\s*"briareus-model"', earlier):
            fitted = ModelFile.parse(earlier).fitted
        else:
            fitted = _run(earlier, given, None, threads).fitted
    except BriareusError as error:
        raise BriareusError(f"In {against}: {error}") from None
    found = _run(file, given, fitted, threads)
    listed = found.findings(min_score=min_score)
    _write_files(file.name, found, listed, findings, workbook, report)
    _print(file, found, listed, as_json, top)
    if found.results.summary.verdict not in ("pass", "warn"):
        raise typer.Exit(FAILED_VERDICT)


def _run(table: object, options: "Options", reference: "Fitted | None", threads: int | None) -> "Analysis":
    from briareus import analysis

    with _progress_bar() as progress:
        limits = load_settings().limits
        return analysis.analyze(table, options, reference=reference, limits=limits, threads=threads, progress=progress)


def _write_files(
    name: str,
    found: "Analysis",
    listed: "list[Finding]",
    findings: Path | None,
    workbook: Path | None,
    report: Path | None,
) -> None:
    from briareus.exports.csv_files import csv_text, finding_frame

    if findings:
        with _created(findings) as out:
            out.writelines(text.encode() for text in csv_text([finding_frame(listed)]))
    if workbook:
        with _created(workbook) as out:
            found.write_workbook(out)
    if report:
        with _created(report) as out:
            out.write(found.report(name).encode())


def _print(file: Path, found: "Analysis", listed: "list[Finding]", as_json: bool, top: int) -> None:
    from briareus_service.cli.printing import print_analysis, print_json

    if as_json:
        print_json(found, listed)
    else:
        print_analysis(file.name, found, listed, top)


def _print_sql(found: "Analysis", table: str) -> None:
    export = found.sql(table)
    for model in export.models:
        if model.reason:
            typer.echo(f"{model.column!r} is left out. {model.reason}", err=True)
    typer.echo(export.query)


def _refuse_overwriting(inputs: list[Path], *outputs: Path | None) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InvalidOptions(
                f"{path} is named twice, and would be overwritten. Choose another name for the output."
            )
        taken.add(path.resolve())


@contextmanager
def _created(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise InvalidOptions(f"Cannot write {path}: {error.strerror}.") from None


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
