"""Which other columns a check may lean on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from briareus.arrays import Floats, Ints, clipped
from briareus.checks.omens import Omens
from briareus.checks.planes import robust_plane
from briareus.checks.rulers import NORMAL, RAW
from briareus.checks.sample import CheckSample
from briareus.kernels import kernel

# Enough rows to rank columns by.
ROWS = 2000
MAX_CANDIDATES = 24
BINS = 8
# Columns are twins if one is a linear function of the other, to within rounding, in this share of the rows.
TWIN_SHARE = 0.85


@dataclass(frozen=True)
class Neighbours:
    sample: CheckSample
    correlation: Floats
    """Of normal scores; 0 for a nominal column."""
    bins: NDArray[np.uint32]
    """(columns, ROWS): each cell's label or coarse rank, with 0 for a missing one."""
    omens: Omens
    twins: dict[int, int]
    """Each column that merely repeats another, and that other."""

    @classmethod
    def of(cls, sample: CheckSample, file_order: list[str]) -> Self:
        bins = np.empty((len(sample.columns), min(ROWS, sample.cells.shape[1])), np.uint32)
        scores, seen = np.zeros(bins.shape), np.zeros(bins.shape)
        for column, levels in enumerate(sample.levels):
            cells, own = sample.cells[column, :ROWS], sample.readings[NORMAL, column, :ROWS]
            known = ~np.isnan(cells)
            bins[column] = np.where(known, 1 + (cells if levels else clipped(2 * own + BINS / 2, 0, BINS - 1)), 0)
            if not levels and known.any():
                own = clipped(own[known], -3, 3)
                scores[column, known], seen[column] = own - own.mean(), known
        products = scores @ scores.T
        squares = np.square(scores, out=scores) @ seen.T
        correlation = products / np.sqrt(squares * squares.T + 1e-12)
        # Of twins, the first is the original: a date, since it still means something in later rows.
        places = [(column.type != "datetime", file_order.index(column.name)) for column in sample.columns]
        order = sorted(range(len(bins)), key=places.__getitem__)
        omens = Omens.of(sample)
        return cls(sample, correlation, bins, omens, _twins(sample, correlation, omens, order))

    def candidates(self, column: int) -> list[int]:
        """The columns worth trying. A twin is judged by its original alone, and vouches for nothing."""
        if column in self.twins:
            return [self.twins[column]]
        others = [i for i in range(len(self.bins)) if i != column and i not in self.twins]
        if self.sample.ground.dated[column]:
            others = [i for i in others if self.sample.columns[i].name not in self.sample.clocks.counters]
        if len(others) <= MAX_CANDIDATES:
            return others
        # The most correlated columns may all say the same, so the rest of the list is chosen on what they leave.
        chosen: list[int] = []
        with_target, variance = self.correlation[column].copy(), self.correlation.diagonal().copy()
        removed = np.zeros((0, len(variance)))
        for _ in range(MAX_CANDIDATES // 3):
            gains = with_target[others] ** 2 / np.maximum(variance[others], 1e-3)
            chosen.append(others.pop(int(gains.argmax())))
            part = self.correlation[chosen[-1]] - removed[:, chosen[-1]] @ removed
            part /= np.sqrt(max(variance[chosen[-1]], 1e-3))
            with_target, variance, removed = (
                with_target - part * part[column],
                variance - part**2,
                np.vstack([removed, part]),
            )
        target = self.bins[column] if self.sample.levels[column] else self.sample.readings[NORMAL, column, :ROWS]
        return chosen + self.most_telling(others, target * 1.0, MAX_CANDIDATES - len(chosen))

    def most_telling(self, others: list[int], residuals: Floats, most: int) -> list[int]:
        """Those of `others` whose bins best tell the residuals' level or size. NaN marks a row to leave out."""
        rows = np.flatnonzero(~np.isnan(residuals[:ROWS]))
        if len(others) <= most or len(rows) < 2:
            return others[:most]
        level = np.clip((residuals[rows] - residuals[rows].mean()) / (residuals[rows].std() + 1e-300), -3, 3)
        size = (np.abs(level) - np.abs(level).mean()) / (np.abs(level).std() + 1e-9)
        scores = _chi_squares(self.bins, np.array(others), rows, level, size)
        return [others[i] for i in np.argsort(scores, kind="stable")[::-1][:most]]


@kernel
def _chi_squares(bins: NDArray[np.uint32], columns: Ints, rows: Ints, level: Floats, size: Floats) -> Floats:
    """For each column, how far the bins' means of two standardised values stray from 0, beyond what chance gives."""
    scores = np.zeros(len(columns))
    for place, column in enumerate(columns):
        line, highest = bins[column], np.uint32(0)
        for i in range(len(line)):
            highest = max(highest, line[i])
        sums = np.zeros((np.int64(highest) + 1, 3))
        for i in range(len(rows)):
            b = line[np.uint64(rows[i])]
            sums[b, 0], sums[b, 1], sums[b, 2] = sums[b, 0] + 1, sums[b, 1] + level[i], sums[b, 2] + size[i]
        for b in range(len(sums)):
            scores[place] += (sums[b, 1] ** 2 + sums[b, 2] ** 2) / sums[b, 0] - 2 if sums[b, 0] else 0.0
    return scores


def _twins(sample: CheckSample, correlation: Floats, omens: Omens, order: list[int]) -> dict[int, int]:
    raw, steps = sample.readings[RAW], 4 * sample.packed.step / (sample.packed.high - sample.packed.low)
    twins: dict[int, int] = {}
    for place, column in enumerate(order):
        earlier = np.array(order[:place], int)
        for original in earlier[np.abs(correlation[column, earlier]) > 0.7].tolist():
            # Coarse or spiked values can agree in most rows by nature, so judge on the distinct pairs.
            pairs = np.unique(raw[original, :300] + 1j * raw[column, :300], equal_nan=False)
            pairs = pairs[~np.isnan(pairs)]
            if original in twins or len(pairs) < 10 or max(steps[column], steps[original]) > 0.2:
                continue
            x, y = pairs.real[None], pairs.imag
            plane = robust_plane(x, y, 1e-9, (np.abs(x[0]) < 4) & (np.abs(y) < 4))
            tolerance = 0.55 * min(steps[column] + steps[original], 0.01) + 1e-9
            if np.mean(np.abs(plane.residuals(x, y)) <= tolerance) < TWIN_SHARE:
                continue
            # A gross amount is no twin of the net one, however rare the fee.
            gaps = np.abs(plane.residuals(raw[[original]], raw[column]))
            apart = np.where(np.isnan(gaps), np.nan, gaps > tolerance)
            if not any(sure for _, sure in omens.behind(apart, [sample.columns[i].name for i in (column, original)])):
                twins[column] = original
                break
    return twins
