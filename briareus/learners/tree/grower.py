"""Grow a tree, a level at a time, on bare arrays.

A node is summarised by the Gram matrix of its rows' (1, regressors, target), packed as the upper triangle
row by row. Least squares on any node needs nothing else, and a sibling's follows by subtraction.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from briareus.arrays import Bools, Floats, Ints
from briareus.kernels import kernel, summing_kernel

LEAF = -1
# Each feature's row numbers, sorted by that feature within every node.
Order = NDArray[np.int32]


class Problem(NamedTuple):
    design: Floats
    """(rows, 1 + regressors + 1): a one, the standardised regressors and the standardised target."""
    features: Floats
    """(features, rows): what may be split on, without NaN. Nominal ones hold codes from 0."""
    levels: Ints
    """For each feature, its number of levels; 0 if it is numeric."""
    min_leaf: int


class Nodes(NamedTuple):
    """A tree as parallel arrays. Parents come before children, and the right child follows the left."""

    left: Ints
    feature: Ints
    below: Floats
    """The largest value that went left."""
    above: Floats
    """The smallest value that went right."""
    goes_left: Bools
    """(nodes, levels), for nominal splits. Levels that the node never saw go with the larger side."""
    start: Ints
    size: Ints
    """A node's rows are `rows[start : start + size]`."""
    gram: Floats


# For each of the given nodes, a feature (or LEAF) and how many rows go left, in that feature's order.
# A splitter first sorts a nominal feature's order so that each level's rows are together.
Splitter = Callable[[Problem, Order, Nodes, Ints], tuple[Ints, Ints]]


def grow(problem: Problem, splitter: Splitter, max_depth: int) -> tuple[Nodes, Order]:
    """The tree, and the row numbers arranged by node."""
    n_rows, width = problem.design.shape
    capacity = min(2 * (n_rows // problem.min_leaf) + 1, 2 ** (max_depth + 1))
    nodes = Nodes(
        left=np.full(capacity, LEAF),
        feature=np.full(capacity, LEAF),
        below=np.zeros(capacity),
        above=np.zeros(capacity),
        goes_left=np.zeros((capacity, problem.levels.max(initial=0)), bool),
        start=np.zeros(capacity, np.int64),
        size=np.full(capacity, n_rows),
        gram=np.empty((capacity, width * (width + 1) // 2)),
    )
    rows = np.arange(n_rows, dtype=np.int32)
    _sum_products(problem.design, rows, nodes.gram[0])
    if not len(problem.features):
        return Nodes._make(array[:1] for array in nodes), rows
    order = np.argsort(problem.features, axis=1).astype(np.int32)
    first, count = 0, 1
    for _ in range(max_depth):
        level = first + np.flatnonzero(nodes.size[first:count] >= 2 * problem.min_leaf)
        if not len(level):
            break
        features, cuts = splitter(problem, order, nodes, level)
        first, count = count, _split(problem, order, nodes, level, features, cuts, count)
    return Nodes._make(array[:count] for array in nodes), order[0]


@summing_kernel
def _split(problem: Problem, order: Order, nodes: Nodes, level: Ints, features: Ints, cuts: Ints, count: int) -> int:
    """Give each node of `level` its two children, numbered from `count`; return the new count."""
    design, gram = problem.design, nodes.gram
    is_left, spare = np.empty(len(design), np.int32), np.empty(len(design), np.int32)
    for k in range(len(level)):
        node, feature, cut = level[k], features[k], cuts[k]
        if feature == LEAF:
            continue
        start, size = nodes.start[node], nodes.size[node]
        rows, values = order[feature, start : start + size], problem.features[feature]
        nodes.left[node], nodes.feature[node] = count, feature
        nodes.below[node], nodes.above[node] = values[rows[cut - 1]], values[rows[cut]]
        nodes.start[count], nodes.size[count] = start, cut
        nodes.start[count + 1], nodes.size[count + 1] = start + cut, size - cut
        for i in range(size):
            is_left[rows[i]] = i < cut

        left_is_smaller = 2 * cut <= size
        smaller_rows = rows[:cut] if left_is_smaller else rows[cut:]
        smaller, larger = (count, count + 1) if left_is_smaller else (count + 1, count)
        if problem.levels[feature]:
            nodes.goes_left[node] = not left_is_smaller
            for row in smaller_rows:
                nodes.goes_left[node, int(values[row])] = left_is_smaller
        _sum_products(design, smaller_rows, gram[smaller])
        for entry in range(gram.shape[1]):
            gram[larger, entry] = gram[node, entry] - gram[smaller, entry]

        for other in range(len(order)):
            _partition(order[other, start : start + size], is_left, spare)
        count += 2
    return count


@summing_kernel
def _sum_products(design: Floats, rows: Order, gram: Floats) -> None:
    width = design.shape[1]
    columns = np.empty((width, len(rows)))
    for k in range(len(rows)):
        for i in range(width):
            columns[i, k] = design[rows[k], i]
    entry = 0
    for i in range(width):
        for j in range(i, width):
            total = 0.0
            for k in range(len(rows)):
                total += columns[i, k] * columns[j, k]
            gram[entry] = total
            entry += 1


@kernel
def _partition(rows: Order, is_left: Order, spare: Order) -> None:
    """Move the left rows to the front, keeping both sides in order. It has no branch to mispredict."""
    n_left = n_right = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[n_left] = spare[n_right] = row
        n_left += is_left[row]
        n_right += 1 - is_left[row]
    for i in range(n_right):
        rows[n_left + i] = spare[i]
