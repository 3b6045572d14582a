"""The sample as the check stage sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.check import Check
from briareus.checks.clocks import Clocks
from briareus.checks.forest import Forest, empty_forest, foresee, plant, weigh
from briareus.checks.rulers import CELL, SCALES, Ruler, Rulers
from briareus.table.columns import Column
from briareus.table.rows import Cells

# More rows than this add time and next to no precision.
MAX_ROWS = 10_000
# A cell's readings take 72 bytes, so a wide table gets fewer rows, down to a floor.
MAX_CELLS, MIN_ROWS = 1_000_000, 2000


def matrix(columns: Sequence[Column], cells: Cells, rows: slice = slice(None)) -> Floats:
    """(columns, rows)."""
    return np.array([cells[column.name][rows] for column in columns])


@dataclass(frozen=True)
class CheckSample:
    source: Cells
    """The whole sample, of which a wide table's readings cover only the first rows."""
    columns: list[Column]
    """By name, so that the order of the file's columns decides nothing."""
    levels: Ints
    rulers: list[Ruler]
    packed: Rulers
    ground: Forest
    readings: Floats
    """(fields, columns, rows)."""

    @classmethod
    def of(cls, columns: Sequence[Column], sample: Cells) -> Self:
        columns = sorted(columns, key=lambda column: column.name)
        rulers = [Ruler.of(column, sample[column.name]) for column in columns]
        packed, rows = Rulers.of(rulers), min(MAX_ROWS, max(MIN_ROWS, MAX_CELLS // len(columns)))
        return cls(
            source=sample,
            columns=columns,
            levels=np.array([len(column.levels) for column in columns]),
            rulers=rulers,
            packed=packed,
            ground=empty_forest(columns, rulers, packed),
            readings=packed.read_table(matrix(columns, sample, slice(rows))),
        )

    @property
    def cells(self) -> Floats:
        """(columns, rows)."""
        return np.asarray(self.readings[CELL])

    @cached_property
    def clocks(self) -> Clocks:
        return Clocks.of(self.columns, self.cells, self.packed.low, self.packed.high)

    @cached_property
    def far(self) -> Bools:
        """(scales, columns, rows): cells so far outside their column's knots that each could decide a fit alone."""
        low, high = self.ground.ends[:, :, :1], self.ground.ends[:, :, 1:]
        scaled = self.readings[: len(SCALES)]
        return np.asarray((scaled < low - (high - low) / 2) | (scaled > high + (high - low) / 2))

    def forecasts(self, column: int, check: Check, rows: Ints) -> Floats:
        return foresee(
            plant(self.ground, {column: check}, self.levels), self.readings, np.full(len(rows), column), rows
        )

    def evidence(self, column: int, check: Check, rows: Ints) -> Floats:
        """Against the column's cells in `rows`."""
        forest, columns = plant(self.ground, {column: check}, self.levels), np.full(len(rows), column)
        forecasts = foresee(forest, self.readings, columns, rows)
        return weigh(forest, forecasts, columns, self.readings[:, column].take(rows, axis=1))
