"""The stored form of a tree's nodes."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypeAliasType

from briareus import words
from briareus.arrays import Bools, Floats, Ints, clipped
from briareus.documents import Document
from briareus.learners.inputs import Inputs
from briareus.table.columns import Column


class Split(Document):
    """A question about one cell. With neither `threshold` nor `levels`, it asks whether the cell is missing."""

    kind: Literal["split"] = "split"
    id: int
    rows: int
    """How many of the fitted rows reached it."""
    column: str
    threshold: float | None = None
    """Is the cell at most this? In the user's units; for dates, days since 1970."""
    levels: list[str] | None = None
    """Is the cell one of these?"""
    yes: int
    no: int

    def holds(self, inputs: Inputs, rows: Ints) -> Bools:
        place = inputs.places[self.column]
        if self.threshold is not None:
            return np.asarray(inputs.raw[place][rows] <= self.threshold)
        if self.levels is None:
            return np.asarray(inputs.missing[place, rows])
        named = set(self.levels)
        # The last entry is for NEW_LEVEL.
        by_code = np.array([*(level in named for level in inputs.columns[place].levels), False])
        return np.asarray(by_code[inputs.raw[place, rows].astype(int)])

    def question(self, column: Column) -> str:
        name = words.quoted(self.column)
        if self.threshold is not None:
            return f"{name} ≤ {column.text(self.threshold, words.digits_to_restore(self.threshold))}"
        if self.levels is None:
            return f"{name} is missing"
        return f"{name} is {words.listing([words.quoted(level) for level in self.levels], 'or', len(self.levels))}"


class Leaf(Document):
    """The scaled output as a linear function of the scaled inputs, held between `low` and `high`."""

    kind: Literal["leaf"] = "leaf"
    id: int
    rows: int
    intercept: float
    coefficients: dict[str, float]
    low: float
    high: float
    floored: bool = False
    """Whether `low` is part of the rule. If not, it only guards against extrapolation."""
    capped: bool = False
    """The same for `high`."""

    def predict(self, inputs: Inputs, rows: Ints) -> Floats:
        total = np.full(len(rows), self.intercept)
        for name, coefficient in self.coefficients.items():
            total += coefficient * inputs.scaled[inputs.places[name]][rows]
        return clipped(total, self.low, self.high)

    def formula(self, labels: dict[str, str]) -> str:
        spread = self.high - self.low
        terms = [(coefficient, labels[name]) for name, coefficient in self.coefficients.items()]
        text = words.formula(self.intercept, terms, spread)
        for side, limit, binds in ("least", self.low, self.floored), ("most", self.high, self.capped):
            if binds:
                text += f", at {side} {words.number(limit, words.digits_within(limit, spread))}"
        return text


Node = TypeAliasType("Node", Annotated[Split | Leaf, Field(discriminator="kind")])
