"""All that the check stage learned, and the search for wrong cells with it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.blame import NEAR, Blame, find_blame
from briareus.checks.check import Check
from briareus.checks.clusters import Clusters
from briareus.checks.expectation import Expectation, expect
from briareus.checks.forest import MAX_TREES, empty_forest, plant
from briareus.checks.judge import Judge, Judged, cells_of
from briareus.checks.relation import Relation
from briareus.checks.rulers import CELL, Ruler, Rulers
from briareus.checks.sample import matrix
from briareus.checks.slips import SLIPS, Slip
from briareus.checks.swaps import find_swaps
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

# Scores are evidence in powers of ten.
LN10 = float(np.log(10))
# A batch stays in the processor's cache, unless that would leave each column's trees too few rows to be worth loading.
BATCH_CELLS, MIN_BATCH_ROWS = 30_000, 256
MAX_WRONG_CELLS = 3


def batches(columns: int, rows: int) -> Iterator[slice]:
    size = max(MIN_BATCH_ROWS, BATCH_CELLS // columns)
    return (slice(start, start + size) for start in range(0, rows, size))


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
    mixtures: list[Clusters] = []
    relations: list[Relation] = []
    slip_odds: float = 1.0
    """Of a wrong cell being a slip of the hand, going by the clear cases in the fitted table."""
    threshold: float
    """A cell is flagged from this score up."""
    listed_from: float = -99
    """An unflagged cell is listed from this score up."""
    examined_from: float = -99
    """Rows whose highest `Judged.alarm`, as a score, is under this get no closer look."""

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    @cached_property
    def judge(self) -> Judge:
        rulers, levels = Rulers.of(self.rulers), np.array([len(column.levels) for column in self.columns])
        uses = np.zeros((len(levels), len(levels)), bool)
        for column, check in enumerate(self.checks):
            uses[column, list(check.uses)] = True
        return Judge(
            rulers=rulers,
            forest=plant(empty_forest(self.columns, self.rulers, rulers), dict(enumerate(self.checks)), levels),
            uses=uses,
            nominal=levels > 0,
            can_slip=np.array([column.type in ("continuous", "integer") for column in self.columns]),
            exemptions=[(c, *exempt) for c, check in enumerate(self.checks) for exempt in check.exempt.items()],
            originals=np.array([self.twins.get(column, -1) for column in range(len(levels))]),
            slip_odds=self.slip_odds,
            mixtures=self.mixtures,
        )

    def _judged(self, cells: Cells) -> Iterator[tuple[int, Judged]]:
        """The rows as the trees see them, a batch at a time, each with the place of its first row."""
        for batch in batches(len(self.columns), len(cells[self.columns[0].name])):
            yield batch.start, self.judge.judge(matrix(self.columns, cells, batch))

    def examine(self, cells: Cells, listed_from: float) -> tuple[Floats, list[Suspect]]:
        """Each row's score (NaN if no cell could be judged), and the cells with a score of `listed_from` or more."""
        scores, suspects = [np.empty(0)], []
        for start, judged in self._judged(cells):
            # A row that gets no closer look strays only slightly, and is discounted as that look would have done.
            score = (judged.evidence.max(axis=0) + np.log(NEAR)) / LN10
            rows = np.flatnonzero(judged.alarm.max(axis=0) / LN10 >= self.examined_from)
            if len(rows):
                blame = find_blame(self.judge, judged := judged.take(rows))
                score[rows] = blame.of_culprits(blame.evidence) / LN10
                suspects += self._suspects(judged, blame, start + rows, listed_from)
            scores.append(np.where(np.isinf(score), np.nan, score))
        return np.concatenate(scores), suspects

    def expectations(self, cells: Cells, rows: Ints, columns: Ints) -> Expectation:
        """What the given cells should be, whatever they hold."""
        distinct, place = np.unique(rows, return_inverse=True)
        forecasts = np.empty((4, MAX_TREES + 1, len(rows)))
        for start, judged in self._judged({name: cells[name][distinct] for name in self.places}):
            inside = np.flatnonzero((place >= start) & (place < start + judged.evidence.shape[1]))
            forecasts[:, :, inside] = cells_of(judged.forecasts, columns[inside], place[inside] - start)
        return self._expect(forecasts, columns)

    def _expect(self, forecasts: Floats, columns: Ints) -> Expectation:
        """As the columns could hold it: rounded like them, and not negative where they never are."""
        step, lowest = self.judge.rulers.step[columns], self.judge.rulers.low[columns]
        with np.errstate(all="ignore"):
            exact = np.array(expect(self.judge.forest, self.judge.rulers, forecasts, columns))
            exact = np.where(lowest >= 0, np.maximum(exact, 0), exact)
            steps = np.rint(exact / step)
            rounded = np.where(step < 1, steps / np.rint(1 / step), steps * step)
        return Expectation(*np.where(np.isfinite(rounded), rounded, exact) + 0.0)

    def _suspects(self, judged: Judged, blame: Blame, numbers: Ints, least: float) -> list[Suspect]:
        """Each row's culprit and its rivals; in flagged rows, further wrong cells too."""
        top = blame.of_culprits(blame.evidence)
        suspects = self._listed(judged, blame, numbers, blame.evidence / LN10, least)
        flagged = np.flatnonzero(top / LN10 >= self.threshold)
        if not len(flagged):
            return suspects
        swaps = find_swaps(
            self.judge, judged.take(flagged), blame.left[flagged], blame.of_culprits(blame.slip)[flagged]
        )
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
        return suspects + self._further(judged.readings[CELL][:, rest], blame.culprit[rest], numbers[rest])

    def _listed(self, judged: Judged, blame: Blame, numbers: Ints, scores: Floats, least: float) -> list[Suspect]:
        rows, columns = np.nonzero(least <= scores.T)
        if not len(rows):
            return []
        value, low, high = self._expect(cells_of(judged.forecasts, columns, rows), columns)
        value = np.where(self.judge.nominal[columns], blame.repair[columns, rows], value)
        alternatives: dict[int, tuple[int, ...]] = {}
        for row, column in zip(*(places.tolist() for places in np.nonzero(blame.alternative.T)), strict=True):
            alternatives[row] = (*alternatives.get(row, ()), column)
        at, suspects = (columns, rows), []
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
            cells[culprits, np.arange(len(culprits))] = np.nan
            again = self.judge.judge(cells)
            rows = np.flatnonzero(again.evidence.max(axis=0) >= self.threshold * LN10 / 2)
            if not len(rows):
                break
            blame = find_blame(self.judge, again := again.take(rows))
            scores = np.where(np.arange(len(cells))[:, None] == blame.culprit, blame.evidence / LN10, -np.inf)
            further += self._listed(again, blame, numbers[rows], scores, self.threshold)
            going_on = scores.max(axis=0) >= self.threshold
            cells, culprits, numbers = cells[:, rows[going_on]], blame.culprit[going_on], numbers[rows[going_on]]
        return further
