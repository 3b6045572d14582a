"""The search of some rows for wrong cells."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.blame import NEAR, Blame, find_blame
from briareus.checks.checker import LN10, Checker
from briareus.checks.judge import Judged, cells_of
from briareus.checks.rulers import CELL
from briareus.checks.slips import SLIPS, Slip
from briareus.checks.swaps import find_swaps
from briareus.table.rows import Cells

MAX_WRONG_CELLS = 3


class Suspect(NamedTuple):
    row: int
    """Counted from 0 among the rows given."""
    column: int
    score: float
    expected: float
    low: float
    high: float
    alternatives: tuple[int, ...] = ()
    slip: Slip | None = None
    meant: float = np.nan
    """The value before the slip."""
    outranked_by: int | None = None
    """The column that takes the blame for the row, if it is another."""
    swapped_with: int | None = None


def examine(checker: Checker, cells: Cells, listed_from: float) -> tuple[Floats, list[Suspect]]:
    """Each row's score (NaN if no cell could be judged), and the cells with a score of `listed_from` or more."""
    scores, suspects = [np.empty(0)], []
    for start, judged in checker.judged(cells):
        # A row that gets no closer look strays only slightly, and is discounted as that look would have done.
        score = (judged.evidence.max(axis=0) + np.log(NEAR)) / LN10
        rows = np.flatnonzero(judged.alarm.max(axis=0) / LN10 >= checker.examined_from)
        if len(rows):
            blame = find_blame(checker.judge, judged := judged.take(rows))
            score[rows] = blame.of_culprits(blame.evidence) / LN10
            suspects += _suspects(checker, judged, blame, start + rows, listed_from)
        scores.append(np.where(np.isinf(score), np.nan, score))
    return np.concatenate(scores), suspects


def _suspects(checker: Checker, judged: Judged, blame: Blame, numbers: Ints, least: float) -> list[Suspect]:
    """Each row's culprit and its rivals; in flagged rows, further wrong cells too."""
    top = blame.of_culprits(blame.evidence)
    suspects = _listed(checker, judged, blame, numbers, blame.evidence / LN10, least)
    flagged = np.flatnonzero(top / LN10 >= checker.threshold)
    if not len(flagged):
        return suspects
    swaps = find_swaps(checker.judge, judged.take(flagged), blame.left[flagged])
    swapped = flagged[[swap.row for swap in swaps]]
    settled = set(numbers[swapped].tolist())
    suspects = [suspect for suspect in suspects if suspect.row not in settled]
    for row, (_, pair, forecasts) in zip(swapped, swaps, strict=True):
        number, score, columns = int(numbers[row]), float(top[row] / LN10), pair.tolist()
        for column, other, *expected in zip(columns, columns[::-1], *checker.expect(forecasts, pair), strict=True):
            value, low, high = map(float, expected)
            suspects.append(
                Suspect(number, column, score, value, low, high, slip="swapped_columns", swapped_with=other)
            )
    rest = np.setdiff1d(flagged, swapped)
    return suspects + _further(checker, judged.readings[CELL][:, rest], blame.culprit[rest], numbers[rest])


def _listed(
    checker: Checker, judged: Judged, blame: Blame, numbers: Ints, scores: Floats, least: float
) -> list[Suspect]:
    rows, columns = np.nonzero((scores >= least).T)
    if not len(rows):
        return []
    value, low, high = checker.expect(cells_of(judged.forecasts, columns, rows), columns)
    value = np.where(checker.judge.nominal[columns], blame.repair[columns, rows], value)
    alternatives: dict[int, tuple[int, ...]] = {}
    for row, column in zip(*(places.tolist() for places in np.nonzero(blame.alternative.T)), strict=True):
        alternatives[row] = (*alternatives.get(row, ()), column)
    at, suspects = (columns, rows), []
    places = zip(rows.tolist(), columns.tolist(), numbers[rows].tolist(), blame.culprit[rows].tolist(), strict=True)
    figures = np.column_stack([scores[at], value, low, high, blame.slip[at], blame.repair[at]]).tolist()
    for (row, column, number, culprit), (score, mid, lowest, highest, slip, meant) in zip(places, figures, strict=True):
        rivals, outranked_by = (alternatives.get(row, ()), None) if column == culprit else ((culprit,), culprit)
        suspects.append(
            Suspect(number, column, score, mid, lowest, highest, rivals, SLIPS[int(slip)], meant, outranked_by)
        )
    return suspects


def _further(checker: Checker, cells: Floats, culprits: Ints, numbers: Ints) -> list[Suspect]:
    """Blank each culprit and look again, for another wrong cell. These replace rivals listed before."""
    further = []
    for _ in range(MAX_WRONG_CELLS - 1):
        cells[culprits, np.arange(len(culprits))] = np.nan
        again = checker.judge.judge(cells)
        rows = np.flatnonzero(again.evidence.max(axis=0) >= checker.threshold * LN10 / 2)
        if not len(rows):
            break
        blame = find_blame(checker.judge, again := again.take(rows))
        scores = np.where(np.arange(len(cells))[:, None] == blame.culprit, blame.evidence / LN10, -np.inf)
        further += _listed(checker, again, blame, numbers[rows], scores, checker.threshold)
        going_on = scores.max(axis=0) >= checker.threshold
        cells, culprits, numbers = cells[:, rows[going_on]], blame.culprit[going_on], numbers[rows[going_on]]
    return further
