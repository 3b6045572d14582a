"""Check a fitted model that comes from outside. Kernels do no bounds checks, so every index must be sound."""

import math
from collections.abc import Iterator

import numpy as np

from briareus.checks.check import MAX_REGRESSORS, Branches, Check
from briareus.checks.checker import Checker
from briareus.checks.clusters import MAX_COLUMNS
from briareus.checks.forest import MAX_TREES
from briareus.checks.rulers import MAX_KNOTS, SCALES
from briareus.checks.runners_up import MAX_GIVEN
from briareus.errors import BriareusError
from briareus.fitted import Fitted
from briareus.learners.splines.components import ComponentSum
from briareus.learners.tree.grower import LEAF
from briareus.learners.tree.learner import Tree
from briareus.learners.tree.nodes import Split
from briareus.models.model import Formula
from briareus.scaling.transform import Scaling
from briareus.scoring import score_records


class InvalidModel(BriareusError):
    code = "invalid_model"


def validate(fitted: Fitted) -> None:
    try:
        with np.errstate(all="ignore"):
            # Lazily, so that each condition may rely on those before it.
            sound = all(_conditions(fitted))
    except (ValueError, IndexError, KeyError, TypeError, ArithmeticError, StopIteration):
        sound = False
    if not sound:
        raise InvalidModel("The model's parts do not fit together. Export it again, and import it unchanged.")


def _conditions(fitted: Fitted) -> Iterator[bool]:
    usable = {column.name: column for column in fitted.columns if column.usable}
    yield len(fitted.by_name) == len(fitted.columns) and bool(usable) and fitted.rows > 0
    yield all(bool(column.levels) == column.nominal for column in usable.values())
    yield [model.column for model in fitted.models] == fitted.selection.outputs
    yield all(name in usable for name in (*fitted.selection.inputs, *(own.column for own in fitted.scalings)))
    for model in fitted.models:
        quantiles = fitted.quantiles[model.column]
        yield 0 < len(quantiles.values) == len(quantiles.lowest) == len(quantiles.highest)
        yield _rising(quantiles.values)
        yield from _formula(model.formula)
    if checker := fitted.checker:
        yield sorted(usable) == [column.name for column in checker.columns]
        yield all((c.type, c.levels) == (usable[c.name].type, usable[c.name].levels) for c in checker.columns)
        yield from _checker(checker)
    # What is left can only raise, or give no number.
    ends = [
        {name: c.levels[i] if c.levels else (c.minimum, c.maximum)[i] for name, c in usable.items()} for i in (0, -1)
    ]
    for scored in score_records(fitted, [{}, *ends], expect_missing=True):
        yield all(prediction["predicted"] is not None for prediction in scored["predictions"])


def _rising(values: object) -> bool:
    array = np.asarray(values)
    return bool(np.isfinite(array).all() and (np.diff(array) > 0).all())


def _scaling(scaling: Scaling) -> bool:
    tabled = 2 <= len(scaling.knots) == len(scaling.shares) and _rising(scaling.knots) and _rising(scaling.shares)
    return (tabled or not scaling.family) and 0 <= scaling.power <= 1 and (scaling.power == 1 or scaling.floor > 0)


def _formula(formula: Formula) -> Iterator[bool]:
    yield all(_scaling(axis.scaling) for axis in (formula.output_axis, *formula.input_axes))
    yield len(formula.predictors) == max(1, len(formula.classes))
    for tree in (predictor for predictor in formula.predictors if isinstance(predictor, Tree)):
        splits = [(place, node) for place, node in enumerate(tree.nodes) if isinstance(node, Split)]
        yield all(place < child for place, node in splits for child in (node.yes, node.no))
        yield sorted(child for _, node in splits for child in (node.yes, node.no)) == list(range(1, len(tree.nodes)))
        yield all(node.column in {axis.column for axis in formula.input_axes} for _, node in splits)
    for spline in (predictor for predictor in formula.predictors if isinstance(predictor, ComponentSum)):
        for component in spline.components:
            yield all(len(grid.knots) >= 2 and _rising(grid.knots) for grid in component.grids if grid.kind == "value")
            yield len(component.values) == math.prod(grid.size for grid in component.grids)


def _checker(checker: Checker) -> Iterator[bool]:
    count = len(checker.columns)
    yield len(checker.rulers) == len(checker.checks) == count
    for column, ruler, check in zip(checker.columns, checker.rulers, checker.checks, strict=True):
        yield 2 <= len(ruler.knots) == len(ruler.scores) <= MAX_KNOTS and _rising(ruler.knots) and _rising(ruler.scores)
        yield ruler.knots[0] + ruler.shift > 0 and ruler.step >= 0
        yield (check.labels is not None) == (column.nominal or ruler.spike is not None) or not check.uses
        yield not (column.nominal and (ruler.spike is not None or check.numbers))
        yield check.labels is None or column.nominal or ruler.spike is not None
        yield from _check(check, checker, max(2, len(column.levels)))
    for mixture in checker.mixtures:
        p, k = len(mixture.columns), len(mixture.weights)
        yield mixture.scale in SCALES and 0 < p <= MAX_COLUMNS and all(0 <= i < count for i in mixture.columns)
        yield len(mixture.centre) == len(mixture.spread) == len(mixture.say) == p
        yield (len(mixture.means), len(mixture.precisions)) == (k * p, k * p * p)
    yield all(name in checker.by_name for name in (*checker.clocks.counters, *checker.clocks.later))
    for relation in checker.relations:
        yield all((omen.label is not None) == checker.by_name[omen.column].nominal for omen in relation.unless)
        yield relation.kind == "product" or not (relation.rates or relation.added)
        yield all(abs(rate) in (1, 0.01) for rate in relation.rates.values())
        yield not set(relation.columns[1:]) <= set(relation.added)
        levels = len(checker.by_name[relation.columns[0]].levels)
        yield relation.kind != "lookup" or all(code in range(-1, levels) for code in relation.coefficients)


def _check(check: Check, checker: Checker, n_labels: int) -> Iterator[bool]:
    yield len(check.given) <= MAX_GIVEN
    yield len(check.numbers) <= MAX_TREES and all(
        0 <= i < len(checker.columns) for i in (*check.uses, *check.given, *check.exempt)
    )
    for tree in check.numbers:
        size = len(tree.branches.left)
        yield tree.scale in SCALES and len(tree.regressors) <= MAX_REGRESSORS and tree.tail > 0
        yield (len(tree.noise), len(tree.planes)) == (size, size * (1 + len(tree.regressors)))
        yield bool(np.isfinite(tree.planes).all() and np.isfinite(tree.noise).all())
        yield from _branches(tree.branches, checker)
    if labels := check.labels:
        yield len(labels.backoff) == len(labels.vote_counts) == len(labels.branches.left)
        yield len(labels.shares) == n_labels and bool(
            ((labels.vote_counts >= 0) & (labels.vote_counts <= n_labels)).all()
        )
        yield labels.vote_counts.sum() == len(labels.vote_labels) == len(labels.vote_shares)
        yield bool(((labels.vote_labels >= 0) & (labels.vote_labels < n_labels)).all())
        yield bool((labels.chances() > 0).all())
        yield from _branches(labels.branches, checker)


def _branches(branches: Branches, checker: Checker) -> Iterator[bool]:
    size = len(branches.left)
    yield 0 < size == len(branches.column) == len(branches.threshold)
    splits = np.flatnonzero(branches.left != LEAF)
    yield bool(((branches.left[splits] > splits) & (branches.left[splits] < size - 1)).all())
    yield bool((branches.column[splits] >= 0).all() and (np.delete(branches.column, splits) == LEAF).all())
    levels = np.array([len(checker.columns[i].levels) if i != LEAF else 0 for i in branches.column])
    yield bool((np.isnan(branches.threshold) == (levels > 0)).all())
    yield len(branches.sides) == levels.sum() and bool(np.isin(branches.sides, (0, 1)).all())
