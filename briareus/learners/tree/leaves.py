"""Each node's linear model, from its Gram matrix alone."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.kernels import summing_kernel
from briareus.learners.tree.grower import LEAF

# A regressor is redundant once the others explain all but this share of it.
COLLINEAR = 1e-9


class Planes(NamedTuple):
    coefficients: Floats
    """(nodes, 1 + regressors), the intercept first; 0 for a dropped term."""
    error: Floats
    """The sum of squared residuals on the node's own rows."""


@summing_kernel
def fit_planes(left: Ints, grams: Floats, width: int, borrowed_rows: float, min_t2: float) -> Planes:
    """Least squares at every node, shrunk toward the parent, less the terms whose t² is under `min_t2`.

    A node borrows rows shaped like its parent's: `borrowed_rows` of them where the parent's model suits it
    as well as its own, and none where its own is far better, so that an exact rule stays exact.
    """
    count = len(left)
    coefficients, error = np.zeros((count, width - 1)), np.zeros(count)
    shrunk, parent = grams.copy(), np.zeros(count, np.int64)
    scratch = np.empty((width, width))
    for node in range(count):
        gram, own = grams[node], coefficients[node]
        if node and borrowed_rows:
            _solve(gram, 0.0, scratch, own)
            noise = _squared_error(gram, own) * gram[0] / max(gram[0] - width + 1, 1.0)
            suits = min(1.0, noise / (_squared_error(gram, coefficients[parent[node]]) + 1e-300))
            share = borrowed_rows * suits / shrunk[parent[node], 0]
            for e in range(len(gram)):
                shrunk[node, e] += share * shrunk[parent[node], e]
        _solve(shrunk[node], min_t2, scratch, own)
        error[node] = _squared_error(gram, own)
        if left[node] != LEAF:
            parent[left[node]] = parent[left[node] + 1] = node
    return Planes(coefficients, error)


@summing_kernel
def _solve(gram: Floats, min_t2: float, matrix: Floats, coefficients: Floats) -> None:
    """Least squares by the sweep operator, then backward elimination."""
    target, entry = len(matrix) - 1, 0
    for i in range(target + 1):
        for j in range(i, target + 1):
            matrix[i, j] = matrix[j, i] = gram[entry]
            entry += 1
    used, terms, diagonal = np.zeros(target, np.bool_), 0, 0
    for i in range(target):
        if matrix[i, i] > COLLINEAR * gram[diagonal] + 1e-10:
            _sweep(matrix, i, 1.0)
            used[i], terms = True, terms + 1
        diagonal += target + 1 - i
    noise = max(matrix[target, target], 1e-13 * gram[-1]) / max(gram[0] - terms, 1.0)
    while True:
        weakest, least = 0, min_t2 * noise
        for i in range(1, target):
            if used[i] and matrix[i, target] ** 2 / -matrix[i, i] < least:
                weakest, least = i, matrix[i, target] ** 2 / -matrix[i, i]
        if weakest == 0:
            break
        _sweep(matrix, weakest, -1.0)
        used[weakest] = False
    for i in range(target):
        coefficients[i] = matrix[i, target] if used[i] else 0.0


@summing_kernel
def _sweep(matrix: Floats, k: int, direction: float) -> None:
    """Bring regressor `k` into the fit (direction 1) or take it out (−1)."""
    inverse = 1 / matrix[k, k]
    for i in range(len(matrix)):
        if i != k:
            factor = matrix[i, k] * inverse
            for j in range(len(matrix)):
                matrix[i, j] -= factor * matrix[k, j]
            matrix[i, k] = direction * factor
    for j in range(len(matrix)):
        matrix[k, j] *= direction * inverse
    matrix[k, k] = -inverse


@summing_kernel
def _squared_error(gram: Floats, coefficients: Floats) -> float:
    target, entry, total = len(coefficients), 0, gram[-1]
    for i in range(target):
        for j in range(i, target + 1):
            weight = coefficients[j] if j < target else -1.0
            total += (1.0 if i == j else 2.0) * coefficients[i] * weight * gram[entry]
            entry += 1
    return max(total, 0.0)
