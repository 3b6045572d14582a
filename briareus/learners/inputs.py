"""A model's columns as its learner sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from briareus.arrays import Bools, Floats, Ints, clipped
from briareus.documents import Document
from briareus.scaling.transform import Scaling
from briareus.table.columns import Column
from briareus.table.rows import Cells

# A model is trusted this far beyond the values seen, as a share of their scaled range, and no further.
MARGIN = 0.25


class Axis(Document):
    """One column as one model uses it."""

    column: str
    scaling: Scaling
    fill: float
    """Stands in for a missing cell: the median, or the commonest label's place in the column's levels."""
    low: float
    """Scaled values are held between `low` and `high`."""
    high: float

    @classmethod
    def of(cls, column: Column, scaling: Scaling, cells: Floats) -> Self:
        seen = cells[~np.isnan(cells)]
        if column.nominal:
            commonest = np.bincount(seen.astype(int)).argmax()
            return cls(column=column.name, scaling=scaling, fill=commonest, low=-1, high=len(column.levels))
        low, high = scaling.forward(np.array([seen.min(), seen.max()]))
        margin = MARGIN * (high - low)
        median = np.partition(seen, len(seen) // 2)[len(seen) // 2]
        return cls(column=column.name, scaling=scaling, fill=median, low=low - margin, high=high + margin)

    def scaled(self, cells: Floats) -> Floats:
        return clipped(self.scaling.forward(cells), self.low, self.high)

    def unscaled(self, scaled: Floats) -> Floats:
        return self.scaling.inverse(clipped(scaled, self.low, self.high))

    @property
    def label(self) -> str:
        return self.scaling.describe(self.column)


@dataclass(frozen=True)
class Inputs:
    """Rows to fit or predict. Each array is (inputs, rows), with `Axis.fill` where a cell is missing."""

    columns: list[Column]
    raw: Floats
    """In the user's units; for a nominal column, the label's place in its levels, or NEW_LEVEL."""
    scaled: Floats
    missing: Bools

    @classmethod
    def of(cls, axes: Sequence[Axis], columns: dict[str, Column], cells: Cells, n_rows: int) -> Self:
        raw, scaled = np.empty((len(axes), n_rows)), np.empty((len(axes), n_rows))
        missing = np.empty(raw.shape, bool)
        for i, axis in enumerate(axes):
            missing[i] = np.isnan(cells[axis.column])
            raw[i] = np.where(missing[i], axis.fill, cells[axis.column])
            scaled[i] = axis.scaled(raw[i])
        return cls([columns[axis.column] for axis in axes], raw, scaled, missing)

    def __len__(self) -> int:
        return int(self.raw.shape[1])

    def take(self, rows: Ints) -> Self:
        return type(self)(self.columns, self.raw.take(rows, 1), self.scaled.take(rows, 1), self.missing.take(rows, 1))

    def runs(self, size: int) -> Iterator[tuple[slice, Self]]:
        """Consecutive rows, `size` at a time, each with where it lies."""
        for start in range(0, len(self), size):
            run = slice(start, start + size)
            yield run, type(self)(self.columns, self.raw[:, run], self.scaled[:, run], self.missing[:, run])

    @property
    def numeric(self) -> list[int]:
        return [i for i, column in enumerate(self.columns) if not column.nominal]

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: i for i, column in enumerate(self.columns)}
