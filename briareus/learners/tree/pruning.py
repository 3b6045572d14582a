"""Cut a grown tree back (Wu, appendix D.2). A pruner returns `left` with the cut nodes made leaves."""

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.kernels import kernel, summing_kernel
from briareus.learners.tree.grower import LEAF, Nodes, Problem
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
def prune_on_rows(nodes: Nodes, planes: Planes, problem: Problem, by_bits: bool) -> Ints:
    """Keep the splits that pay on the given rows: in bits with their parameters, or else in squared error."""
    design, coefficients, left = problem.design, planes.coefficients, nodes.left.copy()
    rows, start, stop = _route(nodes, problem)
    # Each row's error under the subtree kept so far, and under the node's own model.
    kept, own = np.empty(len(rows)), np.empty(len(rows))
    model_bits, own_bits = np.empty(len(left)), BITS_PER_NUMBER * coefficients.shape[1]
    for node in range(len(left) - 1, -1, -1):
        low, high = np.inf, -np.inf
        for i in range(start[node], stop[node]):
            residual = design[rows[i], -1]
            low, high = min(low, residual), max(high, residual)
            for j in range(coefficients.shape[1]):
                residual -= coefficients[node, j] * design[rows[i], j]
            own[i] = abs(residual)
        if left[node] != LEAF:
            model_bits[node] = BITS_PER_NUMBER + model_bits[left[node]] + model_bits[left[node] + 1]
            saving = own_bits - model_bits[node] if by_bits else -1e-9
            unit = (high - low) / ERROR_UNITS + 1e-300
            for i in range(start[node], stop[node]):
                if by_bits:
                    # Elias's gamma code takes 2 log₂(k + 1) + 1 bits for k.
                    saving += 2 * np.log2((np.floor(own[i] / unit) + 1) / (np.floor(kept[i] / unit) + 1))
                else:
                    saving += own[i] ** 2 - kept[i] ** 2
            if saving > 0:
                continue
        left[node], model_bits[node] = LEAF, own_bits
        for i in range(start[node], stop[node]):
            kept[i] = own[i]
    return left


@kernel
def _route(nodes: Nodes, problem: Problem) -> tuple[Ints, Ints, Ints]:
    """Row numbers arranged so that each node's lie from its start to its stop."""
    rows = np.arange(len(problem.design))
    start, stop = np.zeros(len(nodes.left), np.int64), np.full(len(nodes.left), len(rows))
    for node in range(len(nodes.left)):
        child, feature, cut = nodes.left[node], nodes.feature[node], start[node]
        if child == LEAF:
            continue
        for i in range(start[node], stop[node]):
            value = problem.features[feature, rows[i]]
            if problem.levels[feature]:
                is_left = nodes.goes_left[node, int(value)]
            else:
                is_left = value <= (nodes.below[node] + nodes.above[node]) / 2
            if is_left:
                rows[i], rows[cut] = rows[cut], rows[i]
                cut += 1
        start[child], stop[child], start[child + 1], stop[child + 1] = start[node], cut, cut, stop[node]
    return rows, start, stop
