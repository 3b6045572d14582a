"""Mixtures of multivariate t distributions over groups of numeric columns.

Trees judge each column apart, so they may disagree about which cell of a strange row is at fault. One mixture
gives every column's density given the others from the same joint density, and so blames consistently.
"""

from collections.abc import Sequence
from math import lgamma, log, pi
from typing import Self

import numpy as np

from briareus.arrays import Bools, Floats, Ints, PackedFloats, PackedInts
from briareus.checks.rulers import CELL, CHANCE, SLOPE
from briareus.documents import Document
from briareus.kernels import summing_kernel

MAX_COLUMNS = 24
ITERATIONS = 6
# Readings are held within this, so that powers of their distances neither overflow nor vanish.
LIMIT = 50.0
# Rows are judged this many at a time, padding included, so that each meets the same instructions in any batch.
LANES = 16


def _squarings(n_columns: int) -> int:
    return 3 if n_columns <= 13 else 4


def _tail(n_columns: int) -> float:
    """Degrees of freedom, chosen so that the density's power comes by repeated squaring."""
    return float((2 << _squarings(n_columns)) + 1 - n_columns)


class Clusters(Document):
    scale: int
    columns: PackedInts
    centre: PackedFloats
    """Taken from the readings, which are then divided by `spread`."""
    spread: PackedFloats
    weights: PackedFloats
    """Each component's share, times the root of its precision's determinant."""
    means: PackedFloats
    precisions: PackedFloats
    say: PackedFloats
    """The weight of its evidence in each of its columns. The trees have what the mixtures leave."""

    @classmethod
    def fit(cls, scale: int, readings: Floats, rounding: Floats, rng: np.random.Generator) -> Self:
        """By EM. `readings` is (rows, columns), and `rounding` is each cell's step on the same scale."""
        low, high = np.quantile(readings, [0.01, 0.99], axis=0)
        centre, spread = (low + high) / 2, np.where(high > low, (high - low) / 5, 1)
        # Undo the rounding at random, or a component would collapse onto each tied value.
        z = (readings - centre) / spread + np.minimum(rounding / spread, 1) * rng.uniform(-0.5, 0.5, readings.shape)
        z = np.clip(z, -LIMIT, LIMIT)
        (n, p), tail = z.shape, _tail(z.shape[1])
        first, second = np.triu_indices(p)
        # Distances and moments are both linear in these, so each half of EM is one matrix product.
        terms = np.vstack([z.T[first] * z.T[second], z.T, np.ones(n)])
        members = trust = _k_means(z, max(2, int(np.sqrt(n) / 2)))
        for remaining in reversed(range(ITERATIONS)):
            moments, sizes = trust @ terms.T, members.sum(axis=1) + 1e-9
            means = moments[:, -p - 1 : -1] / (moments[:, -1:] + 1e-9)
            scatter = np.empty((len(means), p, p))
            scatter[:, first, second] = scatter[:, second, first] = moments[:, : len(first)]
            scatter -= moments[:, -1:, None] * means[:, :, None] * means[:, None]
            # Each component borrows as many rows from the pooled covariance as there are columns.
            covariances = (scatter + p * scatter.sum(axis=0) / n) / (sizes + p)[:, None, None] + 1e-5 * np.eye(p)
            precisions = np.linalg.inv(covariances)
            weights = sizes / n * np.sqrt(np.linalg.det(precisions))
            if remaining:
                pulls = np.einsum("kij,kj->ki", precisions, means)
                squares = precisions[:, first, second] * np.where(first == second, 1, 2)
                distances = np.column_stack([squares, -2 * pulls, (pulls * means).sum(axis=1)]) @ terms
                nearness = tail / (tail + np.maximum(distances, 0))
                members = nearness.copy()
                for _ in range(_squarings(p)):
                    members *= members
                members *= np.sqrt(nearness) * weights[:, None]
                members /= members.sum(axis=0) + 1e-300
                trust = members * nearness * ((tail + p) / tail)
        return cls(
            scale=scale,
            columns=np.arange(p),
            centre=centre,
            spread=spread,
            weights=weights,
            means=means.ravel(),
            precisions=precisions.ravel(),
            say=np.ones(p),
        )


def pooled_evidence(mixtures: Sequence[Clusters], readings: Floats, spikes: Floats, wanted: Bools) -> Floats:
    """(2, columns, rows): the mixtures' mean evidence against each cell, and their say in it.

    A mixture judges the rows that have all its cells, one of them `wanted`. No smooth density can judge a spike.
    """
    pooled = np.zeros((2, *wanted.shape))
    for own in mixtures:
        p, tail = len(own.columns), _tail(len(own.columns))
        constant = lgamma((tail + p) / 2) - lgamma((tail + p - 1) / 2) - log(tail * pi) / 2
        arrays = own.centre, own.spread, own.weights, own.means, own.precisions, own.say
        _add_evidence(pooled, readings, spikes, wanted, own.scale, own.columns, arrays, tail, constant)
    pooled[0] /= np.maximum(pooled[1], 1e-9)
    return pooled


def _k_means(z: Floats, count: int) -> Floats:
    """(clusters, rows) of 0 and 1, after three rounds from the first rows, which are in random order."""
    centres = z[:count]
    for _ in range(3):
        nearest = ((centres**2).sum(axis=1) - 2 * z @ centres.T).argmin(axis=1)
        members: Floats = 1.0 * (nearest == np.arange(count)[:, None])
        centres = members @ z / (members.sum(axis=1)[:, None] + 1e-9)
    return members


@summing_kernel
def _add_evidence(
    pooled: Floats,
    readings: Floats,
    spikes: Floats,
    wanted: Bools,
    scale: int,
    columns: Ints,
    arrays: tuple[Floats, ...],
    tail: float,
    constant: float,
) -> None:
    """A cell's density given the others is the joint density over the density with its column left out."""
    centre, spread, weights, means, precisions, say = arrays
    p, rows, count = len(columns), np.empty(wanted.shape[1], np.int64), 0
    for row in range(len(rows)):
        is_wanted, has_gap = False, False
        for c in columns:
            is_wanted, has_gap = is_wanted | wanted[c, row], has_gap | np.isnan(readings[CELL, c, row])
        rows[count] = row
        count += is_wanted and not has_gap

    is_wide = tail + p > 17
    z, offset, pull = np.zeros((p, LANES)), np.empty((p, LANES)), np.empty((p, LANES))
    distance, joint, without = np.empty(LANES), np.empty(LANES), np.empty((p, LANES))
    for first in range(0, count, LANES):
        for i in range(p):
            for r in range(min(LANES, count - first)):
                value = (readings[scale, columns[i], rows[first + r]] - centre[i]) / spread[i]
                z[i, r] = min(max(value, -LIMIT), LIMIT)
        joint[:] = without[:] = 1e-300
        for k in range(len(weights)):
            distance[:] = pull[:] = 0.0
            for i in range(p):
                mean = means[k * p + i]
                for r in range(LANES):
                    offset[i, r] = z[i, r] - mean
            for i in range(p):
                for j in range(p):
                    precision = precisions[(k * p + i) * p + j]
                    for r in range(LANES):
                        pull[i, r] += precision * offset[j, r]
                for r in range(LANES):
                    distance[r] += pull[i, r] * offset[i, r]
            for i in range(p):
                variance = 1 / precisions[(k * p + i) * p + i]
                weight = weights[k] * np.sqrt(variance)
                for r in range(LANES):
                    power = (tail / (tail + max(distance[r] - pull[i, r] ** 2 * variance, 0.0))) ** 8
                    without[i, r] += weight * power * (power if is_wide else 1.0)
            for r in range(LANES):
                nearness = tail / (tail + distance[r])
                joint[r] += weights[k] * np.sqrt(nearness) * nearness**8 * (nearness**8 if is_wide else 1.0)
        for i, c in enumerate(columns):
            for r, row in enumerate(rows[first : min(first + LANES, count)]):
                if readings[CELL, c, row] != spikes[c]:
                    chance = readings[CHANCE, c, row] / readings[SLOPE + scale, c, row] * spread[i]
                    pooled[0, c, row] += say[i] * (np.log(chance * without[i, r] / joint[r]) - constant)
                    pooled[1, c, row] += say[i]
