"""An analysis as a page of terminal text."""

import sys

from pydantic_core import to_json
from rich.console import Console
from rich.table import Table

from briareus import words
from briareus.analysis import Analysis
from briareus.checks.reasons import Finding
from briareus.models.report import ModelReport
from briareus.results import Summary

MOST_LISTED = 12
_VERDICT_STYLES = {"pass": "bold green", "warn": "bold yellow", "fail": "bold red"}


def print_json(analysis: Analysis, findings: list[Finding]) -> None:
    everything = dict(analysis.results) | {"findings": findings}
    sys.stdout.buffer.write(to_json(everything, indent=2) + b"\n")


def print_analysis(name: str, analysis: Analysis, findings: list[Finding], top: int) -> None:
    # With markup off and control characters replaced, users' text stays text.
    console = Console(markup=False, emoji=False, highlight=False)

    def say(text: str, style: str | None = None) -> None:
        console.print(_inert(text), style=style, soft_wrap=True)

    results, summary = analysis.results, analysis.results.summary
    say(f"{name}: {words.count(summary.rows, 'row')}, {words.count(len(results.columns), 'column')}", "bold")
    if summary.verdict:
        say(f"{summary.verdict.upper()}: {summary.verdict_reason}", _VERDICT_STYLES[summary.verdict])
    elif summary.inputs and summary.outputs:
        verb = "predict" if len(summary.inputs) > 1 else "predicts"
        say(f"{words.listing(summary.inputs)} {verb} {words.listing(summary.outputs)}.")
    for notice in (notice for notice in results.notices if notice.message not in (summary.verdict_reason or "")):
        say(f"Note: {notice.message}", "yellow")

    if not summary.verdict:
        if results.models:
            console.print("", _models(results.models[:MOST_LISTED]))
            _say_the_rest(console, len(results.models) - MOST_LISTED, "--json")
        for place, relation in enumerate(results.relations[:MOST_LISTED]):
            if place == 0:
                console.print("\nRules", style="bold")
            say(f"{relation.text}  ({relation.obeying:,} of {relation.rows:,} rows)")
        _say_the_rest(console, len(results.relations) - MOST_LISTED, "--json")
    if summary.threshold is not None and summary.rows:
        console.print(f"\n{_headline(summary, findings)}", style="bold")
        if findings[:top]:
            console.print(_findings(findings[:top]))
        _say_the_rest(console, len(findings) - top, "--findings FILE")


def _headline(summary: Summary, findings: list[Finding]) -> str:
    rows = len({finding.row for finding in findings})
    found = f"{words.count(len(findings), 'suspect cell')} in {words.count(rows, 'row')}"
    gaps = {"partly checked": summary.partly_checked_rows, "unchecked": summary.unchecked_rows}
    caveats = ", ".join(f"{words.count(rows, 'row')} {state}" for state, rows in gaps.items() if rows)
    return (found if findings else "No cell is flagged") + (f" ({caveats})" if caveats else "")


def _models(models: list[ModelReport]) -> Table:
    table = Table("Output", "Scaled as", "Nodes", "Median quantile error", "With no model", box=None, pad_edge=False)
    for model in models:
        errors = (f"{error or 0:.3f}" for error in (model.median_quantile_error, model.baseline_median_quantile_error))
        table.add_row(_inert(model.column), _inert(model.formula.output_axis.label), str(model.nodes), *errors)
    return table


def _findings(findings: list[Finding]) -> Table:
    keyed = any(finding.key for finding in findings)
    table = Table("Line", *["Key"] * keyed, "Score", "Why", box=None, pad_edge=False)
    for finding in findings:
        key = [_inert(finding.key or "")[:24]] * keyed
        table.add_row(str(finding.line), *key, f"{finding.score:.1f}", _inert(finding.reason))
    return table


def _say_the_rest(console: Console, count: int, option: str) -> None:
    if count > 0:
        console.print(f"… and {count:,} more; see {option}", style="dim")


def _inert(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
