"""Least-squares pieces that several learners share."""

import numpy as np

from briareus.arrays import Floats


def standardise(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row of `columns` with mean 0 and variance 1 (or all 0), with the means and the spreads."""
    centre = columns.mean(axis=1)
    centred = columns - centre[:, None]
    # Dividing by the largest first keeps the squares from overflowing or vanishing.
    largest = np.abs(centred).max(axis=1, initial=0)
    varies = np.ptp(columns, axis=1) > 0
    centred *= (varies / np.where(varies, largest, 1))[:, None]
    spread = np.where(varies, np.sqrt(np.einsum("ij,ij->i", centred, centred) / columns.shape[1]), 1)
    centred /= spread[:, None]
    return centred, centre, spread * np.where(varies, largest, 1)


def centre_and_spread(y: Floats) -> tuple[float, float]:
    """The spread is 1 if `y` is constant."""
    _, centre, spread = standardise(y[None])
    return float(centre[0]), float(spread[0])


def forward_selection(gram: Floats, most: int) -> list[int]:
    """Up to `most` regressors, each the best addition to those before. The last of `gram` is the target."""
    gram, floor = gram.copy(), 1e-9 * gram.diagonal()[:-1] + 1e-300
    chosen: list[int] = []
    for _ in range(most):
        unexplained = gram.diagonal()[:-1]
        gains = np.where(unexplained > floor, gram[:-1, -1] ** 2 / np.maximum(unexplained, floor), 0)
        if gains.max(initial=0) <= 0:
            break
        best = int(gains.argmax())
        chosen.append(best)
        gram -= np.outer(gram[best], gram[best] / gram[best, best])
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


def gcv(squared_error: float, rows: float, freedom: float) -> float:
    """Generalised cross-validation: the mean squared error to expect on new rows. Huge if no freedom is left."""
    return squared_error / rows / max(1 - freedom / rows, 1e-9) ** 2
