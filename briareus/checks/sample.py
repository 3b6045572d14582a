"""The sample as the check stage sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.check import Check
from briareus.checks.forest import Forest, empty_forest, foresee, plant, weigh
from briareus.checks.rulers import CELL, NORMAL, Ruler, Rulers, pack_rulers, read_rows
from briareus.table.columns import Column
from briareus.table.rows import Cells

# More rows than this add time and next to no precision.
MAX_ROWS = 10_000
# A cell's readings take a hundred bytes, so a wide table gets fewer rows, down to a floor.
MAX_CELLS, MIN_ROWS = 1_000_000, 2000


def matrix(columns: Sequence[Column], cells: Cells, rows: slice = slice(None)) -> Floats:
    """(rows, columns)."""
    return np.stack([cells[column.name][rows] for column in columns], axis=1)


@dataclass(frozen=True)
class CheckSample:
    columns: list[Column]
    """By name, so that the order of the file's columns decides nothing."""
    levels: Ints
    rulers: list[Ruler]
    packed: Rulers
    ground: Forest
    readings: Floats
    """(rows, columns, fields)."""
    scaled: Floats
    """(scales, columns, rows), the same again for fitting."""
    cells: Floats
    """(columns, rows)."""

    @classmethod
    def of(cls, columns: Sequence[Column], sample: Cells) -> Self:
        columns = sorted(columns, key=lambda column: column.name)
        rulers = [Ruler.of(column, sample[column.name]) for column in columns]
        packed = pack_rulers(rulers)
        readings = read_rows(
            packed, matrix(columns, sample, slice(min(MAX_ROWS, max(MIN_ROWS, MAX_CELLS // len(columns)))))
        )
        return cls(
            columns=columns,
            levels=np.array([len(column.levels) for column in columns]),
            rulers=rulers,
            packed=packed,
            ground=empty_forest(columns, rulers, packed),
            readings=readings,
            scaled=np.ascontiguousarray(readings[:, :, : NORMAL + 1].T),
            cells=np.ascontiguousarray(readings[:, :, CELL].T),
        )

    def far(self, scale: int, columns: Sequence[int]) -> Bools:
        """(columns, rows): cells so far outside their column's knots that each could decide a fit alone."""
        low, high = self.ground.ends[columns, scale].T[:, :, None]
        return np.asarray(np.abs(self.scaled[scale, columns] - (low + high) / 2) > high - low)

    def judge(self, column: int, check: Check, rows: Ints) -> tuple[Floats, Floats]:
        """The forecasts for the column's cells in `rows`, and the evidence against those cells."""
        forest, columns = plant(self.ground, {column: check}, self.levels), np.full(len(rows), column)
        forecasts = foresee(forest, self.readings, rows, columns)
        return forecasts, weigh(forest, forecasts, np.arange(len(rows)), columns, self.readings[rows, column])
