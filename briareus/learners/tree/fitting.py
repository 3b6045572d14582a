"""From a model's inputs to a pruned tree of bare arrays, and from that to its stored nodes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from briareus import words
from briareus.arrays import Floats, Ints
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import forward_selection, standardise
from briareus.learners.options import ModelOptions
from briareus.learners.tree.exact import SplitRule, exact_splitter
from briareus.learners.tree.grower import LEAF, Nodes, Problem, Splitter, grow
from briareus.learners.tree.leaves import fit_planes
from briareus.learners.tree.nodes import Leaf, Node, Split
from briareus.learners.tree.pruning import BITS_PER_NUMBER, prune_for_accuracy, prune_on_rows
from briareus.learners.tree.secret import secret_splitter

# `secret` has no measure of gain to stop it early, and its pruned trees are never deeper than this.
MAX_DEPTH = {"exact": 10, "secret": 6}
MIN_LEAF = 10
# A split costs the cube of the number of regressors, so leaves use the most useful ones only.
MAX_REGRESSORS = 24
# Held-out error is flat from 15 to 80.
BORROWED_ROWS = 30.0
# A term stays in a leaf if its t² reaches this; short rules ask for significance.
MIN_T2 = {"accuracy": 1.0, "balanced": 4.0}
# A leaf predicts this far beyond the targets it saw, as a share of their range.
LEAF_MARGIN = 0.1


@dataclass(frozen=True)
class _Layout:
    """How a model's inputs map to the grower's arrays."""

    inputs: Inputs
    regressors: list[int]
    gaps: list[int]
    """Inputs that also get a feature saying whether the cell is missing. These follow the inputs themselves."""
    centre: Floats
    spread: Floats
    problem: Problem

    @classmethod
    def of(cls, inputs: Inputs, y: Floats) -> Self:
        regressors = inputs.numeric
        z, centre, spread = standardise(np.vstack([inputs.scaled[regressors], y]))
        if len(regressors) > MAX_REGRESSORS:
            chosen = sorted(forward_selection(z @ z.T, MAX_REGRESSORS))
            regressors = [regressors[i] for i in chosen]
            z, centre, spread = z[[*chosen, -1]], centre[[*chosen, -1]], spread[[*chosen, -1]]
        gaps = np.flatnonzero(inputs.missing.any(axis=1)).tolist()
        problem = Problem(
            design=np.ascontiguousarray(np.vstack([np.ones(len(y)), z]).T),
            features=np.vstack([inputs.raw, inputs.missing[gaps]]),
            levels=np.array([len(column.levels) for column in inputs.columns] + [0] * len(gaps), np.int64),
            min_leaf=max(MIN_LEAF, 2 * len(z)),
        )
        return cls(inputs, regressors, gaps, centre, spread, problem)

    def on(self, rows: Ints) -> Problem:
        problem = self.problem
        return problem._replace(design=problem.design[rows], features=problem.features.take(rows, axis=1))


def fit_nodes(inputs: Inputs, y: Floats, options: ModelOptions, build: Ints | None, prune: Ints | None) -> list[Node]:
    """Grow on the rows `build` and prune on the rows `prune`; None means all rows."""
    layout = _Layout.of(inputs, y)
    problem = layout.problem if build is None else layout.on(build)
    width = problem.design.shape[1]
    # Growth stops well short of what the pruner asks of a split, for a weak one may lead to strong ones.
    min_gain = 1.5 * width + 2 if options.pruner == "accuracy" else BITS_PER_NUMBER / 8
    splitter: Splitter = exact_splitter(SplitRule(float(min_gain))) if options.splitter == "exact" else secret_splitter
    nodes, rows = grow(problem, splitter, MAX_DEPTH[options.splitter])
    planes = fit_planes(nodes.left, nodes.gram, width, BORROWED_ROWS, MIN_T2[options.pruner])
    if options.pruner == "accuracy" and prune is None:
        left = prune_for_accuracy(nodes, planes)
    else:
        judged_on = problem if prune is None else layout.on(prune)
        left = prune_on_rows(nodes, planes, judged_on, options.pruner == "balanced")
    targets = y if build is None else y[build]
    return _stored(layout, nodes._replace(left=left), planes.coefficients, targets[rows])


def _stored(layout: _Layout, nodes: Nodes, coefficients: Floats, y: Floats) -> list[Node]:
    """The reachable nodes, depth first, in the user's terms. `y` is arranged by node."""
    columns = layout.inputs.columns
    slopes = coefficients[:, 1:] * layout.spread[-1] / layout.spread[:-1]
    intercepts = layout.centre[-1] + coefficients[:, 0] * layout.spread[-1] - slopes @ layout.centre[:-1]
    stored: dict[int, Node] = {}

    def visit(node: int, number: int) -> int:
        """Store `node` as `number`, and its subtree after it; return the next free number."""
        size, left, feature = int(nodes.size[node]), int(nodes.left[node]), int(nodes.feature[node])
        if left == LEAF:
            seen = y[nodes.start[node] : nodes.start[node] + size]
            low, high = seen.min(), seen.max()
            terms = zip(layout.regressors, slopes[node].tolist(), strict=True)
            stored[number] = Leaf(
                id=number,
                rows=size,
                intercept=intercepts[node],
                coefficients={columns[i].name: slope for i, slope in terms if slope},
                low=low - LEAF_MARGIN * (high - low),
                high=high + LEAF_MARGIN * (high - low),
            )
            return number + 1
        column = columns[feature if feature < len(columns) else layout.gaps[feature - len(columns)]]
        threshold, levels, yes_is_left = None, None, feature < len(columns)
        if feature < len(columns) and column.nominal:
            # Name the smaller side, so that a label never seen goes with the larger.
            yes_is_left = bool(2 * nodes.size[left] <= size)
            named = nodes.goes_left[node, : len(column.levels)] == yes_is_left
            levels = [column.levels[i] for i in np.flatnonzero(named)]
        elif feature < len(columns):
            threshold = words.simplest_between(nodes.below[node], nodes.above[node])
        no = visit(left + (not yes_is_left), number + 1)
        stored[number] = Split(
            id=number, rows=size, column=column.name, threshold=threshold, levels=levels, yes=number + 1, no=no
        )
        return visit(left + yes_is_left, no)

    return [stored[number] for number in range(visit(0, 0))]
