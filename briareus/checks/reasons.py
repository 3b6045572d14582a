"""A suspect cell in the user's terms, with one sentence on why that a colleague can act on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from briareus import words
from briareus.checks.checker import Checker
from briareus.checks.relation import Relation
from briareus.checks.slips import Slip
from briareus.checks.suspects import Suspect
from briareus.documents import described
from briareus.table.columns import CellValue, Column

_SLIPS = {"decimal_point": "a moved decimal point", "wrong_sign": "a wrong sign", "swapped_digits": "swapped digits"}
_QUOTED_LENGTH = 40


@described
@dataclass(slots=True)
class Finding:
    """A cell that does not suit the rest of its row."""

    row: int
    """Counting data rows, or records, from 1."""
    line: int
    """The row number that a spreadsheet shows for the uploaded file."""
    key: str | None
    column: str
    value: CellValue | None
    expected: CellValue | None
    low: CellValue | None
    """`low` to `high` holds 99% of right values. Null for a label."""
    high: CellValue | None
    deviation: float | None
    """How far the value is from the expected one; for dates, in days."""
    score: float
    """The evidence, in powers of ten: at 6, the row is a million times likelier if this cell is wrong."""
    flagged: bool
    alternatives: list[str]
    """Other columns of the row that could as well be the wrong one."""
    slip: Slip | None
    reason: str


def worded(
    checker: Checker,
    suspect: Suspect,
    row: int,
    line: int,
    key: str | None,
    cell: float,
    given: Sequence[float],
    broken: Sequence[Relation] = (),
    unreadable: str | None = None,
) -> Finding:
    """`given` has the row's cells in the columns that this one's check leans on, and `broken` the rules it breaks."""
    column = checker.columns[suspect.column]
    shown: Sequence[CellValue | None] = cell, suspect.expected, suspect.low, suspect.high
    if column.nominal:
        shown = column.value(cell), column.value(suspect.expected), None, None
    elif column.type == "datetime":
        shown = [column.value(day) for day in (cell, suspect.expected, suspect.low, suspect.high)]
    return Finding(
        row=row,
        line=line,
        key=key,
        column=column.name,
        value=shown[0] if unreadable is None else unreadable,
        expected=shown[1],
        low=shown[2],
        high=shown[3],
        deviation=None if column.nominal or unreadable is not None else abs(cell - suspect.expected),
        score=suspect.score,
        flagged=suspect.score >= checker.threshold,
        alternatives=[checker.columns[other].name for other in suspect.alternatives],
        slip=suspect.slip,
        reason=f"{_claim(column, suspect, cell, unreadable)}{_basis(checker, suspect, given, broken)}"
        f"{_advice(checker.columns, suspect)}.",
    )


def _claim(column: Column, suspect: Suspect, cell: float, unreadable: str | None) -> str:
    if unreadable is not None:
        kind = "a date" if column.type == "datetime" else "a number"
        opening = f"{column.name} is {unreadable[:_QUOTED_LENGTH]!r}, which is not {kind};"
    elif cell == suspect.expected:
        return f"{column.name} is {_text(column, cell, _digits(column))}, as expected"
    else:
        opening = f"{column.name} is {_text(column, cell, max(_digits(column), _range_digits(suspect) + 1))}, but"
    return f"{opening} {_expectation(column, suspect)} is expected"


def _basis(checker: Checker, suspect: Suspect, given: Sequence[float], broken: Sequence[Relation]) -> str:
    name = checker.columns[suspect.column].name
    if rules := [relation for relation in broken if name in relation.columns]:
        rule = min(rules, key=lambda relation: relation.columns[0] != name)
        return f", because {rule.describe()} in {rule.obeying:,} of {rule.rows:,} rows"
    others = (checker.columns[place] for place in checker.checks[suspect.column].given)
    known = [
        f"{other.name} is {_text(other, cell, _digits(other))}"
        for other, cell in zip(others, given, strict=False)
        if cell >= (0 if other.nominal else -math.inf)
    ]
    return f" where {words.listing(known)}" if known else " in this column"


def _advice(columns: list[Column], suspect: Suspect) -> str:
    if suspect.outranked_by is not None:
        return f"; {columns[suspect.outranked_by].name} is more likely the wrong cell"
    if suspect.swapped_with is not None:
        return f"; it seems to have changed places with {columns[suspect.swapped_with].name}"
    advice = ""
    if suspect.slip in _SLIPS:
        advice = f"; it may be {words.number(suspect.meant, 12)} with {_SLIPS[suspect.slip]}"
    elif suspect.slip == "zero":
        advice = "; the zero may stand for a missing value"
    others = [columns[other].name for other in suspect.alternatives]
    if advice and others:
        return f"{advice}, though {words.listing(others, 'or')} could as well be the wrong cell"
    return f"; the data cannot tell whether {words.listing(['it', *others], 'or')} is wrong" if others else advice


def _expectation(column: Column, suspect: Suspect) -> str:
    expected, low, high = suspect.expected, suspect.low, suspect.high
    if column.nominal or not high > low:
        return _text(column, expected, 12)
    digits = _range_digits(suspect)
    about = f"about {_text(column, expected, digits)}"
    if high - low < 1.5 * column.step:
        return about
    return f"{about} ({_text(column, low, digits)} to {_text(column, high, digits)})"


def _range_digits(suspect: Suspect) -> int:
    """Two digits of the range's width, and no more than that."""
    low, high = suspect.low, suspect.high
    return min(14, 2 + max(0, math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))))) if high > low else 14


def _digits(column: Column) -> int:
    """A rounded cell is quoted whole. The last digits of a computed one would only be in the way."""
    return 15 if column.step else 6


def _text(column: Column, cell: float, digits: int) -> str:
    return column.text(cell, digits) + ("%" if column.unit == "%" else "")
