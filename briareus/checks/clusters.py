"""Mixtures of multivariate t distributions over groups of numeric columns.

Trees judge each column apart, so they may disagree about which cell of a strange row is at fault. One mixture
gives every column's density given the others from the same joint density, and so blames consistently.
"""

from collections.abc import Iterator, Sequence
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
# They are fitted this many at a time, so that each step of EM finds the last one's results in the cache.
BLOCK = 256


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
    def fit(cls, scale: int, readings: Floats, rounding: Floats, count: int, rng: np.random.Generator) -> Self:
        """`count` components, by EM. `readings` is (rows, columns), and `rounding` is each one's step."""
        low, high = np.sort(readings, axis=0)[[len(readings) // 100, -1 - len(readings) // 100]]
        centre, spread = (low + high) / 2, np.where(high > low, (high - low) / 5, 1)
        # Undo the rounding at random, or a component would collapse onto each tied value.
        z = (readings - centre) / spread + np.minimum(rounding / spread, 1) * rng.uniform(-0.5, 0.5, readings.shape)
        z = np.clip(z, -LIMIT, LIMIT)
        (n, p), (first, second) = z.shape, np.triu_indices(z.shape[1])
        # Distances and moments are both linear in these, so each half of EM is one matrix product.
        blocks = [np.column_stack([b[:, first] * b[:, second], b, np.ones(len(b))]) for b in _blocks(z)]
        shares: Iterator[tuple[Floats, Floats]] = ((members, members) for members in _k_means(z, count))
        for _ in range(ITERATIONS):
            moments, sizes = np.zeros((count, blocks[0].shape[1])), np.full(count, 1e-9)
            for terms, (members, trust) in zip(blocks, shares, strict=True):
                moments += trust @ terms
                sizes += members.sum(axis=1)
            means = moments[:, -p - 1 : -1] / (moments[:, -1:] + 1e-9)
            scatter = np.empty((count, p, p))
            scatter[:, first, second] = scatter[:, second, first] = moments[:, : len(first)]
            scatter -= moments[:, -1:, None] * means[:, :, None] * means[:, None]
            # Each component borrows as many rows from the pooled covariance as there are columns.
            covariances = (scatter + p * scatter.sum(axis=0) / n) / (sizes + p)[:, None, None] + 1e-5 * np.eye(p)
            precisions = np.linalg.inv(covariances)
            weights = sizes / n * np.sqrt(np.linalg.det(precisions))
            pulls = np.einsum("kij,kj->ki", precisions, means)
            squares = precisions[:, first, second] * np.where(first == second, 1, 2)
            forms = np.column_stack([squares, -2 * pulls, (pulls * means).sum(axis=1)])
            shares = _shares(forms, weights, blocks, p)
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


def _blocks(rows: Floats) -> list[Floats]:
    return np.split(rows, range(BLOCK, len(rows), BLOCK))


def _shares(forms: Floats, weights: Floats, blocks: list[Floats], p: int) -> Iterator[tuple[Floats, Floats]]:
    """For each block, (components, rows) of memberships; and the same with far rows discounted, as a t has it."""
    tail = _tail(p)
    for terms in blocks:
        nearness = tail / (tail + np.maximum(forms @ terms.T, 0))
        members = nearness * nearness
        for _ in range(_squarings(p) - 1):
            members *= members
        members *= np.sqrt(nearness) * weights[:, None]
        members *= 1 / (members.sum(axis=0) + 1e-300)
        yield members, members * nearness * ((tail + p) / tail)


def _k_means(z: Floats, count: int) -> list[Floats]:
    """For each block, (clusters, rows) of 0 and 1, after three rounds from the first rows, which are random."""
    centres = z[:count]
    for _ in range(3):
        nearest = np.concatenate([((centres**2).sum(axis=1) / 2 - b @ centres.T).argmin(axis=1) for b in _blocks(z)])
        sizes = np.bincount(nearest, minlength=count) + 1e-9
        centres = np.column_stack([np.bincount(nearest, line, count) / sizes for line in z.T])
    return [1.0 * (block == np.arange(count)[:, None]) for block in _blocks(nearest)]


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
