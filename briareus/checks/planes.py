"""Sparse linear fits that wrong cells cannot sway, to start trees from and to find relations with."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.learners.least_squares import forward_selection

# A regressor must explain this many noise variances, well beyond what the best of a few dozen does by chance.
MIN_T2 = 10.0
# Regressors with gaps are taken only while this share of the rows stays complete.
MIN_COMPLETE = 0.4
TRIMMING_ROUNDS = 4


class Plane(NamedTuple):
    coefficients: Floats
    """The intercept first."""
    noise: float
    """A standard deviation, from the median residual."""

    def residuals(self, x: Floats, y: Floats) -> Floats:
        return np.asarray(y - self.coefficients[0] - self.coefficients[1:] @ x)


def choose_regressors(x: Floats, y: Floats, most: int) -> list[int]:
    """Forward selection among the rows of `x`, which may hold NaN."""
    missing = np.isnan(x)
    has_gaps = missing.any(axis=1)
    centred = np.vstack([np.where(missing, 0, x), y])
    centred -= (centred.sum(axis=1) / np.maximum(len(y) - np.append(missing.sum(axis=1), 0), 1))[:, None]
    if has_gaps.any():
        centred[:-1][missing] = 0

    def leave_enough_rows(chosen: list[int]) -> Bools:
        complete = ~(missing | missing[chosen].any(axis=0))
        return np.asarray(~has_gaps | (complete.sum(axis=1) >= max(MIN_COMPLETE * len(y), 5 * len(chosen) + 10)))

    allowed = leave_enough_rows if has_gaps.any() else None
    return forward_selection(centred @ centred.T, min(most, len(y) // 5), MIN_T2 / max(len(y), 1), allowed)


def robust_plane(x: Floats, y: Floats, least_noise: float, start: Bools | None = None) -> Plane:
    """Least squares, again and again on the rows that the last fit suits. `x` is (regressors, rows)."""
    design = np.vstack([np.ones(len(y)), x, y])
    kept = np.ones(len(y), bool) if start is None or start.sum() < len(design) else start
    for remaining in reversed(range(TRIMMING_ROUNDS)):
        gram = (design * kept) @ design.T
        ridge = np.diag(1e-12 * gram.diagonal()[:-1] + 1e-30)
        coefficients = np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1])
        sizes = np.abs(y - coefficients @ design[:-1])
        noise = max(1.48 * np.partition(sizes, len(y) // 2)[len(y) // 2], least_noise)
        # The early rounds keep little more than half of the rows, to get clear of a bad first fit.
        kept = sizes <= (1 if remaining > 1 else 3) * noise
    return Plane(coefficients, float(noise))


def leverages(x: Floats) -> Floats:
    """For each row, the share of its own fitted value that it would decide. `x` is (regressors, rows)."""
    centred = x - x.mean(axis=1, keepdims=True)
    gram = centred @ centred.T
    inverse = np.linalg.inv(gram + np.diag(1e-12 * gram.diagonal() + 1e-30))
    return np.asarray(np.einsum("ij,ij->j", inverse @ centred, centred))
