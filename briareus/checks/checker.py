"""All that the check stage learned."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.check import Check
from briareus.checks.clocks import Clocks
from briareus.checks.clusters import Clusters
from briareus.checks.expectation import Expectation, expect
from briareus.checks.forest import MAX_TREES, empty_forest, plant
from briareus.checks.judge import Judge, Judged, cells_of
from briareus.checks.relation import Relation
from briareus.checks.rulers import Ruler, Rulers
from briareus.checks.sample import matrix
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

# Scores are evidence in powers of ten.
LN10 = float(np.log(10))
# A batch stays in the processor's cache, unless that would leave each column's trees too few rows to be worth loading.
BATCH_CELLS, MIN_BATCH_ROWS = 50_000, 128


def batches(columns: int, rows: int) -> Iterator[slice]:
    size = max(MIN_BATCH_ROWS, BATCH_CELLS // columns)
    return (slice(start, start + size) for start in range(0, rows, size))


class Checker(Document):
    columns: list[Column]
    """The checked columns, by name. Everything here refers to them by place."""
    rulers: list[Ruler]
    checks: list[Check]
    twins: dict[int, int]
    """Each column that merely repeats another, and that other."""
    clocks: Clocks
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

    def judged(self, cells: Cells) -> Iterator[tuple[int, Judged]]:
        """The rows as the trees see them, a batch at a time, each with the place of its first row."""
        for batch in batches(len(self.columns), len(cells[self.columns[0].name])):
            yield batch.start, self.judge.judge(matrix(self.columns, cells, batch))

    def expectations(self, cells: Cells, rows: Ints, columns: Ints) -> Expectation:
        """What the given cells should be, whatever they hold."""
        distinct, place = np.unique(rows, return_inverse=True)
        forecasts = np.empty((4, MAX_TREES + 1, len(rows)))
        for start, judged in self.judged({name: cells[name][distinct] for name in self.places}):
            inside = np.flatnonzero((place >= start) & (place < start + judged.evidence.shape[1]))
            forecasts[:, :, inside] = cells_of(judged.forecasts, columns[inside], place[inside] - start)
        return self.expect(forecasts, columns)

    def expect(self, forecasts: Floats, columns: Ints) -> Expectation:
        """As the columns could hold it: rounded like them, and not negative where they never are."""
        step, lowest = self.judge.rulers.step[columns], self.judge.rulers.low[columns]
        with np.errstate(all="ignore"):
            exact = np.array(expect(self.judge.forest, self.judge.rulers, forecasts, columns))
            exact = np.where(lowest >= 0, np.maximum(exact, 0), exact)
            steps = np.rint(exact / step)
            rounded = np.where(step < 1, steps / np.rint(1 / step), steps * step)
        return Expectation(*np.where(np.isfinite(rounded), rounded, exact) + 0.0)
