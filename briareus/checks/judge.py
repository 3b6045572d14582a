"""A first look at rows: the trees' evidence against every cell.

Evidence is a natural logarithm: of how many times likelier the row is if the cell is wrong than if it is right.
Tables of cells are (columns, rows) throughout, since each column has trees of its own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.clusters import Clusters
from briareus.checks.forest import Forest, foresee, weigh
from briareus.checks.rulers import FIELDS, NORMAL, Rulers

# What a value beyond this normal score adds to its claim to a closer look: it may be a slip, which trees cannot see.
EXTREME_SCORE, EXTREME = 2.8, 3.0


class Judged(NamedTuple):
    """Each array ends in (columns, rows)."""

    readings: Floats
    forecasts: Floats
    evidence: Floats
    """−∞ for a cell that cannot be judged."""
    alarm: Floats
    """Each cell's claim to a closer look."""

    def take(self, rows: Ints) -> "Judged":
        return Judged._make(array.take(rows, axis=-1) for array in self)


def cells_of(table: Floats, columns: Ints, rows: Ints) -> Floats:
    """`table[..., columns, rows]`, in the order that kernels take."""
    return np.asarray(table.reshape(*table.shape[:-2], -1).take(columns * table.shape[-1] + rows, axis=-1))


@dataclass(frozen=True)
class Judge:
    """A `Checker` as arrays."""

    rulers: Rulers
    forest: Forest
    uses: Bools
    """(columns, columns): whether the first column's trees use the second."""
    nominal: Bools
    can_slip: Bools
    exemptions: list[tuple[int, int, list[int]]]
    """A column, a nominal column, and those of its labels under which the first is not judged."""
    originals: Ints
    """The column that each repeats, or −1."""
    slip_odds: float
    mixtures: list[Clusters]

    def judge(self, cells: Floats) -> Judged:
        readings = self.rulers.read_table(cells)
        columns, rows = np.indices(cells.shape).reshape(2, -1)
        forecasts = foresee(self.forest, readings, columns, rows)
        evidence = weigh(self.forest, forecasts, columns, readings.reshape(FIELDS, -1)).reshape(cells.shape)
        for column, other, labels in self.exemptions:
            evidence[column, (cells[other, :, None] == labels).any(axis=1)] = -np.inf
        alarm = evidence + EXTREME * (np.abs(readings[NORMAL]) > EXTREME_SCORE)
        return Judged(readings, forecasts.reshape(*forecasts.shape[:2], *cells.shape), evidence, alarm)
