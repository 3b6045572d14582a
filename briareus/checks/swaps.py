"""Rows in which two cells have changed places."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.blame import MAX_CANDIDATES
from briareus.checks.judge import Judge, Judged, cells_of
from briareus.checks.rulers import CELL

# Of a wrong cell having changed places with one given other cell.
PRIOR = 0.02
# A row whose every cell has less evidence than this is calm.
CALM = 3.0


class Swap(NamedTuple):
    row: int
    columns: Ints
    forecasts: Floats
    """For both cells, in the row put right."""


def find_swaps(judge: Judge, judged: Judged, left: Floats) -> list[Swap]:
    """Rows that an exchange explains better than one wrong cell, whose repair would leave `left` in each."""
    cells, evidence, low, high = judged.readings[CELL], judged.evidence, judge.rulers.low, judge.rulers.high
    strangest = np.argsort(-np.where(judge.nominal[:, None], -np.inf, evidence), axis=0)[: MAX_CANDIDATES + 1]
    first, second = (strangest[places] for places in np.triu_indices(len(strangest), 1))
    every = np.arange(len(left))
    possible = judge.forest.dated[first] == judge.forest.dated[second]
    for here, there in (first, second), (second, first):
        suits = np.abs(cells[there, every] - (low + high)[here] / 2) < (high - low)[here]
        # A zero that stands for a missing value would be as wrong in another column that is always positive.
        suits &= (cells[there, every] > 0) | (low[here] <= 0)
        possible &= suits & (evidence[here, every] > 0) & ~judge.nominal[here] & (judge.originals[here] < 0)
    rows = np.nonzero(possible)[1]
    if not len(rows):
        return []
    trials, pairs = np.arange(len(rows)), np.array([first[possible], second[possible]])
    exchanged = cells.take(rows, axis=1)
    exchanged[pairs, trials] = exchanged[pairs[::-1], trials]
    after = judge.judge(exchanged)
    # One wrong cell could hold anything, while an exchange names the very value that belongs there.
    odds = np.log(PRIOR) - after.evidence[pairs, trials].min(axis=0) + left[rows]
    best = {rows[t]: t for t in np.argsort(odds) if odds[t] > 0 and after.evidence[:, t].max() < CALM}
    return [
        Swap(int(row), pairs[:, t], cells_of(after.forecasts, pairs[:, t], np.full(2, t))) for row, t in best.items()
    ]
