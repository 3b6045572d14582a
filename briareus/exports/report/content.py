"""The part of the report that is a job's own: its text, and the data for its charts."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

import jinja2
import polars as pl

from briareus import words
from briareus.checks.reasons import Finding
from briareus.exports.report import findings, opening
from briareus.exports.report.columns import column_view, shown_scaling
from briareus.exports.report.models import Portrait
from briareus.exports.report.page import asset, packed
from briareus.exports.report.plotted import Json
from briareus.exports.report.survey import Allowance, Survey
from briareus.fitted import Applied, Fitted
from briareus.results import Results
from briareus.scaling.transform import IDENTITY
from briareus.table.rows import Rows

MAX_NOTICES = 200


@dataclass(frozen=True)
class RowResults:
    """A job's rows, wherever they are kept. Each of these is gone through once at most."""

    blocks: Iterable[tuple[Rows, Applied]]
    """In order."""
    flagged: Iterable[Finding]
    """Highest score first."""
    texts: Callable[[], pl.DataFrame]
    """Reads every column as the file spells it, those set aside included."""


def report_content(name: str, results: Results, fitted: Fitted, rows: RowResults | None) -> bytes:
    """What `page.framed` makes a page of. Without `rows`, it shows what was learned and nothing else."""
    summary, allowance = results.summary, Allowance.of(len(results.columns))
    flagged, survey = [], None
    if rows and summary.rows:
        flagged = list(islice(rows.flagged, allowance.findings))
        survey = Survey.of(rows.blocks, summary.rows, [finding.row for finding in flagged], allowance)
    portraits = [Portrait(model, fitted, survey) for model in results.models]
    data = _chart_data(results, fitted, portraits, survey, allowance)
    if rows and survey and fitted.checker:
        given, suspected = findings.leaned_on(fitted.checker), sorted({finding.column for finding in flagged})
        expected = findings.expected_cells(fitted.checker, survey.drawn, suspected)
        for view in data["columns"]:
            view |= {"given": given.get(view["name"], []), "expected": expected.get(view["name"])}
        if flagged:
            partners = {other for name in suspected for other in (name, *given[name])}
            data["findings"] = list(map(findings.finding_view, flagged))
            data["suspect"] = findings.whole_rows(survey.suspect, rows.texts(), partners)

    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        asset("report.html")
    )
    return template.render(
        name=name,
        results=results,
        relations=opening.exact_first(results),
        summary=summary,
        headline=opening.headline(summary),
        sentences=opening.sentences(results, portraits, has_rows=rows is not None),
        has_rows=rows is not None,
        listed=len(flagged),
        flagged=sum(summary.flagged_cells.values()),
        notices=results.notices[:MAX_NOTICES],
        count=words.count,
        data=packed(json.dumps(data, separators=(",", ":"), allow_nan=False).encode()),
    ).encode(errors="replace")


def _chart_data(
    results: Results, fitted: Fitted, portraits: list[Portrait], survey: Survey | None, allowance: Allowance
) -> Json:
    reports = {report.column: report for report in results.scalings}
    shown = {column.name: IDENTITY for column in (*results.columns, *fitted.columns)}
    shown |= {own.column: shown_scaling(reports[own.column], own) for own in fitted.scalings}
    scalings, models = {name: [scaling] for name, scaling in shown.items()}, []
    for portrait in portraits:
        own = portrait.scalings(shown)
        models.append(portrait.view(own, allowance))
        for name, scaling in own.items():
            scalings[name].append(scaling)
    return {
        "rows": results.summary.rows,
        "counted": len(survey.counted.numbers) if survey else 0,
        "drawn": {"rows": survey.drawn.numbers.tolist(), "labels": survey.drawn.labels} if survey else None,
        "columns": [
            column_view(column, reports.get(column.name), scalings[column.name], survey)
            | {"flagged": results.summary.flagged_cells.get(column.name, 0)}
            for column in results.columns
        ],
        "models": models,
        "selection": results.selection.model_dump(include={"inputs", "fractal_dimension", "points", "steps"}),
        "findings": [],
    }
