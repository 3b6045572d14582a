"""Least-squares pieces that several learners share."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from briareus.arrays import Bools, Floats

Number = TypeVar("Number", float, Floats)


def standardise(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row of `columns` with mean 0 and variance 1 (or all 0), with the means and the spreads."""
    centre, low, high = columns.sum(axis=1) / columns.shape[1], columns.min(axis=1), columns.max(axis=1)
    varies = high > low
    # Dividing by the largest first keeps the squares from overflowing or vanishing.
    largest = np.where(varies, np.maximum(high - centre, centre - low), 1)
    centred = columns - centre[:, None]
    centred *= (varies / largest)[:, None]
    spread = np.where(varies, np.sqrt(np.vecdot(centred, centred) / columns.shape[1]), 1)
    centred *= 1 / spread[:, None]
    return centred, centre, spread * largest


def centre_and_spread(y: Floats) -> tuple[float, float]:
    """The spread is 1 if `y` is constant."""
    _, centre, spread = standardise(y[None])
    return float(centre[0]), float(spread[0])


def forward_selection(
    gram: Floats, most: int, min_share: float = 0.0, allowed: Callable[[list[int]], Bools] | None = None
) -> list[int]:
    """Up to `most` regressors, each the best addition to those before. The last of `gram` is the target.

    Each must remove more than `min_share` of the error left, and be among those `allowed` beside the earlier ones.
    """
    unexplained, with_target = gram.diagonal().copy(), gram[-1].copy()
    floor, exact = 1e-9 * unexplained[:-1] + 1e-300, 1e-12 * unexplained[-1]
    # The chosen regressors' rows of the Cholesky factor.
    factor = np.empty((most, len(gram)))
    chosen: list[int] = []
    for step in range(most):
        usable = unexplained[:-1] > floor
        if allowed:
            usable &= allowed(chosen)
        gains = np.where(usable, with_target[:-1] ** 2 / np.maximum(unexplained[:-1], floor), 0)
        if gains.max(initial=0) <= min_share * max(unexplained[-1], exact):
            break
        best = int(gains.argmax())
        chosen.append(best)
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / np.sqrt(unexplained[best])
        unexplained -= factor[step] ** 2
        with_target -= factor[step, -1] * factor[step]
    return chosen


def independent(gram: Floats) -> list[int]:
    """The regressors that are not, up to rounding, combinations of earlier ones."""
    gram, floor = gram.copy(), 1e-11 * gram.diagonal()
    kept = []
    for i in range(len(gram)):
        if gram[i, i] > floor[i]:
            kept.append(i)
            gram[i:, i:] -= np.outer(gram[i, i:], gram[i, i:] / gram[i, i])
    return kept


def gcv(squared_error: Number, rows: float, freedom: Number) -> Number:
    """Generalised cross-validation: the mean squared error to expect on new rows. Huge if no freedom is left."""
    score: Number = squared_error / rows / np.maximum(1 - freedom / rows, 1e-9) ** 2
    return score
