"""Hat functions on one input. Each is 1 at its own node and falls to 0 at the next, so a cell touches only two."""

from typing import Literal, Self

import numpy as np

from briareus import words
from briareus.arrays import Floats, Ints, clipped
from briareus.bisection import knots_below
from briareus.documents import Document
from briareus.learners.base import Wording
from briareus.learners.features import common_levels
from briareus.learners.inputs import Inputs

# Enough of the shuffled rows to place knots at their quantiles.
KNOT_ROWS = 4000


class Grid(Document):
    """The nodes along one input."""

    column: str
    kind: Literal["value", "level", "missing"]
    """The nodes are `knots`; or `levels` and then one for all other labels; or present and missing."""
    knots: list[float] = []
    """Increasing scaled values. A function is straight between them and level beyond them."""
    positions: list[float] = []
    """The knots in the column's own units, for drawing; days since 1970 for dates."""
    levels: list[str] = []

    @classmethod
    def at(cls, inputs: Inputs, place: int, knots: Floats) -> Self:
        raw, scaled = (_sorted_sample(cells[place]) for cells in (inputs.raw, inputs.scaled))
        positions = np.interp(knots, scaled, raw).tolist()
        return cls(column=inputs.columns[place].name, kind="value", knots=knots.tolist(), positions=positions)

    @property
    def size(self) -> int:
        return len(self.knots) or len(self.levels) + 1 + (self.kind == "missing")

    def locate(self, inputs: Inputs) -> tuple[Ints, Floats]:
        """For each row, the node below it (never the last), and its share of the way to the next."""
        place = inputs.places[self.column]
        if self.kind == "value":
            knots, x = np.array(self.knots), inputs.scaled[place]
            below = knots_below(knots[:-1], x)
            return below, clipped((x - knots[below]) / (knots[1:] - knots[:-1])[below], 0, 1)
        if self.kind == "missing":
            return np.zeros(len(inputs), np.int64), 1.0 * inputs.missing[place]
        node_of, others = {level: node for node, level in enumerate(self.levels)}, len(self.levels)
        # NEW_LEVEL is −1, and so takes the last entry.
        by_code = np.array([*(node_of.get(level, others) for level in inputs.columns[place].levels), others])
        nodes = by_code[inputs.raw[place].astype(int)]
        return np.minimum(nodes, others - 1), 1.0 * (nodes == others)

    def describe(self, wording: Wording) -> str:
        return f"{words.quoted(self.column)} is missing" if self.kind == "missing" else wording.inputs[self.column]


def grids_of(inputs: Inputs, most_knots: int) -> list[Grid]:
    """A grid for each input that varies, and one more for each that has missing cells."""
    grids = []
    for place, column in enumerate(inputs.columns):
        if column.nominal:
            if len(levels := common_levels(inputs, place)) > 1:
                grids.append(Grid(column=column.name, kind="level", levels=sorted(levels)))
        elif len(knots := _quantile_knots(inputs.scaled[place], most_knots)) > 1:
            grids.append(Grid.at(inputs, place, knots))
        if inputs.missing[place].any():
            grids.append(Grid(column=column.name, kind="missing"))
    return grids


def _sorted_sample(values: Floats) -> Floats:
    return np.sort(np.append(values[:KNOT_ROWS], [values.min(), values.max()]))


def _quantile_knots(values: Floats, most: int) -> Floats:
    ordered = _sorted_sample(values)
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) > most:
        # Ties are capped, or a column that is mostly zero would have no knots left for the rest.
        ranks = np.cumsum(np.minimum(counts, 1 + len(ordered) // most))
        # Closer ranks in the tails, where values lie far apart.
        even = np.linspace(0, 1, most)
        shares = (even + np.sin(even * np.pi / 2) ** 2) / 2
        distinct = distinct[np.unique(np.searchsorted(ranks, np.rint(ranks[0] + shares * (ranks[-1] - ranks[0]))))]
    # Knots that differ only by rounding would make slopes of nothing.
    apart = np.diff(distinct, prepend=-np.inf) > 1e-13 * np.abs(distinct)
    return distinct[apart]
