"""All that the check stage learned, and the search for wrong cells with it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints, PackedFloats
from briareus.checks.blame import NEAR, Blame, Judge, Judged
from briareus.checks.check import Check
from briareus.checks.clusters import Clusters
from briareus.checks.expectation import Expectation, expect
from briareus.checks.forest import MAX_TREES, empty_forest, plant
from briareus.checks.relation import Relation
from briareus.checks.rulers import CELL, Ruler, pack_rulers
from briareus.checks.sample import matrix
from briareus.checks.slips import SLIPS, Slip
from briareus.checks.swaps import find_swaps
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

# Scores are evidence in powers of ten.
LN10 = float(np.log(10))
CELLS_PER_BATCH = 30_000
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
    """The value before the slip; for swapped columns, the other column."""
    outranked_by: int | None = None
    """The column that takes the blame for the row, if it is another."""


class Checker(Document):
    columns: list[Column]
    """The checked columns, by name. Everything here refers to them by place."""
    rulers: list[Ruler]
    checks: list[Check]
    twins: dict[int, int]
    """Each column that merely repeats another, and that other."""
    clusters: list[Clusters] = []
    cluster_weights: list[PackedFloats] = []
    relations: list[Relation] = []
    slip_odds: float = 1.0
    """Of a wrong cell being a slip of the hand, going by the clear cases in the fitted table."""
    threshold: float
    """A cell is flagged from this score up."""
    listed_from: float = -99
    """An unflagged cell is listed from this score up."""
    examined_from: float = -99
    """Rows whose `Judged.alarm`, as a score, is under this get no closer look."""

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    @cached_property
    def judge(self) -> Judge:
        rulers, levels = pack_rulers(self.rulers), np.array([len(column.levels) for column in self.columns])
        users = np.zeros((len(levels), len(levels)), bool)
        for column, check in enumerate(self.checks):
            users[list(check.uses), column] = True
        return Judge(
            rulers=rulers,
            forest=plant(empty_forest(self.columns, self.rulers, rulers), dict(enumerate(self.checks)), levels),
            users=users,
            nominal=levels > 0,
            can_slip=np.array([column.type in ("continuous", "integer") for column in self.columns]),
            exemptions=[(c, *exempt) for c, check in enumerate(self.checks) for exempt in check.exempt.items()],
            originals=np.array([self.twins.get(column, -1) for column in range(len(levels))]),
            slip_odds=self.slip_odds,
            clusters=self.clusters,
            cluster_weights=self.cluster_weights,
        )

    def batches(self, cells: Cells) -> Iterator[tuple[int, Judged]]:
        """The rows as the trees see them, a bounded batch at a time, each with the place of its first row."""
        size = max(1, CELLS_PER_BATCH // len(self.columns))
        for start in range(0, len(cells[self.columns[0].name]), size):
            yield start, self.judge.judge(matrix(self.columns, cells, slice(start, start + size)))

    def examine(self, cells: Cells, listed_from: float) -> tuple[Floats, list[Suspect]]:
        """Each row's score (NaN if no cell could be judged), and the cells with a score of `listed_from` or more."""
        scores, suspects = [np.empty(0)], []
        for start, judged in self.batches(cells):
            # A row that gets no closer look strays only slightly, and is discounted as that look would have done.
            score = (judged.evidence.max(axis=1) + np.log(NEAR)) / LN10
            rows = np.flatnonzero(judged.alarm / LN10 >= self.examined_from)
            if len(rows):
                judged = judged.take(rows)
                blame = self.judge.blame(judged)
                score[rows] = blame.evidence[np.arange(len(rows)), blame.culprit] / LN10
                suspects += self._suspects(judged, blame, start + rows, listed_from)
            scores.append(np.where(np.isinf(score), np.nan, score))
        return np.concatenate(scores), suspects

    def expectations(self, cells: Cells, rows: Ints, columns: Ints) -> Expectation:
        """What the given cells should be, whatever they hold."""
        distinct, place = np.unique(rows, return_inverse=True)
        batches = self.batches({name: cells[name][distinct] for name in self.places})
        forecasts = np.empty((len(rows), MAX_TREES + 1, 4))
        for start, judged in batches:
            inside = np.flatnonzero((place >= start) & (place < start + len(judged.evidence)))
            forecasts[inside] = judged.forecasts[place[inside] - start, columns[inside]]
        return self._expect(forecasts, columns)

    def _expect(self, forecasts: Floats, columns: Ints) -> Expectation:
        """As the columns could hold it: rounded like them, and not negative where they never are."""
        step, lowest = self.judge.rulers.step[columns], self.judge.rulers.span()[0][columns]
        with np.errstate(all="ignore"):
            exact = np.array(expect(self.judge.forest, self.judge.rulers, forecasts, columns))
            exact = np.where(lowest >= 0, np.maximum(exact, 0), exact)
            steps = np.rint(exact / step)
            rounded = np.where(step < 1, steps / np.rint(1 / step), steps * step)
        return Expectation(*np.where(np.isfinite(rounded), rounded, exact) + 0.0)

    def _suspects(self, judged: Judged, blame: Blame, numbers: Ints, least: float) -> list[Suspect]:
        """Each row's culprit and its rivals; in flagged rows, further wrong cells too."""
        top = blame.evidence[np.arange(len(numbers)), blame.culprit]
        suspects = self._listed(judged, blame, numbers, blame.evidence / LN10, least)
        flagged = np.flatnonzero(top / LN10 >= self.threshold)
        if not len(flagged):
            return suspects
        swaps = find_swaps(self.judge, judged.take(flagged), blame.left[flagged])
        swapped = flagged[[swap.row for swap in swaps]]
        settled = set(numbers[swapped].tolist())
        suspects = [suspect for suspect in suspects if suspect.row not in settled]
        for row, (_, pair, forecasts) in zip(swapped, swaps, strict=True):
            value, low, high = np.array(self._expect(forecasts, pair)).tolist()
            number, score = int(numbers[row]), float(top[row] / LN10)
            suspects += [
                Suspect(number, int(pair[i]), score, value[i], low[i], high[i], (), "swapped_columns", pair[1 - i])
                for i in (0, 1)
            ]
        rest = np.setdiff1d(flagged, swapped)
        return suspects + self._further(judged.readings[rest, :, CELL], blame.culprit[rest], numbers[rest])

    def _listed(self, judged: Judged, blame: Blame, numbers: Ints, scores: Floats, least: float) -> list[Suspect]:
        rows, columns = np.nonzero(scores >= least)
        if not len(rows):
            return []
        value, low, high = self._expect(judged.forecasts[rows, columns], columns)
        value = np.where(self.judge.nominal[columns], blame.repair[rows, columns], value)
        alternatives: dict[int, tuple[int, ...]] = {}
        for row, column in zip(*(places.tolist() for places in np.nonzero(blame.alternative)), strict=True):
            alternatives[row] = (*alternatives.get(row, ()), column)
        at, suspects = (rows, columns), []
        places = zip(rows.tolist(), columns.tolist(), numbers[rows].tolist(), blame.culprit[rows].tolist(), strict=True)
        figures = np.column_stack([scores[at], value, low, high, blame.slip[at], blame.repair[at]]).tolist()
        for (row, column, number, culprit), (score, mid, lowest, highest, slip, meant) in zip(
            places, figures, strict=True
        ):
            rivals, outranked_by = (alternatives.get(row, ()), None) if column == culprit else ((culprit,), culprit)
            suspects.append(
                Suspect(number, column, score, mid, lowest, highest, rivals, SLIPS[int(slip)], meant, outranked_by)
            )
        return suspects

    def _further(self, cells: Floats, culprits: Ints, numbers: Ints) -> list[Suspect]:
        """Blank each culprit and look again, for another wrong cell. These replace rivals listed before."""
        further = []
        for _ in range(MAX_WRONG_CELLS - 1):
            cells[np.arange(len(cells)), culprits] = np.nan
            again = self.judge.judge(cells)
            rows = np.flatnonzero(again.evidence.max(axis=1) >= self.threshold * LN10 / 2)
            if not len(rows):
                break
            blame = self.judge.blame(again := again.take(rows))
            scores = np.where(np.arange(cells.shape[1]) == blame.culprit[:, None], blame.evidence / LN10, -np.inf)
            further += self._listed(again, blame, numbers[rows], scores, self.threshold)
            going_on = scores.max(axis=1) >= self.threshold
            cells, culprits, numbers = cells[rows[going_on]], blame.culprit[going_on], numbers[rows[going_on]]
        return further
