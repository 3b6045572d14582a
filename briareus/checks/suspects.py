"""The search of some rows for wrong cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.blame import NEAR, Blame, find_blame
from briareus.checks.checker import LN10, Checker
from briareus.checks.judge import Judged, cells_of
from briareus.checks.rulers import CELL
from briareus.checks.slips import SLIPS, Slip
from briareus.checks.swaps import find_swaps
from briareus.table.rows import Cells

MAX_WRONG_CELLS = 3
MAX_ALTERNATIVES = 4
NO_COLUMN = -1

# Suspects in bulk, with the fields of `Suspect`. A slip is its place in SLIPS. Jobs store these.
Listed = NDArray[np.void]
LISTED = np.dtype(
    [
        ("row", "<i4"),
        ("column", "<i4"),
        *((name, "<f8") for name in ("score", "expected", "low", "high")),
        ("alternatives", "<i4", MAX_ALTERNATIVES),
        ("slip", "i1"),
        ("meant", "<f8"),
        ("outranked_by", "<i4"),
    ]
)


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


def as_suspects(listed: Listed) -> list[Suspect]:
    if not len(listed):
        return []
    fields = (listed[name].tolist() for name in LISTED.names or ())
    return [
        Suspect(
            *(row, column, score, expected, low, high),
            tuple(other for other in alternatives if other != NO_COLUMN),
            SLIPS[slip],
            meant,
            None if outranked_by == NO_COLUMN else outranked_by,
        )
        for row, column, score, expected, low, high, alternatives, slip, meant, outranked_by in zip(
            *fields, strict=True
        )
    ]


def examine(checker: Checker, cells: Cells, least: float, eventful: Bools) -> tuple[Floats, list[Suspect], Listed]:
    """Each row's score (NaN if no cell could be judged), and the cells with a score of `least` or more.

    Those of flagged and of `eventful` rows come one by one, and the rest in bulk.
    """
    scores, suspects, rest = [np.empty(0)], [], [np.empty(0, LISTED)]
    for start, judged in checker.judged(cells):
        # A row that gets no closer look strays only slightly, and is discounted as that look would have done.
        score = (judged.evidence.max(axis=0) + np.log(NEAR)) / LN10
        rows = np.flatnonzero(judged.alarm.max(axis=0) / LN10 >= checker.examined_from)
        if len(rows):
            blame = find_blame(checker.judge, judged := judged.take(rows))
            score[rows] = blame.of_culprits(blame.evidence) / LN10
            if len(listed := _listed(checker, judged, blame, start + rows, blame.evidence / LN10, least)):
                singly = eventful[listed["row"]] | (score[listed["row"] - start] >= checker.threshold)
                suspects += _with_further(checker, judged, blame, start + rows, as_suspects(listed[singly]))
                rest.append(listed[~singly])
        scores.append(np.where(np.isinf(score), np.nan, score))
    return np.concatenate(scores), suspects, np.concatenate(rest) if len(rest) > 1 else rest[0]


def _with_further(
    checker: Checker, judged: Judged, blame: Blame, numbers: Ints, suspects: list[Suspect]
) -> list[Suspect]:
    """`suspects` has culprits and their rivals. In flagged rows, this finds swapped and further wrong cells."""
    top = blame.of_culprits(blame.evidence)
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


def _listed(checker: Checker, judged: Judged, blame: Blame, numbers: Ints, scores: Floats, least: float) -> Listed:
    rows, columns = np.nonzero((scores >= least).T)
    listed, at = np.empty(len(rows), LISTED), (columns, rows)
    if not len(rows):
        return listed
    value, listed["low"], listed["high"] = checker.expect(cells_of(judged.forecasts, columns, rows), columns)
    listed["expected"] = np.where(checker.judge.nominal[columns], blame.repair[at], value)
    listed["row"], listed["column"], listed["score"] = numbers[rows], columns, scores[at]
    listed["slip"], listed["meant"] = blame.slip[at], blame.repair[at]
    # A culprit's alternatives are its rivals, and a rival's is the culprit.
    culprits, alternatives = blame.culprit[rows], np.full((len(rows), MAX_ALTERNATIVES), NO_COLUMN)
    listed["outranked_by"] = alternatives[:, 0] = np.where(columns == culprits, NO_COLUMN, culprits)
    entry, rival = np.nonzero(blame.alternative.T[rows] & (columns == culprits)[:, None])
    number = np.arange(len(entry)) - np.searchsorted(entry, entry)
    room = number < MAX_ALTERNATIVES
    alternatives[entry[room], number[room]] = rival[room]
    listed["alternatives"] = alternatives
    return listed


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
        further += as_suspects(_listed(checker, again, blame, numbers[rows], scores, checker.threshold))
        going_on = scores.max(axis=0) >= checker.threshold
        cells, culprits, numbers = cells[:, rows[going_on]], blame.culprit[going_on], numbers[rows[going_on]]
    return further
