"""From a model's inputs to a pruned tree of bare arrays, and from that to its stored nodes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from briareus import words
from briareus.arrays import Floats, Ints
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import forward_selection, standardise
from briareus.learners.options import LearnerOptions
from briareus.learners.tree.exact import SplitRule, exact_splitter
from briareus.learners.tree.grower import LEAF, Nodes, Problem, Splitter, grow
from briareus.learners.tree.leaves import fit_planes
from briareus.learners.tree.limits import Limits, fit_limits
from briareus.learners.tree.nodes import Leaf, Node, Split
from briareus.learners.tree.pruning import prune_for_accuracy, prune_on_rows, routed
from briareus.learners.tree.secret import secret_splitter
from briareus.table.columns import Column

# `secret` has no measure of gain to stop it early, and its pruned trees are never deeper than this.
MAX_DEPTH = {"exact": 10, "secret": 6}
MIN_LEAF = 10
# The log-likelihood that a split must gain for each number in a leaf. It is well short of what the pruner asks,
# for a weak split may lead to strong ones.
MIN_GAIN = {"accuracy": 1.5, "balanced": 3.0}
# A split costs the cube of the number of regressors, so leaves use the most useful ones only.
MAX_REGRESSORS = 24
# An input so much smaller than the output would need a slope that no float can hold, and only serves for splits.
MAX_SLOPE = 1e280
# Held-out error is flat from 15 to 80.
BORROWED_ROWS = 30.0
# A term stays in a leaf if its t² reaches this; short rules ask for significance.
MIN_T2 = {"accuracy": 1.0, "balanced": 4.0}
# A limit is the best of many tried, so it must save more than a term.
LIMIT_T2 = 4.0
# An error of this many root mean squares is gross. At most one row in 36 can be.
GROSS = 6
# The share of the squared error that they must hold, in each round. The wildest mask the next wildest, so there
# are several; later ones ask more, or any heavy tail would use them all.
GROSS_SHARES = (0.5, 0.9, 0.9, 0.9)
WILD_SHARE = 0.99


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
        z, centre, spread = standardise(np.concatenate([inputs.scaled[regressors], y[None]]))
        z[:-1][spread[:-1] < spread[-1] / MAX_SLOPE] = 0
        if len(regressors) > MAX_REGRESSORS:
            chosen = sorted(forward_selection(z @ z.T, MAX_REGRESSORS))
            regressors = [regressors[i] for i in chosen]
            z, centre, spread = z[[*chosen, -1]], centre[[*chosen, -1]], spread[[*chosen, -1]]
        gaps = np.flatnonzero(inputs.missing.any(axis=1)).tolist()
        design = np.ones((len(y), 1 + len(z)))
        design[:, 1:] = z.T
        problem = Problem(
            design=design,
            features=np.concatenate([inputs.raw, inputs.missing[gaps]]),
            levels=np.array([len(column.levels) for column in inputs.columns] + [0] * len(gaps), np.int64),
            min_leaf=max(MIN_LEAF, 2 * len(z)),
        )
        return cls(inputs, regressors, gaps, centre, spread, problem)

    def on(self, rows: slice) -> Problem:
        problem = self.problem
        return problem._replace(design=problem.design[rows], features=np.ascontiguousarray(problem.features[:, rows]))


def fit_nodes(inputs: Inputs, y: Floats, options: LearnerOptions, n_prune: int = 0) -> list[Node]:
    """The last `n_prune` rows only prune; with none, the tree is pruned on the rows that it grew on.

    If a few gross errors hold most of the squared error, they have bent the tree, and it is grown again
    without them.
    """
    for share in GROSS_SHARES:
        nodes, gross = _fit_once(inputs, y, options, n_prune, share)
        # The misses of a 0/1 target are its rare class, and no errors.
        if not len(gross) or len(np.unique(y)) <= 2:
            break
        kept = np.delete(np.arange(len(y)), gross)
        inputs, y = inputs.take(kept), y[kept]
    return nodes


def _fit_once(
    inputs: Inputs, y: Floats, options: LearnerOptions, n_prune: int, share: float
) -> tuple[list[Node], Ints]:
    """The stored nodes, and the rows that are gross errors under them."""
    layout, n_build = _Layout.of(inputs, y), len(y) - n_prune
    problem = layout.on(slice(n_build))
    width = problem.design.shape[1]
    min_gain = MIN_GAIN[options.pruner] * width + 2
    splitter: Splitter = exact_splitter(SplitRule(min_gain)) if options.splitter == "exact" else secret_splitter
    nodes, rows = grow(problem, splitter, MAX_DEPTH[options.splitter])
    planes = fit_planes(nodes.left, nodes.gram, width, BORROWED_ROWS, MIN_T2[options.pruner])
    by_bits = options.pruner == "balanced"
    if n_prune:
        others = layout.on(slice(n_build, None))
        holding_others, other_rows = routed(nodes, others)
        left = prune_on_rows(holding_others, planes, others.design, other_rows, by_bits)
    elif by_bits:
        left = prune_on_rows(nodes, planes, problem.design, rows, by_bits)
    else:
        left = prune_for_accuracy(nodes, planes)
    limits = fit_limits(problem.design, rows, nodes, _leaves(left), planes.coefficients, LIMIT_T2)
    stored = _stored(layout, nodes._replace(left=left), planes.coefficients, limits, y[rows])
    return stored, _gross(problem.design, limits.squared_errors, share)


def _gross(design: Floats, squared_errors: Floats, share: float) -> Ints:
    """The rows with gross errors, if they hold `share` of the squared error; and any with a wild value."""
    # The floor keeps an exact fit's rounding dust from counting.
    gross = squared_errors > max(GROSS**2 * squared_errors.mean(), 1e-12)
    gross &= squared_errors[gross].sum() > share * squared_errors.sum()
    # A row that holds nearly all of a column's variance sets its slope, and may show no error for it.
    if len(wild := np.flatnonzero(design**2 > WILD_SHARE * max(len(design), GROSS**2))):
        gross[wild // design.shape[1]] = True
    return np.flatnonzero(gross)


def _leaves(left: Ints) -> Ints:
    """Those that can be reached from the root."""
    reached, children = [0], left.tolist()
    for node in reached:
        if children[node] != LEAF:
            reached += children[node], children[node] + 1
    return np.array([node for node in reached if children[node] == LEAF])


def _stored(layout: _Layout, nodes: Nodes, coefficients: Floats, limits: Limits, y: Floats) -> list[Node]:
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
            least, most = float(seen.min()), float(seen.max())
            low, high = (least * (1 - share) + most * share for share in limits.values[node].tolist())
            terms = zip(layout.regressors, slopes[node].tolist(), strict=True)
            stored[number] = Leaf(
                id=number,
                rows=size,
                intercept=intercepts[node],
                coefficients={columns[i].name: slope for i, slope in terms if slope},
                low=low,
                high=high,
                floored=bool(limits.binding[node, 0]),
                capped=bool(limits.binding[node, 1]),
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
            threshold = _threshold(column, float(nodes.below[node]), float(nodes.above[node]))
        no = visit(left + (not yes_is_left), number + 1)
        stored[number] = Split(
            id=number, rows=size, column=column.name, threshold=threshold, levels=levels, yes=number + 1, no=no
        )
        return visit(left + yes_is_left, no)

    return [stored[number] for number in range(visit(0, 0))]


def _threshold(column: Column, below: float, above: float) -> float:
    """A cut in [below, above) that is easy to read, and that the column itself could hold if it is whole."""
    middle = below / 2 + above / 2
    if column.type == "datetime":
        # A midnight, hour, minute, second or millisecond next to the middle.
        units = 1, 24, 1440, 86_400, 86_400_000
        cuts = ((round(middle * per_day) - back) / per_day for per_day in units for back in (0, 1))
        return next((cut for cut in cuts if below <= cut < above), below)
    cut = words.simplest_between(below, above)
    return float(np.floor(cut)) if column.type == "integer" and np.floor(cut) >= below else cut
