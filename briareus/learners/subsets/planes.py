"""Many planes at once, one for each subset of the columns. A subset is a row of booleans, one for each column."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.kernels import kernel
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import centre_and_spread
from briareus.learners.plane import Design
from briareus.learners.simplex import fit_subsets, quantile_loss

# Subsets are fitted in batches with about this many residuals or coefficients.
BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Planes:
    columns: list[str]
    owned: Bools
    """(columns, regressors). A nominal column has a regressor for each label, and they enter together."""
    design: Floats
    y: Floats
    """Standardised."""
    unit: float

    @classmethod
    def of(cls, inputs: Inputs, y: Floats) -> Self:
        design, columns = Design.of(inputs, drop_redundant=False), [column.name for column in inputs.columns]
        owners = [None, *(feature.column for feature in design.features)]
        owned = np.array([[owner == name for owner in owners] for name in columns], bool).reshape(-1, len(owners))
        _, unit = centre_and_spread(y)
        # About the median, or one wild value would swamp the digits of the rest.
        return cls(columns, owned, design.matrix, (y - np.median(y)) / unit, unit)

    def on(self, rows: Ints) -> Self:
        return replace(self, design=self.design.take(rows, axis=1), y=self.y[rows])

    def regressors(self, subsets: Bools) -> Bools:
        used = subsets.astype(np.float32) @ self.owned > 0
        used[:, 0] = True
        return np.asarray(used)

    def fit(self, subsets: Bools, quantile: float | None) -> tuple[Floats, Floats]:
        """Each subset's coefficients and loss: the mean squared error, or given a quantile the mean absolute one."""
        if quantile is None:
            return _least_squares(self._gram, self.regressors(subsets))
        coefficients = fit_subsets(self.design, self.y, self.regressors(subsets), quantile)
        return coefficients, quantile_loss(self.residuals(coefficients), quantile)

    @cached_property
    def _gram(self) -> Floats:
        both = np.vstack([self.design, self.y])
        return both @ both.T / len(self.y)

    def losses(self, subsets: Bools, quantile: float | None) -> Floats:
        size = max(1, BATCH_CELLS // max(len(self.design), 0 if quantile is None else len(self.y)))
        return np.concatenate([self.fit(subsets[i : i + size], quantile)[1] for i in range(0, len(subsets), size)])

    def residuals(self, coefficients: Floats) -> Floats:
        return self.y - coefficients @ self.design


def all_subsets(columns: int, size: int) -> Bools:
    members = np.fromiter(combinations(range(columns), size), (np.int64, (size,)), math.comb(columns, size))
    subsets = np.zeros((len(members), columns), bool)
    np.put_along_axis(subsets, members, True, axis=1)
    return subsets


def first_by(keys: Floats, sizes: Ints) -> Bools:
    """For each row of `keys`, the subset of its size whose keys are the lowest."""
    return np.asarray(keys.argsort(axis=1).argsort(axis=1) < sizes[:, None])


@kernel
def _least_squares(gram: Floats, subsets: Bools) -> tuple[Floats, Floats]:
    """Gaussian elimination on each subset's part of `gram`, whose last row is the target's. Redundant terms get 0."""
    coefficients, errors = np.zeros(subsets.shape), np.empty(len(subsets))
    used, own = np.empty(len(gram), np.int64), np.empty(gram.shape)
    for subset in range(len(subsets)):
        width = 0
        for j in range(len(gram) - 1):
            used[width] = j
            width += subsets[subset, j]
        used[width] = len(gram) - 1
        for j in range(width + 1):
            for k in range(j, width + 1):
                own[j, k] = gram[used[j], used[k]]
        for j in range(width):
            if own[j, j] <= 1e-11 * gram[used[j], used[j]]:
                own[j, j] = np.inf
            for k in range(j + 1, width + 1):
                for m in range(k, width + 1):
                    own[k, m] -= own[j, k] / own[j, j] * own[j, m]
        errors[subset] = max(own[width, width], 0.0)
        for j in range(width - 1, -1, -1):
            for k in range(j + 1, width):
                own[j, width] -= own[j, k] * coefficients[subset, used[k]]
            coefficients[subset, used[j]] = own[j, width] / own[j, j]
    return coefficients, errors
