"""Why a cell is suspect, in one sentence that a colleague can act on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from briareus import words
from briareus.checks.checker import Checker
from briareus.checks.relation import Relation
from briareus.checks.suspects import Suspect
from briareus.table.columns import Column
from briareus.table.rows import Cells

_SLIPS = {"decimal_point": "a moved decimal point", "wrong_sign": "a wrong sign", "swapped_digits": "swapped digits"}
_QUOTED_LENGTH = 40


@dataclass(frozen=True)
class Explainer:
    checker: Checker
    cells: Cells

    def reason(self, suspect: Suspect, broken: Sequence[Relation], unreadable: str | None) -> str:
        """`broken` holds the relations that the row breaks."""
        column = self.checker.columns[suspect.column]
        basis, advice = self._basis(suspect, broken), self._advice(suspect)
        cell = self.cells[column.name].item(suspect.row)
        if unreadable is not None:
            kind = "a date" if column.type == "datetime" else "a number"
            opening = f"{column.name} is {unreadable[:_QUOTED_LENGTH]!r}, which is not {kind}; "
        elif cell == suspect.expected:
            return f"{self._cell(column, suspect.row)}, as expected{basis}{advice}."
        else:
            opening = f"{column.name} is {_text(column, cell, max(_digits(column), _range_digits(suspect) + 1))}, but "
        return f"{opening}{_expectation(column, suspect)} is expected{basis}{advice}."

    def _cell(self, column: Column, row: int) -> str:
        return f"{column.name} is {_text(column, self.cells[column.name].item(row), _digits(column))}"

    def _basis(self, suspect: Suspect, broken: Sequence[Relation]) -> str:
        name = self.checker.columns[suspect.column].name
        if rules := [relation for relation in broken if name in relation.columns]:
            rule = min(rules, key=lambda relation: relation.columns[0] != name)
            return f", because {rule.describe()} in {rule.obeying:,} of {rule.rows:,} rows"
        known = []
        for place in self.checker.checks[suspect.column].given:
            other = self.checker.columns[place]
            if self.cells[other.name].item(suspect.row) >= (0 if other.levels else -math.inf):
                known.append(self._cell(other, suspect.row))
        return f" where {words.listing(known)}" if known else " in this column"

    def _advice(self, suspect: Suspect) -> str:
        columns = self.checker.columns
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
    """`Column.text`, by a shorter way for numbers: a large job writes a hundred thousand of these sentences."""
    if column.levels or column.type == "datetime":
        return column.text(cell)
    return words.number(cell, digits) + ("%" if column.unit == "%" else "")
