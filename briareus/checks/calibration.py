"""The calibrate stage: join the columns' checks, and fit what spans the columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.blame import find_blame
from briareus.checks.checker import LN10, Checker, batches
from briareus.checks.clusters import MAX_COLUMNS, Clusters, pooled_evidence
from briareus.checks.fitting import ColumnCheck
from briareus.checks.judge import Judge
from briareus.checks.neighbours import Neighbours
from briareus.checks.relations import settled
from briareus.checks.rulers import LOG, NORMAL, SLOPE
from briareus.table.columns import Column

# A clean cell has evidence of t or more with a chance of at most 1 in t, and far less for most shapes.
# With this many times a table's cells, under one clean table in a hundred has a flag. A small table needs less, since
# its few rows already leave its trees with heavy tails: the odds grow with the rows, up to SMALL.
ODDS_PER_CELL, SMALL = 20, 500
MIN_THRESHOLD = 4.0
# Runners-up are listed for a little over a tenth of the rows, up to a little over 100,000.
LISTED_SHARE, MAX_LISTED = 0.125, 110_000
# Rows that get a closer look, for each one listed. More change little, so only a small table gets one more.
EXAMINED_PER_LISTED = 1.5
CALIBRATION_ROWS, CALIBRATION_CELLS = 5000, 400_000
# Mixtures on different scales err differently, so two are averaged. With few rows, the start matters too.
MIXTURE_SCALES, FEW_ROWS = (NORMAL, LOG), 1500
# Finer mixtures find more, but every component costs time in every row examined. So a table of up to so many cells
# gets one for so many of its rows, and a larger one gets fewer in proportion, down to half the root of its rows.
DETAILED_CELLS, ROWS_PER_COMPONENT = 150_000, 45
MIXTURE_WEIGHT = 0.6
MIN_MIXTURE_ROWS = 60
# Mixtures are fitted without the rows against which the trees have this much evidence. A small table's trees seldom
# have as much against a far cell, which would then get a component to itself, and so vouch for itself.
SUSPECT, FAR_SUSPECT = 12.0, 5.0
# Rows with this score are clear enough to tell how often this table's errors are slips.
CLEAR = 3.0


def assemble(
    neighbours: Neighbours, parts: Sequence[ColumnCheck], columns: dict[str, Column], rows: int, seed: int
) -> Checker:
    """`parts` has each of the sample's columns, `columns` is in the file's order, and the table has `rows` rows."""
    sample, odds = neighbours.sample, ODDS_PER_CELL * min(1, rows / SMALL) * rows * len(parts)
    trees_alone = Checker(
        columns=sample.columns,
        rulers=sample.rulers,
        checks=[part.check for part in parts],
        twins=neighbours.twins,
        clocks=sample.clocks,
        relations=settled([relation for part in parts for relation in part.relations], neighbours, columns),
        threshold=round(max(MIN_THRESHOLD, np.log10(odds)), 2),
    )
    judge, threshold = trees_alone.judge, trees_alone.threshold
    table = sample.cells[:, : min(CALIBRATION_ROWS, CALIBRATION_CELLS // len(parts))]
    evidence, alarm = np.concatenate([judge.judge(table[:, batch])[2:] for batch in batches(*table.shape)], axis=2)
    highest = np.maximum(alarm.max(axis=0) / LN10, -99)
    detail = min(1, DETAILED_CELLS / (rows * len(parts)))
    mixtures = _mixtures(neighbours, judge.uses, evidence, detail / ROWS_PER_COMPONENT, np.random.default_rng(seed))
    judge = replace(judge, mixtures=list(mixtures))

    slips = _culprits(judge, table[:, highest >= CLEAR])[1]
    slip_odds = float(np.clip((np.count_nonzero(slips) + 1) / (np.count_nonzero(slips == 0) + 2), 0.05, 5))
    judge = replace(judge, slip_odds=slip_odds)

    # A fixed share of a small table could be very few rows.
    share = min(1.0, max(min(LISTED_SHARE, MAX_LISTED / rows), 20 / rows))
    examined = min(1, (EXAMINED_PER_LISTED + detail) * share)
    examined_from = float(min(np.quantile(highest, 1 - examined), threshold / 3))
    scores = np.sort([99, *_culprits(judge, table[:, (highest >= examined_from) & (highest > -99)])[0]])
    listed_from = float(min(scores[-min(len(scores), 2 + int(share * len(highest)))], threshold / 2))
    # Built anew, since a copy would keep the judge that lacks the mixtures.
    fields = {name: getattr(trees_alone, name) for name in trees_alone.model_fields_set}
    return Checker(
        **fields, mixtures=judge.mixtures, slip_odds=slip_odds, examined_from=examined_from, listed_from=listed_from
    )


def _culprits(judge: Judge, table: Floats) -> Floats:
    """(2, rows): the score and the slip of each row's culprit."""
    found = np.empty((2, table.shape[1]))
    for batch in batches(*table.shape):
        blame = find_blame(judge, judge.judge(table[:, batch]))
        found[:, batch] = blame.of_culprits(blame.evidence) / LN10, blame.of_culprits(blame.slip)
    return found


def _mixtures(
    neighbours: Neighbours, uses: Bools, evidence: Floats, detail: float, rng: np.random.Generator
) -> Iterator[Clusters]:
    """`evidence` is the trees', for the sample's first rows. `detail` is the components for each row."""
    sample = neighbours.sample
    unseen = (sample.levels > 0) | sample.ground.dated
    for group in _groups(neighbours, np.isnan(sample.cells[:, : evidence.shape[1]])):
        own = evidence[group]
        far = sample.far[:, group, : own.shape[1]].any(axis=0) if sample.cells.shape[1] < SMALL else False
        rows = np.flatnonzero(((own > -np.inf) & (own < np.where(far, FAR_SUSPECT, SUSPECT))).all(axis=0))
        if len(group) < 2 or len(rows) < max(MIN_MIXTURE_ROWS, 4 * len(group)):
            continue
        fitted, behind, count = [], [], int(max(np.sqrt(len(rows)) / 2, len(rows) * detail))
        readings, trees = (
            np.ascontiguousarray(sample.readings[:, group[:, None], rows[:500]]),
            own.take(rows[:500], axis=1),
        )
        for scale in MIXTURE_SCALES * (2 if sample.cells.shape[1] < FEW_ROWS else 1):
            at = group, rng.permutation(rows)[:, None]
            rounding = sample.readings[SLOPE + scale, *at] * sample.packed.step[group]
            fitted.append(Clusters.fit(scale, sample.readings[scale, *at], rounding, count, rng))
            theirs, say = pooled_evidence(fitted[-1:], readings, sample.ground.spikes[group], trees > -np.inf)
            behind.append((say * (np.minimum(theirs, 3) - np.minimum(trees, 3))).mean(axis=1))
        least = np.min(behind, axis=0)
        says = np.exp(-2 * (behind - least))
        # A mixture lacks labels and dates, so where the trees gain much by those, the trees keep the say.
        says *= MIXTURE_WEIGHT * np.clip(1 - (uses[group] & unseen).any(axis=1) * least, 0, 1) / says.sum(axis=0)
        for mixture, say in zip(fitted, says, strict=True):
            yield mixture.model_copy(update={"columns": group, "say": say})


def _groups(neighbours: Neighbours, missing: Bools) -> Iterator[Ints]:
    """Numeric columns in groups that go together, each small enough for a mixture and mostly without gaps."""
    # Dates stay out: a later load's would all lie beyond every cluster.
    numeric = [i for i, column in enumerate(neighbours.sample.columns) if column.type in ("continuous", "integer")]
    free = [i for i in numeric if i not in neighbours.twins and missing[i].mean() < 0.2]
    closeness = neighbours.correlation**2
    size = len(free) if len(free) <= MAX_COLUMNS else MAX_COLUMNS * 2 // 3
    while free:
        group: list[int] = []
        gaps = np.zeros(missing.shape[1], bool)
        pull = closeness[:, free].sum(axis=1)
        while free and len(group) < size and (gaps | missing[best := free[int(pull[free].argmax())]]).mean() < 0.5:
            free.remove(best)
            pull = np.maximum(pull if group else 0, closeness[best])
            group, gaps = [*group, best], gaps | missing[best]
        yield np.sort(group)
