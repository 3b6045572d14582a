"""Read a cell on three scales at once: as it is, as a logarithm, and as a normal score.

Sums are exact on the first and products on the second, and the third tames any shape. All three are set
from inner quantiles, so that wrong cells in the sample cannot bend them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from briareus.arrays import Floats, Ints, PackedFloats
from briareus.documents import Document
from briareus.kernels import kernel
from briareus.table.columns import Column

# The fields of a reading. A scale's slope against the cell's own units is at SLOPE + its number. CHANCE is the
# value's density among wrong ones, and DOUBT is the deviation of a value that is only a guess.
RAW, LOG, NORMAL, SLOPE, CELL, CHANCE, DOUBT, FIELDS = 0, 1, 2, 3, 6, 7, 8, 9
SCALES = (RAW, LOG, NORMAL)

MAX_KNOTS = 48
# A value is a spike, and is checked like a label, if it fills this share of the column and far outnumbers
# its neighbours: the zeros among refunds, or a cap. Any other value needs more rows than errors could fill.
SPIKE_SHARE, INNER_SPIKE_SHARE, SPIKE_RATIO = 0.1, 0.25, 3
# The share of wrong values that come from no other row, and may have any size.
WILD = 0.1


class Ruler(Document):
    knots: PackedFloats
    """Quantiles of the column, in rising order."""
    scores: PackedFloats
    """The normal score of each knot."""
    shift: float
    """Added before taking the logarithm."""
    step: float
    spike: float | None
    spike_share: float

    @classmethod
    def of(cls, column: Column, cells: Floats) -> Self:
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if column.nominal or len(values) < 2:
            return cls(knots=np.arange(2.0), scores=np.arange(2.0), shift=1, step=0, spike=None, spike_share=0)
        n, top = counts.sum(), int(counts.argmax())
        around = np.clip([top - 1, top + 1], 0, len(values) - 1)
        outnumbers = counts[top] >= SPIKE_RATIO * counts[around[around != top]].max()
        at_edge = values[top] == 0 or min(counts[:top].sum(), counts[top + 1 :].sum()) < 0.02 * n
        spiked = len(values) == 2 or (outnumbers and counts[top] >= n * (SPIKE_SHARE if at_edge else INNER_SPIKE_SHARE))

        places = _knot_places(counts)
        if spiked:
            # The other values get knots of their own, however few of the rows they are.
            others = np.where(np.arange(len(counts)) == top, 0, counts)
            places = np.unique(np.concatenate([_knot_places(others), [top], around[counts[around] > 1]]))
        if len(places) < 2:
            places = np.array([0, len(values) - 1])
        knots = values[places]
        resolution = max(column.step, knots[1] - knots[0])
        return cls(
            knots=knots,
            scores=ndtri((np.cumsum(counts) - counts / 2)[places] / n),
            shift=0 if knots[0] > 0 else resolution - knots[0],
            step=column.step,
            spike=values[top] if spiked else None,
            spike_share=counts[top] / n if spiked else 0,
        )


def _knot_places(counts: Ints) -> Ints:
    n = counts.sum()
    inner = int(np.clip(n // 20, 6, MAX_KNOTS - 8))
    shares = np.concatenate([[0.002, 0.01], (np.arange(inner) + 0.5) / inner, [0.99, 0.998]])
    ranks = shares[(shares * n > min(3, n / 12)) & ((1 - shares) * n > min(3, n / 12))] * n
    return np.unique(np.searchsorted(np.cumsum(counts), ranks))


class Rulers(NamedTuple):
    """Every column's ruler, as arrays for kernels."""

    knots: Floats
    """(columns, 4, MAX_KNOTS): the value, its normal score, the score's slope, and the density. Padded with ∞."""
    sizes: Ints
    low: Floats
    """Each column's lowest knot."""
    high: Floats
    shift: Floats
    step: Floats

    @classmethod
    def of(cls, rulers: Sequence[Ruler]) -> Self:
        knots = np.full((len(rulers), 4, MAX_KNOTS), np.inf)
        for table, ruler in zip(knots, rulers, strict=True):
            slopes = np.gradient(ruler.scores) / np.gradient(ruler.knots)
            density = np.exp(-(ruler.scores**2) / 2) / np.sqrt(2 * np.pi) * slopes
            table[:, : len(slopes)] = ruler.knots, ruler.scores, slopes, density
        figures = np.array([(ruler.knots[0], ruler.knots[-1], ruler.shift, ruler.step) for ruler in rulers])
        return cls(knots, np.array([len(ruler.knots) for ruler in rulers]), *figures.T.copy())

    def read_table(self, cells: Floats) -> Floats:
        """(FIELDS, columns, rows) from (columns, rows)."""
        columns = np.arange(len(cells)).repeat(cells.shape[1])
        return read(self, columns, cells.ravel()).reshape(FIELDS, *cells.shape)


@kernel
def read(rulers: Rulers, columns: Ints, cells: Floats) -> Floats:
    """(FIELDS, cells). A missing cell reads as NaN on every scale."""
    knots, sizes, lows, highs, shifts, _ = rulers
    readings = np.empty((FIELDS, len(cells)))
    for i in range(len(cells)):
        c, x = np.uint64(columns[i]), cells[i]
        low, high, per_span = lows[c], highs[c], 1 / (highs[c] - lows[c])
        readings[CELL, i], readings[DOUBT, i] = x, 0.0
        readings[RAW, i], readings[SLOPE + RAW, i] = 4 * (x - low) * per_span - 2, 4 * per_span

        # Well below the lowest knot the logarithm turns over, and so stays finite at zero and beyond.
        shifted, floor = x + shifts[c], (low + shifts[c]) / 10
        if shifted >= floor:
            readings[LOG, i], readings[SLOPE + LOG, i] = np.log(shifted / floor), 1 / shifted
        else:
            readings[LOG, i], readings[SLOPE + LOG, i] = -np.log(2 - shifted / floor), 1 / (2 * floor - shifted)

        if low <= x <= high:
            # Counting takes a few vector instructions, where bisection would wait for each comparison.
            below = 0
            for k in range(MAX_KNOTS):
                below += knots[c, 0, k] < x
            k = max(below - 1, 0)
            t = (x - knots[c, 0, k]) / (knots[c, 0, k + 1] - knots[c, 0, k])
            score = (1 - t) * knots[c, 1, k] + t * knots[c, 1, k + 1]
            slope = (1 - t) * knots[c, 2, k] + t * knots[c, 2, k + 1]
            density, wild = (1 - t) * knots[c, 3, k] + t * knots[c, 3, k + 1], per_span
        else:
            k, side = (0, -1.0) if x < low else (sizes[c] - 1, 1.0)
            beyond = abs(x - knots[c, 0, k])
            score = knots[c, 1, k] + side * np.log1p(beyond * knots[c, 2, k])
            slope = 1 / (1 / knots[c, 2, k] + beyond)
            density = np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi) * slope
            wild = 1 / ((high - low + beyond) * (1 + np.log1p(beyond * per_span)) ** 2)
        readings[NORMAL, i], readings[SLOPE + NORMAL, i] = score, slope
        readings[CHANCE, i] = (1 - WILD) * density + WILD / 3 * wild
    return readings


@kernel
def cells_at(rulers: Rulers, columns: Ints, scales: Ints, readings: Floats) -> Floats:
    """The inverse of `read`: the cell that has each reading on the given scale."""
    knots, sizes, lows, highs, shifts, _ = rulers
    cells = np.empty(len(readings))
    for i in range(len(readings)):
        c, t, last = columns[i], readings[i], sizes[columns[i]] - 1
        if scales[i] == RAW:
            cells[i] = lows[c] + (t + 2) * (highs[c] - lows[c]) / 4
        elif scales[i] == LOG:
            grown = np.exp(min(abs(t), 100.0))
            cells[i] = (lows[c] + shifts[c]) / 10 * (grown if t >= 0 else 2 - grown) - shifts[c]
        elif knots[c, 1, 0] <= t <= knots[c, 1, last]:
            k = 0
            while knots[c, 1, k + 1] < t:
                k += 1
            share = (t - knots[c, 1, k]) / (knots[c, 1, k + 1] - knots[c, 1, k])
            cells[i] = (1 - share) * knots[c, 0, k] + share * knots[c, 0, k + 1]
        else:
            k, side = (0, -1.0) if t < knots[c, 1, 0] else (last, 1.0)
            cells[i] = knots[c, 0, k] + side * np.expm1(min(abs(t - knots[c, 1, k]), 100.0)) / knots[c, 2, k]
    return cells
