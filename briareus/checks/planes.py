"""Sparse linear fits that wrong cells cannot sway, to start trees from and to find relations with."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.kernels import summing_kernel
from briareus.learners.least_squares import forward_selection

# A regressor must explain this many noise variances, well beyond what the best of a few dozen does by chance.
MIN_T2 = 10.0
# Regressors with gaps are taken only while this share of the rows stays complete.
MIN_COMPLETE = 0.4
TRIMMING_ROUNDS = 4
# Relative to a regressor's sum of squares, so that a constant or copied one does no harm.
RIDGE = 1e-12


class Plane(NamedTuple):
    coefficients: Floats
    """The intercept first."""
    noise: float
    """A standard deviation, from the median residual."""

    def residuals(self, x: Floats, y: Floats) -> Floats:
        return np.asarray(y - self.coefficients[0] - self.coefficients[1:] @ x)


def choose_regressors(x: Floats, y: Floats, most: int) -> list[int]:
    """Forward selection among the rows of `x`, which may hold NaN."""
    missing, centred = np.isnan(x), np.vstack([x, y])
    gaps = missing.sum(axis=1, dtype=np.int32)
    for line in np.flatnonzero(gaps):
        centred[line, missing[line]] = x[line, ~missing[line]].sum() / max(len(y) - gaps[line], 1)
    centred -= centred.sum(axis=1, keepdims=True) / max(len(y), 1)

    def leave_enough_rows(chosen: list[int]) -> Bools:
        needed = max(MIN_COMPLETE * len(y), 5 * len(chosen) + 10)
        if len(y) - gaps[chosen].sum() - gaps.max() >= needed:
            return np.ones(len(x), bool)
        return np.asarray((gaps == 0) | ((~(missing | missing[chosen].any(axis=0))).sum(axis=1) >= needed))

    allowed = leave_enough_rows if gaps.any() else None
    return forward_selection(centred @ centred.T, min(most, len(y) // 5), MIN_T2 / max(len(y), 1), allowed)


def robust_plane(x: Floats, y: Floats, least_noise: float, start: Bools | None = None) -> Plane:
    """Least squares, again and again on the rows that the last fit suits. `x` is (regressors, rows)."""
    design = np.empty((len(x) + 2, len(y)))
    design[0], design[1:-1], design[-1] = 1, x, y
    kept = np.ones(len(y), bool) if start is None or start.sum() < len(design) else start
    for remaining in reversed(range(TRIMMING_ROUNDS)):
        coefficients, sizes = _least_squares(design, kept)
        noise = max(1.48 * np.partition(sizes, len(y) // 2)[len(y) // 2], least_noise)
        # The early rounds keep little more than half of the rows, to get clear of a bad first fit.
        kept = sizes <= (1 if remaining > 1 else 3) * noise
    return Plane(coefficients, float(noise))


@summing_kernel
def _least_squares(design: Floats, kept: Bools) -> tuple[Floats, Floats]:
    """The fit of the last line of `design` to the others on the `kept` rows, and the size of every row's residual."""
    last, n = len(design) - 1, len(kept)
    gram, line = np.empty((last, last + 1)), np.empty(n)
    for i in range(last):
        for r in range(n):
            line[r] = design[i, r] * kept[r]
        for j in range(i, last + 1):
            total = 0.0
            for r in range(n):
                total += line[r] * design[j, r]
            gram[i, j] = total
        gram[i, i] += RIDGE * gram[i, i] + 1e-30
    for i in range(last):
        for j in range(i + 1, last):
            for k in range(j, last + 1):
                gram[j, k] -= gram[i, j] / gram[i, i] * gram[i, k]
    coefficients, sizes = np.empty(last), design[last].copy()
    for i in range(last - 1, -1, -1):
        coefficients[i] = slope = gram[i, last] / gram[i, i] if gram[i, i] > 0 else 0.0
        for j in range(i):
            gram[j, last] -= gram[j, i] * slope
        for r in range(n):
            sizes[r] -= slope * design[i, r]
    for r in range(n):
        sizes[r] = abs(sizes[r])
    return coefficients, sizes


def leverages(x: Floats) -> Floats:
    """For each row, the share of its own fitted value that it would decide. `x` is (regressors, rows)."""
    centred = x - x.mean(axis=1, keepdims=True)
    gram = centred @ centred.T
    inverse = np.linalg.inv(gram + np.diag(RIDGE * gram.diagonal() + 1e-30))
    return np.asarray(np.einsum("ij,ij->j", inverse @ centred, centred))
