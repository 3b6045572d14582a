"""What the report shows of the findings: each with its whole row, and what is expected of its peers."""

import numpy as np
import polars as pl

from briareus.checks.checker import Checker
from briareus.checks.reasons import Finding
from briareus.exports.report.plotted import Json, plotted
from briareus.exports.report.survey import Picked, clipped, row_label

# How many characters the suspect rows' cells may come to, all told.
TEXT_BUDGET = 1_000_000


def finding_view(finding: Finding) -> Json:
    shown = {name: getattr(finding, name) for name in ("row", "line", "column", "value", "expected", "low", "high")}
    shown = {
        name: clipped(value) if isinstance(value, str) and name != "column" else value for name, value in shown.items()
    }
    return shown | {
        "key": finding.key and row_label(finding.key, finding.line),
        "score": round(finding.score, 1),
        "alternatives": finding.alternatives,
        "reason": clipped(finding.reason, 1000),
    }


def whole_rows(suspect: Picked, texts: pl.DataFrame, partners: set[str]) -> Json:
    """The rows as the file spells them, and the cells that a chart may need. Both are by column."""
    written = texts[suspect.numbers - 1].get_columns()
    longest = 200
    while longest > 25 and sum(c.str.len_chars().clip(0, longest).sum() for c in written) > TEXT_BUDGET:
        longest //= 2
    return {
        "rows": suspect.numbers.tolist(),
        "texts": [[column.name, [text and clipped(text, longest) for text in column]] for column in written],
        "cells": [[name, plotted(cells, extra_digits=2)] for name, cells in suspect.cells.items() if name in partners],
    }


def leaned_on(checker: Checker) -> dict[str, list[str]]:
    """For each checked column, those that say most about what it should hold."""
    given = {}
    for column, check in zip(checker.columns, checker.checks, strict=True):
        ruled = [name for rule in checker.relations if column.name in rule.columns for name in rule.columns]
        names = dict.fromkeys([*(checker.columns[other].name for other in check.given), *ruled])
        given[column.name] = [name for name in names if name != column.name][:6]
    return given


def expected_cells(checker: Checker, drawn: Picked, names: list[str]) -> dict[str, list[float | None]]:
    """What the checks expect in these columns, for every row that is drawn."""
    if not names:
        return {}
    count = len(drawn.numbers)
    rows, columns = np.tile(np.arange(count), len(names)), np.repeat([checker.places[name] for name in names], count)
    expected = checker.expectations(drawn.cells, rows, columns)[0].reshape(-1, count)
    return dict(zip(names, map(plotted, expected), strict=True))
