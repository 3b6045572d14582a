"""Fit the checks: each column's trees, in any number of parts, and then what spans the columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.checks import clusters
from briareus.checks.blame import Judge, Judged, cluster_evidence
from briareus.checks.check import Check, LabelTree, NumberTree
from briareus.checks.checker import CELLS_PER_BATCH, LN10, Checker
from briareus.checks.clusters import Clusters
from briareus.checks.labels import fit_label_tree
from briareus.checks.neighbours import Neighbours
from briareus.checks.numbers import NumberFitter
from briareus.checks.relation import Relation
from briareus.checks.relations import relations_of, simplest_set
from briareus.checks.rulers import CELL, LOG, NORMAL, RAW, SLOPE
from briareus.checks.sample import CheckSample
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

MIN_NUMBERS = 5
# Evidence that about one right cell in a hundred has.
STRANGE = 2.0
# A clean cell has evidence of t or more with a chance of at most 1 in t, and far less for most shapes.
# With this many times a table's cells, under one clean table in a hundred has a flag.
ODDS_PER_CELL = 20
# Runners-up are listed for a little over a tenth of the rows, up to a little over 100,000.
LISTED_SHARE, MAX_LISTED = 0.125, 110_000
EXAMINED_PER_LISTED = 2.5
CALIBRATION_ROWS, CALIBRATION_CELLS = 5000, 400_000
# Mixtures from different starts err differently, so several are averaged.
MIXTURE_SCALES = (NORMAL, LOG, NORMAL, LOG)
MIXTURE_WEIGHT = 0.6
MIN_MIXTURE_ROWS = 60
# Mixtures are fitted without the rows against which the trees have this much evidence.
SUSPECT = 12.0
# Rows with this score are clear enough to tell how often this table's errors are slips.
CLEAR = 3.0


class ColumnCheck(Document):
    check: Check
    relations: list[Relation]


def fit_column(neighbours: Neighbours, column: int) -> ColumnCheck:
    sample, candidates = neighbours.sample, neighbours.candidates(column)
    cells, spike = sample.cells[column], sample.rulers[column].spike
    seen = np.flatnonzero(~np.isnan(cells))
    labels, numbers = None, []
    if len(seen) and (sample.levels[column] or spike is not None):
        codes = cells[seen] if spike is None else cells[seen] == spike
        labels = fit_label_tree(neighbours, candidates, seen, codes.astype(np.int64), max(2, sample.levels[column]))
    rows = ~np.isnan(cells) & (cells != spike)
    if not sample.levels[column] and rows.sum() >= MIN_NUMBERS:
        numbers = NumberFitter(neighbours, column, candidates, rows).fit()
    anchors = [tree for tree in numbers if _follows_a_date(sample, column, tree)]
    numbers = [anchors[0].model_copy(update={"weight": 1.0})] if anchors else numbers
    check = Check(numbers=numbers, labels=labels, anchored=bool(anchors), given=_most_used(sample, numbers, labels))
    if numbers:
        check = check.model_copy(update={"exempt": _unlearned_labels(sample, column, check, candidates)})
    return ColumnCheck(check=check, relations=relations_of(neighbours, column, check))


def _unlearned_labels(sample: CheckSample, column: int, check: Check, candidates: list[int]) -> dict[int, list[int]]:
    """Labels most of whose rows the trees find strange: a category of its own, too small for a leaf."""
    nominal = [other for other in candidates if sample.levels[other]]
    rows = np.flatnonzero(~np.isnan(sample.cells[column]))
    strange = sample.judge(column, check, rows)[1] > STRANGE if nominal else np.zeros(len(rows))
    exempt = {}
    for other in nominal:
        codes = np.nan_to_num(sample.cells[other, rows] + 1).astype(int)
        counts, odd = (np.bincount(codes, weights, sample.levels[other] + 1)[1:] for weights in (None, strange))
        # One strange row says that its label is special only where labels are known to matter.
        if labels := np.flatnonzero((2 * odd > counts) & ((counts > 1) | (other in check.uses))).tolist():
            exempt[other] = labels
    return exempt


def _follows_a_date(sample: CheckSample, column: int, tree: NumberTree) -> bool:
    """Whether the tree moves its date by about a day for each day that other dates move."""
    (low, high), dated = sample.packed.span(), sample.ground.dated
    slopes = tree.planes[1 : 1 + len(tree.regressors)] * (high - low)[column] / (high - low)[tree.regressors]
    return bool(dated[column] and tree.scale == RAW and abs(slopes @ dated[tree.regressors] - 1) < 0.15)


def _most_used(sample: CheckSample, numbers: list[NumberTree], labels: LabelTree | None) -> list[int]:
    """The columns of the first splits, and the regressors that move the first plane most."""
    found = []
    if numbers:
        tree = max(numbers, key=lambda tree: tree.weight)
        sizes = np.abs(tree.planes[1 : 1 + len(tree.regressors)]) * np.ptp(
            sample.ground.ends[tree.regressors, tree.scale], axis=1
        )
        found = [tree.regressors[i] for i in np.argsort(-sizes)[:2] if sizes[i] >= sizes.max() / 4]
        first = int(tree.branches.column[0])
        found += [first] if first >= 0 and (sample.levels[first] or len(found) < 2) else []
    if labels and not found:
        found = [column for column in labels.branches.column[:3].tolist() if column >= 0]
    return list(dict.fromkeys(found))


def assemble(
    neighbours: Neighbours, parts: Sequence[ColumnCheck], columns: dict[str, Column], cells: Cells, rows: int, seed: int
) -> Checker:
    """`parts` has each of the sample's columns, `columns` is in the file's order, and the table has `rows` rows."""
    sample = neighbours.sample
    checker = Checker(
        columns=sample.columns,
        rulers=sample.rulers,
        checks=[part.check for part in parts],
        twins=neighbours.twins,
        relations=simplest_set([relation for part in parts for relation in part.relations], columns, cells),
        threshold=round(max(4, np.log10(ODDS_PER_CELL * rows * len(parts))), 2),
    )
    readings = sample.readings[: min(CALIBRATION_ROWS, CALIBRATION_CELLS // len(parts))]
    judged = checker.judge.judge(np.ascontiguousarray(readings[:, :, CELL]))
    mixtures = list(_mixtures(neighbours, checker.checks, judged.evidence, np.random.default_rng(seed)))
    fields: dict[str, Any] = {"clusters": [m for m, _ in mixtures], "cluster_weights": [w for _, w in mixtures]}
    judge, highest = replace(checker.judge, **fields), np.maximum(judged.alarm / LN10, -99)

    slips = np.array([slip for _, slip in _culprits(judge, judged, highest >= CLEAR)])
    fields["slip_odds"] = float(np.clip((np.count_nonzero(slips) + 1) / (np.count_nonzero(slips == 0) + 2), 0.05, 5))

    # A fixed share of a small table could be very few rows.
    share = min(1.0, max(min(LISTED_SHARE, MAX_LISTED / rows), 20 / rows))
    examined_from = float(min(np.quantile(highest, max(0, 1 - EXAMINED_PER_LISTED * share)), checker.threshold / 3))
    examined = _culprits(replace(judge, slip_odds=fields["slip_odds"]), judged, highest >= examined_from)
    scores = np.sort([99, *(score for score, _ in examined)])
    listed_from = float(min(scores[-min(len(scores), 2 + int(share * len(highest)))], checker.threshold / 2))
    fields |= {"examined_from": examined_from, "listed_from": listed_from}
    # Built anew, since a copy would keep the judge that lacks the mixtures.
    return Checker(**{name: getattr(checker, name) for name in Checker.model_fields} | fields)


def _culprits(judge: Judge, judged: Judged, chosen: Bools) -> Iterator[tuple[float, int]]:
    """The score and the slip of each chosen row's culprit."""
    rows = np.flatnonzero(chosen & (judged.evidence.max(axis=1) > -np.inf))
    size = max(1, CELLS_PER_BATCH // judged.evidence.shape[1])
    for start in range(0, len(rows), size):
        blame = judge.blame(judged.take(rows[start : start + size]))
        top = np.arange(len(blame.culprit)), blame.culprit
        yield from zip((blame.evidence[top] / LN10).tolist(), blame.slip[top].tolist(), strict=True)


def _mixtures(
    neighbours: Neighbours, checks: list[Check], evidence: Floats, rng: np.random.Generator
) -> Iterator[tuple[Clusters, Floats]]:
    """Each mixture, with the weight of its evidence in each of its columns."""
    sample = neighbours.sample
    readings = sample.readings[: len(evidence)]
    for group in _groups(neighbours, np.isnan(sample.cells[:, : len(evidence)])):
        own = evidence[:, group]
        rows = np.flatnonzero((own.min(axis=1) > -np.inf) & (own.max(axis=1) < SUSPECT))
        if len(group) < 2 or len(rows) < max(MIN_MIXTURE_ROWS, 4 * len(group)):
            continue
        kept = readings[rows][:, group]
        fitted = [
            Clusters.fit(
                scale, group, kept[order, :, scale], kept[order, :, SLOPE + scale] * sample.packed.step[group], rng
            )
            for scale in MIXTURE_SCALES
            for order in [rng.permutation(len(rows))]
        ]
        trees = np.minimum(own[rows[:500]], 3)
        theirs = np.array([cluster_evidence(mixture, readings[rows[:500]], sample.ground.spikes) for mixture in fitted])
        behind = np.nan_to_num(np.minimum(theirs, 3) - trees).mean(axis=1)
        weights = np.exp(-2 * (behind - behind.min(axis=0)))
        # A mixture lacks labels and dates, so where the trees gain much by those, the trees keep the say.
        blind = [any(sample.columns[i].type in ("nominal", "datetime") for i in checks[c].uses) for c in group]
        weights *= MIXTURE_WEIGHT * np.clip(1 - blind * behind.min(axis=0), 0, 1) / weights.sum(axis=0)
        yield from zip(fitted, weights, strict=True)


def _groups(neighbours: Neighbours, missing: Bools) -> Iterator[list[int]]:
    """Numeric columns in groups that go together, each small enough for a mixture and mostly without gaps."""
    # Dates stay out: a later load's would all lie beyond every cluster.
    numeric = [i for i, column in enumerate(neighbours.sample.columns) if column.type in ("continuous", "integer")]
    free = [i for i in numeric if i not in neighbours.twins and missing[i].mean() < 0.2]
    closeness = neighbours.correlation**2
    size = len(free) if len(free) <= clusters.MAX_COLUMNS else clusters.MAX_COLUMNS * 2 // 3
    while free:
        group: list[int] = []
        gaps = np.zeros(missing.shape[1], bool)
        pull = closeness[:, free].sum(axis=1)
        while free and len(group) < size and (gaps | missing[best := free[int(pull[free].argmax())]]).mean() < 0.5:
            free.remove(best)
            pull = np.maximum(pull if group else 0, closeness[best])
            group, gaps = [*group, best], gaps | missing[best]
        yield sorted(group)
