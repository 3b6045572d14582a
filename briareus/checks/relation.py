"""A rule that nearly every row obeys."""

from typing import Literal

import numpy as np
from typing_extensions import TypeAliasType

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

RelationKind = TypeAliasType("RelationKind", Literal["sum", "product", "copy", "order", "lookup"])


class Within(Document):
    """One category of rows."""

    column: str
    label: str


class Relation(Document):
    kind: RelationKind
    """The first of `columns` is: a constant plus multiples of the others; a constant times powers of the others;
    the same as the second; no earlier than the second; or settled by the second's label."""
    columns: list[str]
    within: Within | None = None
    """The category that it holds in, if not in all rows."""
    exact: bool = True
    """Whether it holds to within the rounding of the cells."""
    constant: float = 0.0
    coefficients: list[float] = []
    """The multiples, or the powers. For a lookup, the first column's level for each of the second's, or −1."""
    tolerance: float = 0.0
    relative_tolerance: float = 0.0
    roundings: list[float] = []
    """How far each of the other columns' cells may be from its unrounded value."""
    rows: int = 0
    """How many of the rows it was found in have all its cells."""
    obeying: int = 0

    def implied(self, cells: Cells) -> tuple[Floats, Floats]:
        """What it makes the first column, and how far the cell may be from that."""
        others = [cells[name] for name in self.columns[1:]]
        if self.kind == "lookup":
            table = np.array([*self.coefficients, -1])
            value = table[np.nan_to_num(others[0], nan=-1).astype(int)]
            return np.where(value < 0, np.nan, value), np.zeros(len(value))
        value, slack = np.full(len(others[0]), self.constant), np.zeros(len(others[0]))
        with np.errstate(all="ignore"):
            for x, coefficient, rounding in zip(others, self.coefficients, self.roundings, strict=True):
                value = value * x**coefficient if self.kind == "product" else value + coefficient * x
                if rounding:
                    slack += abs(coefficient) * rounding / (np.abs(x) if self.kind == "product" else 1)
            slack *= np.abs(value) if self.kind == "product" else 1
            return np.where(np.isinf(value), np.nan, value), self.tolerance + self.relative_tolerance * np.abs(
                value
            ) + slack

    def broken(self, cells: Cells, columns: dict[str, Column]) -> Floats:
        """1 for each row that breaks it, 0 for one that obeys, and NaN where it does not apply."""
        value, tolerance = self.implied(cells)
        gap = cells[self.columns[0]] - value
        applies = ~np.isnan(gap)
        if self.kind == "lookup":
            applies &= cells[self.columns[0]] >= 0
        if self.within:
            applies &= cells[self.within.column] == columns[self.within.column].level_codes[self.within.label]
        return np.where(applies, (-gap if self.kind == "order" else np.abs(gap)) > tolerance, np.nan)

    def describe(self) -> str:
        target, *others = map(words.quoted, self.columns)
        if self.kind == "lookup":
            return f"{others[0]} determines {target}"
        if self.kind == "order":
            return f"{target} is not before {others[0]}"
        terms = list(zip(self.coefficients, others, strict=True))
        formula = _product(self.constant, terms) if self.kind == "product" else _sum(self.constant, terms)
        where = f" where {words.quoted(self.within.column)} is {words.quoted(self.within.label)}" if self.within else ""
        return f"{target} {'=' if self.exact else '≈'} {formula}{where}"


def _sum(constant: float, terms: list[tuple[float, str]]) -> str:
    text = words.weighted_sum(0, sorted(terms, key=lambda term: term[0] < 0), digits=12)
    return f"{text} {'−' if constant < 0 else '+'} {words.number(abs(constant), 12)}" if constant else text


def _product(constant: float, terms: list[tuple[float, str]]) -> str:
    def power(name: str, exponent: float) -> str:
        return {1: name, 2: f"{name}²", 3: f"{name}³", 0.5: f"√{name}"}.get(exponent, f"{name}^{exponent:g}")

    above = [power(name, exponent) for exponent, name in terms if exponent > 0]
    if constant != 1 or not above:
        above.insert(0, words.number(constant, 12))
    return " / ".join([" × ".join(above), *(power(name, -exponent) for exponent, name in terms if exponent < 0)])
