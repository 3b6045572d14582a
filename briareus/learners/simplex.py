"""Exact quantile regression by the simplex method.

Some optimal plane passes through as many rows as it has coefficients. Each step releases one of those rows and
slides to the lowest point in that direction, past any number of others (Barrodale and Roberts's long step).
Every `design` is (coefficients, rows).
"""

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.kernels import kernel, summing_kernel

# Ties would let the method cycle, so it runs on targets moved by this share of their spread. The coefficients
# then come from the true targets of the rows that it ends on.
NUDGE = 1e-10
# Slopes and pivots smaller than this, relative to their direction, are rounding.
TINY = 1e-9
# Above this many rows, it pays to set aside those that are clearly above or below the plane.
DIRECT_ROWS = 1500


def fit_quantile(design: Floats, y: Floats, quantile: float) -> tuple[Floats, bool]:
    """The coefficients, and whether they are optimal. The first regressor should be the constant."""
    level = np.median(y[:DIRECT_ROWS]) if np.all(design[0] == 1) else 0.0
    y = y - level
    coefficients, optimal = _solve(design, y, _nudged(y), quantile)
    coefficients[0] += level
    return coefficients, optimal


def fit_subsets(design: Floats, y: Floats, subsets: Bools, quantile: float) -> Floats:
    """A row of coefficients for each row of `subsets`, which says what regressors it may use."""
    return _descend_each(design, y, _nudged(y), subsets, quantile)


def quantile_loss(residuals: Floats, quantile: float) -> Floats:
    """Averaged over the last axis, and doubled so that the median's is the mean absolute error."""
    return np.asarray(np.abs(residuals).mean(axis=-1) + (2 * quantile - 1) * residuals.mean(axis=-1))


def _nudged(y: Floats) -> Floats:
    sizes = np.abs(y[y != 0][:DIRECT_ROWS])
    return y + NUDGE * (np.median(sizes) if len(sizes) else 1) * np.random.default_rng(0).uniform(-1, 1, len(y))


def _solve(design: Floats, y: Floats, nudged: Floats, quantile: float) -> tuple[Floats, bool]:
    """Portnoy and Koenker's reduction: rows that stay on one side of the plane count only through their sum."""
    width, n_rows = design.shape
    few = int(n_rows ** (2 / 3) * width**0.5)
    if n_rows <= max(DIRECT_ROWS, 4 * few):
        exact, _, optimal = _descend(design, y, nudged, np.zeros(width), quantile)
        return exact, optimal
    spaced = np.arange(few) * n_rows // few
    start, _ = _solve(design.take(spaced, axis=1), nudged[spaced], nudged[spaced], quantile)
    residuals = nudged - start @ design
    # The further out a row lies, the less the first plane can be trusted there.
    distance = np.abs(residuals) / np.sqrt(np.einsum("ij,ij->j", design, design))
    near = distance <= np.partition(distance, 2 * few)[2 * few]
    while True:
        rows, sides = np.flatnonzero(near), np.array([~near & (residuals > 0), ~near & (residuals <= 0)], float)
        reduced = np.hstack([design.take(rows, axis=1), (sides @ design.T).T])
        targets = [np.append(own[rows], sides @ own) for own in (y, nudged)]
        exact, moved, optimal = _descend(reduced, targets[0], targets[1], start, quantile)
        crossed = ~near & ((nudged > moved @ design) != (residuals > 0))
        if not crossed.any():
            return exact, optimal
        near |= crossed
        if crossed.sum() > few // 10:
            near |= distance <= np.quantile(distance, min(1, 2 * len(rows) / n_rows))


@kernel
def _descend_each(design: Floats, y: Floats, nudged: Floats, subsets: Bools, quantile: float) -> Floats:
    coefficients = np.zeros(subsets.shape)
    used, own = np.empty(len(design), np.int64), np.empty(design.shape)
    for subset in range(len(subsets)):
        width = 0
        for j in range(len(design)):
            if subsets[subset, j]:
                used[width] = j
                for i in range(len(y)):
                    own[width, i] = design[j, i]
                width += 1
        exact, _, _ = _descend(own[:width], y, nudged, np.zeros(width), quantile)
        for j in range(width):
            coefficients[subset, used[j]] = exact[j]
    return coefficients


@summing_kernel
def _descend(design: Floats, y: Floats, nudged: Floats, start: Floats, quantile: float) -> tuple[Floats, Floats, bool]:
    """The coefficients for `y` and for `nudged`, and whether the optimum was reached."""
    width, n_rows = design.shape
    # basis[k] is a row that the plane passes through; directions[k] raises the plane there, and at no other such
    # row. At first there are none (−1), and the coefficients themselves are held. A redundant one stays so (−2).
    basis, directions = np.full(width, -1), np.zeros((width, width))
    # side is 1 above the plane, −1 below and 0 in the basis; pull is the loss's gradient from outside it, negated.
    residual, side, pull = nudged.copy(), np.empty(n_rows), np.zeros(width)
    rise, reach, ahead = np.empty(n_rows), np.empty(n_rows + 1), np.empty(n_rows + 1, np.int64)
    for j in range(width):
        directions[j, j] = 1
        for i in range(n_rows):
            residual[i] -= start[j] * design[j, i]
    for i in range(n_rows):
        side[i] = 1 if residual[i] > 0 else -1
    for j in range(width):
        for i in range(n_rows):
            pull[j] += (quantile - 0.5 + side[i] / 2) * design[j, i]

    optimal = False
    for _ in range(1000 + 200 * width):
        k, sign, slope, length = _steepest(basis, directions, pull, quantile)
        if k < 0:
            optimal = True
            break
        rise[:] = 0
        for j in range(width):
            along = sign * directions[k, j]
            for i in range(n_rows):
                rise[i] += along * design[j, i]
        count = 0
        for i in range(n_rows):  # without a branch, which would be mispredicted half the time
            ahead[count], reach[count] = i, residual[i] / rise[i]
            count += side[i] * rise[i] > TINY * length
        if count == 0:
            if basis[k] >= 0:
                break
            basis[k] = -2
            continue
        passed = _weighted_select(reach, ahead, count, rise, -slope)
        row, step = ahead[passed], reach[passed]
        for i in range(n_rows):
            residual[i] -= step * rise[i]
        for i in ahead[:passed]:
            side[i] = -side[i]
            for j in range(width):
                pull[j] += side[i] * design[j, i]
        for j in range(width):
            pull[j] -= (quantile - 0.5 + side[row] / 2) * design[j, row]
            if basis[k] >= 0:
                pull[j] += (quantile - 0.5 - sign / 2) * design[j, basis[k]]
        if basis[k] >= 0:
            side[basis[k]] = -sign
        basis[k], side[row] = row, 0
        _pivot(directions, k, design, row)

    # A second pass removes the rounding that the directions have gathered.
    exact, moved = start.copy(), start.copy()
    for turn in range(2 * width):
        k = turn % width
        if basis[k] >= 0:
            exact_gap, moved_gap = y[basis[k]], nudged[basis[k]]
            for j in range(width):
                exact_gap -= exact[j] * design[j, basis[k]]
                moved_gap -= moved[j] * design[j, basis[k]]
            for j in range(width):
                exact[j] += exact_gap * directions[k, j]
                moved[j] += moved_gap * directions[k, j]
    return exact, moved, optimal


@kernel
def _steepest(basis: Ints, directions: Floats, pull: Floats, quantile: float) -> tuple[int, float, float, float]:
    """Which direction to take (−1 at the optimum), its sign, the loss's slope along it, and its length."""
    best, best_rate = (-1, 0.0, 0.0, 0.0), TINY
    for k in range(len(basis)):
        drawn, length = 0.0, 0.0
        for j in range(len(basis)):
            drawn += directions[k, j] * pull[j]
            length += directions[k, j] ** 2
        length = np.sqrt(length)
        up, down = (1 - quantile - drawn, quantile + drawn) if basis[k] >= 0 else (-drawn, drawn)
        rate = -min(up, down) / length
        if basis[k] == -1:  # held coefficients are freed first, even where the loss is level
            rate = 1e30 * (1 + rate)
        if basis[k] != -2 and rate > best_rate:
            best, best_rate = (k, 1.0 if up < down else -1.0, min(up, down), length), rate
    return best


@kernel
def _weighted_select(reach: Floats, rows: Ints, count: int, rise: Floats, wanted: float) -> int:
    """Order the first `count` just enough to find where, nearest first, the rows' |rise| adds up to `wanted`."""
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) // 2
        pivot, pivot_row = reach[middle], rows[middle]
        reach[middle], rows[middle] = reach[high], rows[high]
        split, weight = low, 0.0
        for i in range(low, high):
            value, row = reach[i], rows[i]
            reach[i], rows[i] = reach[split], rows[split]
            reach[split], rows[split] = value, row
            nearer = value < pivot
            weight += nearer * abs(rise[row])
            split += nearer
        reach[high], rows[high] = reach[split], rows[split]
        reach[split], rows[split] = pivot, pivot_row
        if split > low and weight >= wanted:
            high = split - 1
        else:
            wanted -= weight + abs(rise[pivot_row])
            if wanted <= 0 or split == high:
                return split
            low = split + 1
    return low


@kernel
def _pivot(directions: Floats, k: int, design: Floats, row: int) -> None:
    """Update the directions, now that `row` has place `k` in the basis."""
    width = len(directions)
    for turn in range(width):
        other, rise = (k + turn) % width, 0.0
        for j in range(width):
            rise += directions[other, j] * design[j, row]
        for j in range(width):
            if other == k:
                directions[k, j] /= rise
            else:
                directions[other, j] -= rise * directions[k, j]
