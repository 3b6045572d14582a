"""The `secret` splitter (Wu, appendix D.1, after Dobra and Gehrke's SECRET).

Two Gaussians are fitted to a node's regressors and target together. Their responsibilities serve as class
labels, and the split is the one that best separates the classes.
"""

import numpy as np
from scipy.special import expit

from briareus.arrays import Floats, Ints
from briareus.learners.tree.grower import LEAF, Nodes, Order, Problem

EM_ITERATIONS = 15
# Added to each variance, on the node's own scale, so that no Gaussian collapses onto a plane.
REGULARISER = 1e-3


def secret_splitter(problem: Problem, order: Order, nodes: Nodes, level: Ints) -> tuple[Ints, Ints]:
    features, cuts = np.full(len(level), LEAF), np.zeros(len(level), np.int64)
    label = np.empty(len(problem.design))
    for k, node in enumerate(level):
        span = order[:, nodes.start[node] : nodes.start[node] + nodes.size[node]]
        label[span[0]] = pseudo_classes(problem.design[span[0], 1:])
        best_gain = 0.0
        for feature, rows in enumerate(span):
            values = problem.features[feature]
            if problem.levels[feature]:
                rows[:] = _by_class_share(rows, values[rows].astype(int), label[rows])
                places = np.flatnonzero(np.diff(values[rows])) + 1
            else:
                threshold = loh_shih_threshold(values[rows], label[rows])
                places = np.searchsorted(values[rows], [threshold], side="right")
            places = places[(places >= problem.min_leaf) & (places <= len(rows) - problem.min_leaf)]
            gains = gini_gains(label[rows], places)
            if gains.max(initial=0) > best_gain:
                best_gain, features[k], cuts[k] = gains.max(), feature, places[gains.argmax()]
    return features, cuts


def pseudo_classes(points: Floats) -> Floats:
    """Each row's probability of belonging to the first of two Gaussians fitted by EM."""
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-12)
    regulariser = REGULARISER * np.eye(points.shape[1])
    # Starting from the two halves along the main axis needs no random numbers.
    share: Floats = expit(4 * points @ np.linalg.eigh(points.T @ points)[1][:, -1])
    for _ in range(EM_ITERATIONS):
        log_densities = []
        for weights in (share + 1e-9, 1 - share + 1e-9):
            centred = points - weights @ points / weights.sum()
            covariance = (centred.T * weights) @ centred / weights.sum() + regulariser
            distances = np.einsum("ij,ij->i", centred @ np.linalg.inv(covariance), centred)
            log_densities.append(np.log(weights.sum()) - (np.linalg.slogdet(covariance)[1] + distances) / 2)
        share = expit(log_densities[0] - log_densities[1])
    return share


def loh_shih_threshold(values: Floats, share: Floats) -> float:
    """Where the two classes' weighted normal densities cross, nearest the middle of their means."""
    centre, spread = values.mean(), values.std()
    if spread == 0:
        return float(centre)
    z = (values - centre) / spread
    weights = np.array([share, 1 - share]) + 1e-9
    counts = weights.sum(axis=1)
    means = weights @ z / counts
    variances = np.maximum(weights @ z**2 / counts - means**2, 1e-9)
    # Each row holds one class's log density as a quadratic in z.
    constants = np.log(counts) - (np.log(variances) + means**2 / variances) / 2
    quadratics = np.column_stack([-0.5 / variances, means / variances, constants])
    roots = np.roots(quadratics[0] - quadratics[1])
    crossings = roots.real[np.isreal(roots) & (z[0] < roots.real) & (roots.real < z[-1])]
    nearest = crossings[np.abs(crossings - means.mean()).argmin()] if len(crossings) else means.mean()
    return float(centre + spread * nearest)


def gini_gains(share: Floats, places: Ints) -> Floats:
    """How much Gini impurity is lost by cutting the rows before each of `places`."""
    excess = np.cumsum(share - share.mean())[places - 1]
    gains: Floats = 2 * excess**2 / (places * (len(share) - places))
    return gains


def _by_class_share(rows: Order, codes: Ints, share: Floats) -> Order:
    """The best subset of levels is a prefix in this order (Breiman et al., 1984)."""
    level_share = np.bincount(codes, share) / np.maximum(np.bincount(codes), 1)
    return rows[np.lexsort((codes, level_share[codes]))]
