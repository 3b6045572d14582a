"""A rule that nearly every row obeys."""

from typing import Literal, Self

import numpy as np
from typing_extensions import TypeAliasType

from briareus import words
from briareus.arrays import Bools, Floats
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

RelationKind = TypeAliasType("RelationKind", Literal["sum", "product", "copy", "order", "lookup"])
Terms = list[tuple[float, str]]


class Within(Document):
    """One category of rows."""

    column: str
    label: str


class Omen(Document):
    """The rows that have this label or number, or else those without the `usual` one. None means usually empty."""

    column: str
    label: str | None = None
    number: float | None = None
    usual: float | None = None
    rows: int = 0
    """How many of the sample's rows it sets apart."""

    def shows(self, cells: Floats, column: Column) -> Bools:
        if self.label is not None:
            return np.asarray(cells == column.level_codes[self.label])
        if self.number is not None:
            return np.asarray(cells == self.number)
        return ~np.isnan(cells) if self.usual is None else np.abs(cells - self.usual) > 0

    def describe_absence(self) -> str:
        if self.label is not None:
            return f"{words.quoted(self.column)} is not {words.quoted(self.label)}"
        if self.number is not None:
            return f"{words.quoted(self.column)} is not {words.number(self.number, 12)}"
        return f"{words.quoted(self.column)} is {'empty' if self.usual is None else words.number(self.usual, 12)}"


class Relation(Document):
    kind: RelationKind
    """The first of `columns` is: a constant plus multiples of the others; a constant times powers of the others;
    the same as the second; no earlier than the second; or settled by the second's label."""
    columns: list[str]
    within: Within | None = None
    """The category that it holds in, if not in all rows."""
    unless: list[Omen] = []
    """It does not apply to the rows that show one of these."""
    exact: bool = True
    """Whether it holds to within the rounding of the cells."""
    constant: float = 0.0
    coefficients: list[float] = []
    """The multiples, or the powers. For a lookup, the first column's level for each of the second's, or −1."""
    rates: dict[str, float] = {}
    """Each of these columns enters a product as 1 + rate × cell, like a discount or a tax."""
    added: list[str] = []
    """A multiple of each of these is added to a product, like a charge for shipping."""
    optional: list[str] = []
    """In these, an empty cell counts as 0."""
    floor: float | None = None
    ceiling: float | None = None
    """The first column is held between these, like a fee with a minimum."""
    tolerance: float = 0.0
    relative_tolerance: float = 0.0
    roundings: list[float] = []
    """How far each term may be from its unrounded value."""
    rows: int = 0
    """How many of the sample's rows it applies to."""
    obeying: int = 0

    @property
    def terms(self) -> list[str]:
        """The columns, as the rule's text has them."""
        return [_term(words.quoted(name), self.rates.get(name, 0)) for name in self.columns]

    def without(self, omen: Omen) -> Self:
        return self.model_copy(update={"unless": [*self.unless, omen]})

    def split(self, others: list[str]) -> tuple[Terms, Terms]:
        """The coefficients with a text for each other column: those of the rule's kind, and those that are `added`."""
        own: Terms = []
        added: Terms = []
        for name, coefficient, text in zip(self.columns[1:], self.coefficients, others, strict=True):
            (added if name in self.added else own).append((coefficient, text))
        return own, added

    def implied(self, cells: Cells) -> tuple[Floats, Floats]:
        """What it makes the first column, and how far the cell may be from that."""
        first = cells[self.columns[1]]
        if self.kind == "lookup":
            table = np.array([*self.coefficients, -1])
            value = table[np.nan_to_num(first, nan=-1).astype(int)]
            return np.where(value < 0, np.nan, value), np.zeros(len(value))
        value, slack, extra = np.full(len(first), self.constant), np.zeros(len(first)), np.zeros(len(first))
        with np.errstate(all="ignore"):
            for name, coefficient, rounding in zip(self.columns[1:], self.coefficients, self.roundings, strict=True):
                x = np.nan_to_num(cells[name]) if name in self.optional else cells[name]
                x = as_term(x, self.rates.get(name, 0))
                if name in self.added:
                    extra += coefficient * x
                    continue
                value = value * x**coefficient if self.kind == "product" else value + coefficient * x
                if rounding:
                    slack += abs(coefficient) * rounding / (np.abs(x) if self.kind == "product" else 1)
            slack *= np.abs(value) if self.kind == "product" else 1
            tolerance = self.tolerance + self.relative_tolerance * np.abs(value) + slack
            value = np.where(np.isinf(value), np.nan, value + extra)
        for hold, limit in (np.maximum, self.floor), (np.minimum, self.ceiling):
            value = value if limit is None else hold(value, limit)
        return value, tolerance

    def broken(self, cells: Cells, columns: dict[str, Column]) -> Floats:
        """1 for each row that breaks it, 0 for one that obeys, and NaN where it does not apply."""
        value, tolerance = self.implied(cells)
        gap = cells[self.columns[0]] - value
        applies = ~np.isnan(gap)
        if self.kind == "lookup":
            applies &= cells[self.columns[0]] >= 0
        if self.within:
            applies &= cells[self.within.column] == columns[self.within.column].level_codes[self.within.label]
        for omen in self.unless:
            applies &= ~omen.shows(cells[omen.column], columns[omen.column])
        return np.where(applies, (-gap if self.kind == "order" else np.abs(gap)) > tolerance, np.nan)

    def describe(self) -> str:
        target, *others = self.terms
        if self.kind == "lookup":
            return f"{others[0]} determines {target}"
        if self.kind == "order":
            return f"{target} is not before {others[0]}"
        terms, added = self.split(others)
        formula = _product(self.constant, terms) if self.kind == "product" else _sum(self.constant, terms)
        limits = {"at least": self.floor, "at most": self.ceiling}
        held = [f"{side} {words.number(limit, 12)}" for side, limit in limits.items() if limit is not None]
        formula = _sum(0, [(1, formula), *added]) + f" ({' and '.join(held)})" * bool(held)
        conditions = [f"{words.quoted(self.within.column)} is {words.quoted(self.within.label)}"] if self.within else []
        conditions += [omen.describe_absence() for omen in self.unless]
        where = f" where {' and '.join(conditions)}" if conditions else ""
        return f"{target} {'=' if self.exact else '≈'} {formula}{where}"


def possible_rates(cells: Floats) -> tuple[float, ...]:
    """The `rates` that suit a column of fractions or percentages, allowing for a few wrong cells."""
    given = np.sort(cells[np.abs(cells) > 0])
    if not len(given):
        return ()
    low, high = given[[len(given) // 20, -1 - len(given) // 20]]
    return () if low < 0 or high > 100 else (-1, 1) if high <= 1 else (-0.01, 0.01)


def as_term(cells: Floats, rate: float) -> Floats:
    return 1 + rate * cells if rate else cells


def _term(name: str, rate: float) -> str:
    if not rate:
        return name
    share = name if abs(rate) == 1 else f"{name} / {words.number(1 / abs(rate), 12)}"
    return f"(1 {'−' if rate < 0 else '+'} {share})"


def _sum(constant: float, terms: Terms) -> str:
    text = words.weighted_sum(0, sorted(terms, key=lambda term: term[0] < 0), digits=12)
    return f"{text} {'−' if constant < 0 else '+'} {words.number(abs(constant), 12)}" if constant else text


def _product(constant: float, terms: Terms) -> str:
    def power(name: str, exponent: float) -> str:
        return {1: name, 2: f"{name}²", 3: f"{name}³", 0.5: f"√{name}"}.get(exponent, f"{name}^{exponent:g}")

    above = [power(name, exponent) for exponent, name in terms if exponent > 0]
    if constant != 1 or not above:
        above.insert(0, words.number(constant, 12))
    return " / ".join([" × ".join(above), *(power(name, -exponent) for exponent, name in terms if exponent < 0)])
