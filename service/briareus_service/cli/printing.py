"""An analysis as a page of terminal text."""

from rich.console import Console
from rich.table import Table

from briareus import words
from briareus.analysis import Analysis


def print_analysis(name: str, analysis: Analysis) -> None:
    # With markup off and control characters replaced, users' text stays text.
    console = Console(markup=False, emoji=False, highlight=False)
    results, summary = analysis.results, analysis.results.summary
    size = f"{words.count(summary.rows, 'row')}, {words.count(len(results.columns), 'column')}"
    console.print(_inert(f"{name}: {size}"), style="bold")
    if summary.inputs and summary.outputs:
        verb = "predict" if len(summary.inputs) > 1 else "predicts"
        console.print(_inert(f"{words.listing(summary.inputs)} {verb} {words.listing(summary.outputs)}."))
    for notice in results.notices:
        console.print(_inert(f"Note: {notice.message}"), style="yellow")

    table = Table("Output", "Scaled as", "Nodes", "Median quantile error", "With no model", box=None, pad_edge=False)
    for model in results.models:
        errors = (f"{error or 0:.3f}" for error in (model.median_quantile_error, model.baseline_median_quantile_error))
        table.add_row(_inert(model.column), _inert(model.formula.output_axis.label), str(model.nodes), *errors)
    if results.models:
        console.print()
        console.print(table)


def _inert(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
