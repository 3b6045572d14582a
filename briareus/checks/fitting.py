"""The check stage: fit one column's trees, and find its relations."""

import numpy as np

from briareus.checks.check import Check, LabelTree, NumberTree
from briareus.checks.labels import fit_label_tree
from briareus.checks.neighbours import Neighbours
from briareus.checks.numbers import NumberFitter
from briareus.checks.relation import Relation
from briareus.checks.relations import relations_of
from briareus.checks.rulers import RAW
from briareus.checks.sample import CheckSample
from briareus.documents import Document

MIN_NUMBERS = 5
# Evidence that about one right cell in a hundred has.
STRANGE = 2.0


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
    return ColumnCheck(check=check, relations=relations_of(neighbours, column, candidates, check))


def _unlearned_labels(sample: CheckSample, column: int, check: Check, candidates: list[int]) -> dict[int, list[int]]:
    """Labels most of whose rows the trees find strange: a category of its own, too small for a leaf."""
    nominal = [other for other in candidates if sample.levels[other]]
    rows = np.flatnonzero(~np.isnan(sample.cells[column]))
    strange = sample.evidence(column, check, rows) > STRANGE if nominal else np.zeros(len(rows))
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
    span, dated = sample.packed.high - sample.packed.low, sample.ground.dated
    slopes = tree.planes[1 : 1 + len(tree.regressors)] * span[column] / span[tree.regressors]
    return bool(dated[column] and tree.scale == RAW and abs(slopes @ dated[tree.regressors] - 1) < 0.15)


def _most_used(sample: CheckSample, numbers: list[NumberTree], labels: LabelTree | None) -> list[int]:
    """The columns of the first splits, and the regressors that move the first plane most."""
    found = []
    if numbers:
        tree = max(numbers, key=lambda tree: tree.weight)
        sizes = np.abs(tree.planes[1 : 1 + len(tree.regressors)]) * np.ptp(
            sample.ground.ends[tree.scale, tree.regressors], axis=1
        )
        found = [tree.regressors[i] for i in np.argsort(-sizes)[:2] if sizes[i] >= sizes.max() / 4]
        first = int(tree.branches.column[0])
        found += [first] if first >= 0 and (sample.levels[first] or len(found) < 2) else []
    if labels and not found:
        found = [column for column in labels.branches.column[:3].tolist() if column >= 0]
    return list(dict.fromkeys(found))
