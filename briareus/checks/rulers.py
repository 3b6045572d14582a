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

# The fields of a reading. A scale's slope against the cell's own units is at SLOPE + its number.
RAW, LOG, NORMAL, SLOPE, CELL, CHANCE, DOUBT, FIELDS = 0, 1, 2, 3, 6, 7, 8, 9
SCALES = (RAW, LOG, NORMAL)

MAX_KNOTS = 48
# A value is a spike, and is checked like a label, if it fills this share of the column and far outnumbers
# its neighbours: the zeros among refunds, or a cap. Any other value needs more rows than errors could fill.
SPIKE_SHARE, INNER_SPIKE_SHARE, SPIKE_RATIO = 0.1, 0.25, 3
# The share of wrong values that come from no other row, and may have any size.
WILD = 0.05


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
    """(columns, knots, 4): the value, its normal score, the score's slope there, and the density."""
    sizes: Ints
    shift: Floats
    step: Floats

    def span(self) -> tuple[Floats, Floats]:
        """Each column's lowest and highest knot."""
        return self.knots[:, 0, 0], self.knots[np.arange(len(self.sizes)), self.sizes - 1, 0]


def pack_rulers(rulers: Sequence[Ruler]) -> Rulers:
    knots = np.zeros((len(rulers), MAX_KNOTS, 4))
    for table, ruler in zip(knots, rulers, strict=True):
        slopes = np.gradient(ruler.scores) / np.gradient(ruler.knots)
        density = np.exp(-(ruler.scores**2) / 2) / np.sqrt(2 * np.pi) * slopes
        table[: len(slopes)] = np.column_stack([ruler.knots, ruler.scores, slopes, density])
    sizes = np.array([len(ruler.knots) for ruler in rulers])
    return Rulers(knots, sizes, np.array([r.shift for r in rulers]), np.array([r.step for r in rulers]))


def read_rows(rulers: Rulers, cells: Floats) -> Floats:
    """(rows, columns, FIELDS) from (rows, columns)."""
    columns = np.tile(np.arange(cells.shape[1]), len(cells))
    return read(rulers, columns, cells.ravel()).reshape(*cells.shape, FIELDS)


@kernel
def read(rulers: Rulers, columns: Ints, cells: Floats) -> Floats:
    """A reading of each cell. CHANCE is the density of this value among wrong ones; a missing cell is all NaN."""
    knots, readings = rulers.knots, np.empty((len(cells), FIELDS))
    for i in range(len(cells)):
        c, x, last = columns[i], cells[i], rulers.sizes[columns[i]] - 1
        low, high = knots[c, 0, 0], knots[c, last, 0]
        readings[i, CELL], readings[i, DOUBT] = x, 0.0
        readings[i, RAW], readings[i, SLOPE + RAW] = 4 * (x - low) / (high - low) - 2, 4 / (high - low)

        # Well below the lowest knot the logarithm turns over, and so stays finite at zero and beyond.
        shifted, floor = x + rulers.shift[c], (low + rulers.shift[c]) / 10
        if shifted >= floor:
            readings[i, LOG], readings[i, SLOPE + LOG] = np.log(shifted / floor), 1 / shifted
        else:
            readings[i, LOG], readings[i, SLOPE + LOG] = -np.log(2 - shifted / floor), 1 / (2 * floor - shifted)

        if low <= x <= high:
            k, span = 0, last
            while span > 1:
                k += span // 2 * (knots[c, k + span // 2, 0] <= x)
                span -= span // 2
            t = (x - knots[c, k, 0]) / (knots[c, k + 1, 0] - knots[c, k, 0])
            score = (1 - t) * knots[c, k, 1] + t * knots[c, k + 1, 1]
            slope = (1 - t) * knots[c, k, 2] + t * knots[c, k + 1, 2]
            density, wild = (1 - t) * knots[c, k, 3] + t * knots[c, k + 1, 3], 1 / (3 * (high - low))
        else:
            k, side = (0, -1.0) if x < low else (last, 1.0)
            beyond = abs(x - knots[c, k, 0])
            score = knots[c, k, 1] + side * np.log1p(beyond * knots[c, k, 2])
            slope = 1 / (1 / knots[c, k, 2] + beyond)
            density = np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi) * slope
            wild = 1 / (3 * (high - low + beyond) * (1 + np.log1p(beyond / (high - low))) ** 2)
        readings[i, NORMAL], readings[i, SLOPE + NORMAL] = score, slope
        readings[i, CHANCE] = (1 - WILD) * density + WILD * wild
    return readings


@kernel
def cells_at(rulers: Rulers, columns: Ints, scales: Ints, readings: Floats) -> Floats:
    """The inverse of `read`: the cell that has each reading on the given scale."""
    knots, cells = rulers.knots, np.empty(len(readings))
    for i in range(len(readings)):
        c, t, last = columns[i], readings[i], rulers.sizes[columns[i]] - 1
        low, high = knots[c, 0, 0], knots[c, last, 0]
        if scales[i] == RAW:
            cells[i] = low + (t + 2) * (high - low) / 4
        elif scales[i] == LOG:
            grown = np.exp(min(abs(t), 100.0))
            cells[i] = (low + rulers.shift[c]) / 10 * (grown if t >= 0 else 2 - grown) - rulers.shift[c]
        elif knots[c, 0, 1] <= t <= knots[c, last, 1]:
            k = 0
            while knots[c, k + 1, 1] < t:
                k += 1
            share = (t - knots[c, k, 1]) / (knots[c, k + 1, 1] - knots[c, k, 1])
            cells[i] = (1 - share) * knots[c, k, 0] + share * knots[c, k + 1, 0]
        else:
            k, side = (0, -1.0) if t < knots[c, 0, 1] else (last, 1.0)
            cells[i] = knots[c, k, 0] + side * np.expm1(min(abs(t - knots[c, k, 1]), 100.0)) / knots[c, k, 2]
    return cells
