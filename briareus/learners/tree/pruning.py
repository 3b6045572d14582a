"""Cut a grown tree back (Wu, appendix D.2). A pruner returns `left` with the cut nodes made leaves."""

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.kernels import kernel, summing_kernel
from briareus.learners.tree.grower import LEAF, Nodes, Order, Problem
from briareus.learners.tree.leaves import Planes

BITS_PER_NUMBER = 64
# Errors are coded in thousandths of the range of the node's target.
ERROR_UNITS = 1000


def prune_for_accuracy(nodes: Nodes, planes: Planes) -> Ints:
    """Keep the splits that lower the error to be expected on new rows, judging by the rows it grew on."""
    used = np.count_nonzero(planes.coefficients, axis=1) + 1.0
    # Akaike's two noise variances for each parameter used, and as much again for each that the search
    # could have used. The last term keeps rounding dust from splitting an exact fit.
    optimism = 2 * (used + planes.coefficients.shape[1]) / np.maximum(nodes.size - used, 1)
    return cheapest_subtree(nodes.left, planes.error * (1 + optimism) + 1e-9)


@kernel
def cheapest_subtree(left: Ints, cost_as_leaf: Floats) -> Ints:
    left, cost = left.copy(), cost_as_leaf.copy()
    for node in range(len(left) - 1, -1, -1):
        if left[node] != LEAF:
            below = cost[left[node]] + cost[left[node] + 1]
            if below < cost[node]:
                cost[node] = below
            else:
                left[node] = LEAF
    return left


@summing_kernel
def prune_on_rows(nodes: Nodes, planes: Planes, design: Floats, rows: Order, by_bits: bool) -> Ints:
    """Keep the splits that pay on `rows`: in bits with their parameters, or else in squared error."""
    coefficients, left = planes.coefficients, nodes.left.copy()
    # Each row's error under the subtree kept so far, and under the node's own model.
    kept, own = np.empty(len(rows)), np.empty(len(rows))
    model_bits, own_bits = np.empty(len(left)), BITS_PER_NUMBER * coefficients.shape[1]
    for node in range(len(left) - 1, -1, -1):
        start, stop, low, high = nodes.start[node], nodes.start[node] + nodes.size[node], np.inf, -np.inf
        for i in range(start, stop):
            residual = design[rows[i], -1]
            low, high = min(low, residual), max(high, residual)
            for j in range(coefficients.shape[1]):
                residual -= coefficients[node, j] * design[rows[i], j]
            own[i] = abs(residual)
        if left[node] != LEAF:
            model_bits[node] = BITS_PER_NUMBER + model_bits[left[node]] + model_bits[left[node] + 1]
            saving = own_bits - model_bits[node] if by_bits else -1e-9
            per_unit, ratio = ERROR_UNITS / max(high - low, 1e-9), 1.0
            for i in range(start, stop):
                if by_bits:
                    # Elias's gamma code takes 2 log₂(k + 1) + 1 bits for k. One logarithm serves many rows.
                    ratio *= (np.floor(own[i] * per_unit) + 1) / (np.floor(kept[i] * per_unit) + 1)
                    if not 1e-100 < ratio < 1e100 or i == stop - 1:
                        saving, ratio = saving + 2 * np.log2(ratio), 1.0
                else:
                    saving += own[i] ** 2 - kept[i] ** 2
            if saving > 0:
                continue
        left[node], model_bits[node] = LEAF, own_bits
        for i in range(start, stop):
            kept[i] = own[i]
    return left


def routed(nodes: Nodes, problem: Problem) -> tuple[Nodes, Order]:
    """As `grow` returns them, but holding the rows of another problem."""
    rows = np.arange(len(problem.design), dtype=np.int32)
    start, size = np.zeros_like(nodes.start), np.full_like(nodes.size, len(rows))
    for node in np.flatnonzero(nodes.left != LEAF):
        child, feature, own = nodes.left[node], nodes.feature[node], rows[start[node] : start[node] + size[node]]
        values = problem.features[feature, own]
        if problem.levels[feature]:
            is_left = nodes.goes_left[node, values.astype(int)]
        else:
            is_left = values <= (nodes.below[node] + nodes.above[node]) / 2
        own[:], cut = np.concatenate([own[is_left], own[~is_left]]), np.count_nonzero(is_left)
        start[child : child + 2], size[child : child + 2] = (start[node], start[node] + cut), (cut, len(own) - cut)
    return nodes._replace(start=start, size=size), rows
