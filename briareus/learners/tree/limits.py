"""The least and the most that each leaf predicts.

A plane runs on where its target levels off, as at a cap or at either end of a CDF. On a CDF's axis that
matters most, since a share just over 1 turns back into the largest value of the whole column.
"""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.kernels import summing_kernel
from briareus.learners.tree.grower import Nodes, Order

# Where no limit helps, a leaf predicts this far beyond the targets it saw, as a share of their range.
MARGIN = 0.1
# Limits are tried at this many even steps across the range of the leaf's targets.
STEPS = 100


class Limits(NamedTuple):
    values: Floats
    """(nodes, 2): low and high, as shares of the way from the leaf's smallest target to its largest."""
    binding: Bools
    """(nodes, 2): whether each was chosen because it helps the fitted rows, and is not just the margin."""
    squared_errors: Floats
    """Each row's, under its leaf's plane alone."""


@summing_kernel
def fit_limits(design: Floats, rows: Order, nodes: Nodes, leaves: Ints, coefficients: Floats, min_t2: float) -> Limits:
    """For each of `leaves`, the limits that leave least squared error, if they save `min_t2` noise variances."""
    values, binding = np.zeros((len(nodes.left), 2)), np.zeros((len(nodes.left), 2), np.bool_)
    squared_errors = np.empty(len(design))
    # By step of the prediction, with one below and one above the range: rows, Σ target, Σ (error² − target²).
    sums = np.empty((STEPS + 2, 3))
    for leaf in leaves:
        own = rows[nodes.start[leaf] : nodes.start[leaf] + nodes.size[leaf]]
        least, most = np.inf, -np.inf
        for row in own:
            least, most = min(least, design[row, -1]), max(most, design[row, -1])
        scale, error = 1 / (most - least + 1e-12), 0.0
        sums[:] = 0.0
        for row in own:
            predicted = -least
            for j in range(coefficients.shape[1]):
                predicted += coefficients[leaf, j] * design[row, j]
            predicted, target = predicted * scale, (design[row, -1] - least) * scale
            step = int(min(max(predicted * STEPS + 1, 0.0), STEPS + 1.0))
            sums[step, 0] += 1
            sums[step, 1] += target
            sums[step, 2] += predicted * (predicted - 2 * target)
            error += (predicted - target) ** 2
            squared_errors[row] = ((predicted - target) / scale) ** 2
        for side in range(2):
            values[leaf, side] = 1 + MARGIN if side else -MARGIN
            best = min_t2 * error / len(own) + 1e-12
            count = total = excess = 0.0
            # Each limit keeps to its own half of the rows, so the two never cross.
            for passed in range(STEPS + 1):
                step = STEPS + 1 - passed if side else passed
                limit = (step - side) / STEPS
                count += sums[step, 0]
                total += sums[step, 1]
                excess += sums[step, 2]
                if 2 * count >= len(own):
                    break
                saving = excess - limit * (count * limit - 2 * total)
                if saving > best:
                    values[leaf, side], binding[leaf, side], best = limit, True, saving
    return Limits(values, binding, squared_errors)
