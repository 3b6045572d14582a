"""The model stage's tree grower, set to work on the checks' sample."""

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.check import Branches
from briareus.checks.neighbours import Neighbours
from briareus.checks.sample import CheckSample
from briareus.learners.tree.exact import SplitRule, exact_splitter
from briareus.learners.tree.grower import Nodes, Order, Problem, grow

MAX_FEATURES = 10
MAX_DEPTH = 12
MIN_LEAF = 10
# In log-likelihood; the best of some hundred cuts gains about five by chance.
MIN_GAIN = 8.0


def grow_on(
    sample: CheckSample, features: list[int], rows: Ints, design: Floats, min_leaf: int, rule: SplitRule
) -> tuple[Nodes, Order, Branches]:
    """The shared grower on some rows of the sample. While it grows, a missing feature counts as a typical one."""
    values, levels = sample.cells[features].take(rows, axis=1), sample.levels[features]
    for line in values[:] if np.isnan(values).any() else ():
        line[np.isnan(line)] = np.nan_to_num(np.sort(line)[np.count_nonzero(~np.isnan(line)) // 2])
    nodes, order = grow(Problem(design, values, levels, min_leaf), exact_splitter(rule), MAX_DEPTH)
    return nodes, order, Branches.of(nodes, features, levels)


def grow_on_target(
    neighbours: Neighbours, candidates: list[int], rows: Ints, target: Floats
) -> tuple[Nodes, Order, Branches]:
    """A tree of constant leaves for `target`, which has a value for each of `rows`."""
    spread_out = np.full(neighbours.sample.cells.shape[1], np.nan)
    spread_out[rows] = target
    features = neighbours.most_telling(candidates, spread_out, MAX_FEATURES)
    design = np.column_stack([np.ones(len(rows)), (target - target.mean()) / (target.std() + 1e-12)])
    return grow_on(neighbours.sample, features, rows, design, MIN_LEAF, SplitRule(MIN_GAIN, noise_floor=1e-6))
