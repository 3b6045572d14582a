"""Rows in which two cells have changed places."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.blame import MAX_CANDIDATES, Judge, Judged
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
    cells, (low, high) = judged.readings[:, :, CELL], judge.rulers.span()
    strangest = np.argsort(-np.where(judge.nominal, -np.inf, judged.evidence), axis=1)[:, : MAX_CANDIDATES + 1]
    first, second = (strangest[:, places] for places in np.triu_indices(strangest.shape[1], 1))
    every = np.arange(len(cells))[:, None]
    possible = judge.forest.dated[first] == judge.forest.dated[second]
    for here, there in (first, second), (second, first):
        suits = np.abs(cells[every, there] - (low + high)[here] / 2) < (high - low)[here]
        possible &= suits & (judged.evidence[every, here] > 0) & ~judge.nominal[here] & (judge.originals[here] < 0)
    rows = np.nonzero(possible)[0]
    if not len(rows):
        return []
    trials, pairs = np.arange(len(rows))[:, None], np.column_stack([first[possible], second[possible]])
    exchanged = cells[rows]
    exchanged[trials, pairs] = exchanged[trials, pairs[:, ::-1]]
    after = judge.judge(exchanged)
    # One wrong cell could hold anything, while an exchange names the very value that belongs there.
    odds = np.log(PRIOR) - after.evidence[trials, pairs].min(axis=1) + left[rows]
    best = {rows[t]: t for t in np.argsort(odds) if odds[t] > 0 and after.evidence[t].max() < CALM}
    return [Swap(int(row), pairs[t], after.forecasts[t, pairs[t]]) for row, t in best.items()]
