"""The `secret` splitter (Wu, appendix D.1, after Dobra and Gehrke's SECRET).

Two Gaussians are fitted to a node's regressors and target together. Their responsibilities serve as class
labels, and the split is the one that best separates the classes.
"""

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.kernels import summing_kernel
from briareus.learners.tree.grower import LEAF, Nodes, Order, Problem

EM_ITERATIONS = 15
# EM runs on about this many of a node's rows, and then labels them all.
EM_ROWS = 500
# Added to each variance, on the node's own scale, so that no Gaussian collapses onto a plane.
REGULARISER = 1e-3


def secret_splitter(problem: Problem, order: Order, nodes: Nodes, level: Ints) -> tuple[Ints, Ints]:
    features, cuts = np.full(len(level), LEAF), np.zeros(len(level), np.int64)
    label = np.empty(len(problem.design))
    for k, node in enumerate(level):
        span = order[:, nodes.start[node] : nodes.start[node] + nodes.size[node]]
        label[span[0]] = pseudo_classes(np.ascontiguousarray(problem.design[span[0], 1:].T))
        best_gain = 0.0
        for feature, rows in enumerate(span):
            values, nominal = problem.features[feature], bool(problem.levels[feature])
            if nominal:
                rows[:] = _by_class_share(rows, values[rows].astype(int), label[rows])
            cut, gain = best_cut(values[rows], label[rows], nominal, problem.min_leaf)
            if gain > best_gain:
                best_gain, features[k], cuts[k] = gain, feature, cut
    return features, cuts


def _by_class_share(rows: Order, codes: Ints, share: Floats) -> Order:
    """The best subset of levels is a prefix in this order (Breiman et al., 1984)."""
    level_share = np.bincount(codes, share) / np.maximum(np.bincount(codes), 1)
    return rows[np.lexsort((codes, level_share[codes]))]


def pseudo_classes(points: Floats) -> Floats:
    """For each column of `points`, the probability that it belongs to the first of two Gaussians."""
    points = points - points.mean(axis=1, keepdims=True)
    points /= np.sqrt(np.einsum("ij,ij->i", points, points) / points.shape[1])[:, None] + 1e-12
    fitted = np.ascontiguousarray(points[:, :: max(1, points.shape[1] // EM_ROWS)])
    # Starting from the two halves along the main axis needs no random numbers.
    share = 0.5 + np.tanh(2 * np.linalg.eigh(fitted @ fitted.T)[1][:, -1] @ fitted) / 2
    return _expectation_maximisation(fitted, share, points)


@summing_kernel
def _expectation_maximisation(fitted: Floats, share: Floats, points: Floats) -> Floats:
    for iteration in range(1, EM_ITERATIONS + 1):
        labelled = points if iteration == EM_ITERATIONS else fitted
        first, second = _log_density(fitted, share, labelled), _log_density(fitted, 1 - share, labelled)
        share = 1 / (1 + np.exp(second - first))
    return share


@summing_kernel
def _log_density(fitted: Floats, weights: Floats, points: Floats) -> Floats:
    """At `points`, of the Gaussian of the weighted `fitted`, times its weight."""
    (width, n_fitted), n_points = fitted.shape, points.shape[1]
    count = weights.sum() + 1e-9
    mean, root = np.empty(width), np.empty((width, width))
    whitened, density = np.empty((width, n_points)), np.full(n_points, np.log(count))
    # The covariance, its Cholesky factor and the whitened points all grow by one coordinate at a time.
    for i in range(width):
        total = 0.0
        for row in range(n_fitted):
            total += weights[row] * fitted[i, row]
        mean[i] = total / count
        for j in range(i + 1):
            total = 0.0
            for row in range(n_fitted):
                total += weights[row] * (fitted[i, row] - mean[i]) * (fitted[j, row] - mean[j])
            total /= count
            for m in range(j):
                total -= root[i, m] * root[j, m]
            root[i, j] = total / root[j, j] if j < i else np.sqrt(total + REGULARISER)
        for row in range(n_points):
            whitened[i, row] = (points[i, row] - mean[i]) / root[i, i]
        for j in range(i):
            factor = root[i, j] / root[i, i]
            for row in range(n_points):
                whitened[i, row] -= factor * whitened[j, row]
        log_root = np.log(root[i, i])
        for row in range(n_points):
            density[row] -= whitened[i, row] ** 2 / 2 + log_root
    return density


@summing_kernel
def best_cut(values: Floats, share: Floats, nominal: bool, min_leaf: int) -> tuple[int, float]:
    """How many rows go left, and the Gini impurity lost: between any two levels, or at the Loh-Shih threshold."""
    size, mean = len(values), share.mean()
    threshold = 0.0 if nominal else loh_shih_threshold(values, share)
    best, most, excess = 0, 0.0, 0.0
    for cut in range(1, size - min_leaf + 1):
        excess += share[cut - 1] - mean
        between = values[cut - 1] != values[cut] if nominal else values[cut - 1] <= threshold < values[cut]
        if between and cut >= min_leaf:
            gain = 2 * excess**2 / (cut * (size - cut))
            if gain > most:
                best, most = cut, gain
    return best, most


@summing_kernel
def loh_shih_threshold(values: Floats, share: Floats) -> float:
    """Where the two classes' weighted normal densities cross, nearest the middle of their means.

    `values` are sorted. If the densities do not cross among them, it is that middle.
    """
    low, span = values[0], values[-1] - values[0]
    if span == 0:
        return float(low)
    # The difference of the log densities is a z² + b z + c, with z from 0 to 1 across the values.
    a = b = c = middle = 0.0
    for sign in (1.0, -1.0):
        count, first, second = 1e-9, 0.0, 0.0
        for i in range(len(values)):
            weight, z = 0.5 + sign * (share[i] - 0.5), (values[i] - low) / span
            count += weight
            first += weight * z
            second += weight * z * z
        mean = first / count
        variance = max(second / count - mean**2, 1e-12)
        a -= sign / (2 * variance)
        b += sign * mean / variance
        c += sign * (np.log(count) - (np.log(variance) + mean**2 / variance) / 2)
        middle += mean / 2
    # This form of the roots keeps its digits when the variances are equal and `a` vanishes.
    q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    nearest, distance = middle, np.inf
    for crossing in (q / a, c / q):
        if 0 < crossing < 1 and abs(crossing - middle) < distance:
            nearest, distance = crossing, abs(crossing - middle)
    return float(low + span * nearest)
