"""The quantile error of Wu's Figure 4.10: how far apart, in rank, a value and its prediction are."""

from typing import Self

import numpy as np

from briareus.arrays import Floats, Ints, PackedFloats, PackedInts
from briareus.bisection import knots_below
from briareus.documents import Document
from briareus.kernels import kernel

# These bound a model's size: a column keeps MAX_VALUES, or its share of SHARED_VALUES in a wide table.
# Ranks between the values kept are interpolated, and are off by about one part in their number at most.
MAX_VALUES, SHARED_VALUES, MIN_VALUES = 20_000, 1_000_000, 1000


class Quantiles(Document):
    """Distinct values of a column, each with the lowest and highest rank (from 0) at which it was seen."""

    values: PackedFloats
    lowest: PackedInts
    highest: PackedInts

    @classmethod
    def of(cls, cells: Floats, n_columns: int = 1) -> Self:
        """`cells` may hold NaN, but not only NaN."""
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        highest = np.cumsum(counts) - 1
        most = min(max(SHARED_VALUES // n_columns, MIN_VALUES), MAX_VALUES)
        if len(values) > most:
            # Evenly spaced ranks keep both extremes and every heavy tie.
            kept = np.unique(np.searchsorted(highest, np.linspace(0, highest[-1], most)))
            values, counts, highest = values[kept], counts[kept], highest[kept]
        return cls(values=values, lowest=highest - counts + 1, highest=highest)

    def error(self, actual: Floats, predicted: Floats) -> Floats:
        """The gap between the two values' ranges of rank, in [0, 1]; NaN where either is missing."""
        below = knots_below(self.values, actual), knots_below(self.values, predicted)
        return _gaps(self.values, self.lowest, self.highest, actual, predicted, below)

    def at(self, share: float) -> float:
        """The smallest value kept that has at least `share` of the column at or below it."""
        return float(self.values[np.searchsorted(self.highest, share * self.highest[-1])])


@kernel
def _gaps(
    values: Floats, lowest: Ints, highest: Ints, actual: Floats, predicted: Floats, below: tuple[Ints, Ints]
) -> Floats:
    def ranks(x: float, place: int) -> tuple[float, float]:
        # The thesis extrapolates past the extremes, and so reports errors up to 9; we clamp.
        if x <= values[place] or place == len(values) - 1:
            return float(lowest[place]), float(highest[place])
        share = (x - values[place]) / (values[place + 1] - values[place])
        rank = highest[place] + share * (lowest[place + 1] - highest[place])
        return rank, rank

    gaps = np.empty(len(actual))
    for i in range(len(actual)):
        (actual_low, actual_high), (low, high) = ranks(actual[i], below[0][i]), ranks(predicted[i], below[1][i])
        gap = max(0.0, actual_low - high, low - actual_high) / max(highest[-1], 1)
        gaps[i] = np.nan if np.isnan(actual[i]) or np.isnan(predicted[i]) else gap
    return gaps
