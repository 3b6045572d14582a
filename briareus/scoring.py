"""Check single records against what a job learned. Results are plain dicts, as batches must be quick."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from briareus.checks.checker import Checker
from briareus.checks.reasons import Finding
from briareus.documents import Notice, described
from briareus.fitted import Applied, Fitted
from briareus.table.columns import CellValue, Column
from briareus.table.records import read_records
from briareus.table.rows import Rows


@described
class Prediction(TypedDict):
    """One output's prediction for a record."""

    column: str
    predicted: CellValue | None
    quantile_error: float | None
    """Null if the record lacks this output."""
    extrapolated: bool
    """Whether an input lies beyond the values seen. The prediction stays within a margin of those."""


class ExpectedCell(TypedDict):
    """What an empty field should be."""

    column: str
    expected: CellValue | None
    low: CellValue | None
    high: CellValue | None


@described
class Scored(TypedDict):
    """One record's result."""

    status: Literal["normal", "flagged", "unchecked"]
    score: float | None
    """The highest of its cells' scores; null if it is unchecked."""
    findings: list[Finding]
    predictions: list[Prediction]
    expected: list[ExpectedCell]
    """With `expect_missing`, what each empty field should be."""
    notices: list[Notice]


def score_records(
    fitted: Fitted, records: Sequence[Mapping[str, object]], expect_missing: bool = False
) -> list[Scored]:
    rows, notices = read_records(records, fitted.columns)
    applied = fitted.apply(rows, runners_up=False)
    scores = applied.checked.scores.tolist() if applied.checked else [np.nan] * len(records)
    results: list[Scored] = [
        {"status": "normal", "score": score, "findings": [], "predictions": [], "expected": [], "notices": own}
        for score, own in zip(scores, notices, strict=True)
    ]
    extrapolated = [False] * len(records)
    for row, column, notice in _cell_notices(fitted, rows):
        results[row]["notices"].append(notice)
        extrapolated[row] |= column.role == "input" and notice.code == "beyond_range"
    _add_predictions(results, fitted, applied, extrapolated)
    for row in np.flatnonzero(np.isnan(scores)).tolist():
        results[row].update({"status": "unchecked", "score": None})
    for finding in applied.checked.findings if applied.checked else ():
        results[finding.row - 1]["status"] = "flagged"
        results[finding.row - 1]["findings"].append(finding)
    if expect_missing and fitted.checker:
        for row, expected in _expected_cells(fitted.checker, rows):
            results[row]["expected"].append(expected)
    return results


def _add_predictions(results: list[Scored], fitted: Fitted, applied: Applied, extrapolated: list[bool]) -> None:
    for name, predicted in applied.predicted.items():
        column, values = fitted.by_name[name], predicted.tolist()
        values = values if column.type in ("continuous", "integer") else map(column.value, values)
        for result, value, error, beyond in zip(
            results, values, applied.errors[name].tolist(), extrapolated, strict=True
        ):
            result["predictions"].append(
                {
                    "column": name,
                    "predicted": value,
                    "quantile_error": error if error >= 0 else None,
                    "extrapolated": beyond,
                }
            )


def _cell_notices(fitted: Fitted, rows: Rows) -> Iterator[tuple[int, Column, Notice]]:
    """For each cell that is missing, or is a number beyond those seen."""
    columns, low, high = fitted.ranges
    cells = np.array([rows.cells[column.name] for column in columns]).T
    unreadable = {(row - 1, name) for row, name, _ in rows.unreadable.iter_rows()} if len(rows.unreadable) else ()
    for row, place in np.argwhere(~((cells >= low) & (cells <= high))).tolist():
        column, name = columns[place], columns[place].name
        if not np.isnan(cells[row, place]):
            message = f"{name} is beyond the range seen, {column.text(low[place])} to {column.text(high[place])}."
            yield row, column, Notice(code="beyond_range", column=name, message=message)
        elif (row, name) not in unreadable:
            yield (
                row,
                column,
                Notice(code="missing_value", column=name, message=f"{name} is empty, so it is not checked."),
            )


def _expected_cells(checker: Checker, rows: Rows) -> Iterator[tuple[int, ExpectedCell]]:
    places, columns = np.nonzero(np.isnan([rows.cells[name] for name in checker.places]).T)
    expectation = checker.expectations(rows.cells, places.copy(), columns.copy())
    for row, place, *cells in zip(places.tolist(), columns.tolist(), *expectation, strict=True):
        column = checker.columns[place]
        expected, low, high = (
            column.value(cell) if i == 0 or not column.nominal else None for i, cell in enumerate(cells)
        )
        yield row, {"column": column.name, "expected": expected, "low": low, "high": high}
