"""The `exact` splitter: the cut that leaves the least error when both sides get a linear model.

Each feature is tried at a few evenly spaced cuts, from sums of the rows' products between them. The search
then closes in around the best cut until it has tried neighbouring values.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.kernels import kernel, summing_kernel
from briareus.learners.tree.grower import LEAF, Nodes, Order, Problem, Splitter

CUTS = 8
# Rows are gathered so many at a time, which the processor's nearest cache holds.
RUN_ROWS = 128
# Added to each pivot, relative to the column's sum of squares, so that a constant or copied regressor is inert.
RIDGE = 1e-9


class SplitRule(NamedTuple):
    min_gain: float
    """A split must raise the Gaussian log-likelihood by this much."""
    noise_floor: float = 1e-12
    """A variance of the standardised target below which a fit is perfect."""


def exact_splitter(rule: SplitRule) -> Splitter:
    return partial(_best_splits, rule)


@summing_kernel
def _best_splits(rule: SplitRule, problem: Problem, order: Order, nodes: Nodes, level: Ints) -> tuple[Ints, Ints]:
    design, features, min_leaf = problem.design, problem.features, problem.min_leaf
    n_features, entries = len(features), nodes.gram.shape[1]
    best_feature, best_cut = np.full(len(level), LEAF), np.zeros(len(level), np.int64)
    cuts, n_cuts = np.empty((n_features, CUTS), np.int64), np.empty(n_features, np.int64)
    lefts, owner = np.empty((n_features * CUTS, entries)), np.empty(n_features * CUTS, np.int64)
    handicaps, run = np.empty(n_features * CUTS), np.empty((design.shape[1], RUN_ROWS))
    handicap = np.zeros(n_features)

    for k in range(len(level)):
        start, size, gram = nodes.start[level[k]], nodes.size[level[k]], nodes.gram[level[k]]
        count = 0
        for f in range(n_features):
            rows = order[f, start : start + size]
            if problem.levels[f]:
                # Ordering the levels is a fit of its own, which gains about this much from noise alone.
                handicap[f] = (_sort_levels(design, gram, features[f], problem.levels[f], rows) - 2) / 2
            n_cuts[f] = _place_cuts(features[f], rows, min_leaf, size - min_leaf, cuts[f])
            for c in range(n_cuts[f]):
                for e in range(entries):
                    lefts[count, e] = lefts[count - 1, e] if c else 0.0
                _add_products(design, rows, cuts[f, c - 1] if c else 0, cuts[f, c], run, lefts[count])
                owner[count], handicaps[count] = f * CUTS + c, handicap[f]
                count += 1
        if count == 0:
            continue
        winner, gain = _best_of(rule, lefts[:count], handicaps, gram, design.shape[1])
        # Closing in seldom doubles a gain.
        if 2 * gain < rule.min_gain:
            continue
        f, c = owner[winner] // CUTS, owner[winner] % CUTS
        low = cuts[f, c - 1] + 1 if c else min_leaf
        high = cuts[f, c + 1] - 1 if c + 1 < n_cuts[f] else size - min_leaf
        rows = order[f, start : start + size]
        cut, gain = _close_in(rule, design, gram, features[f], rows, lefts[winner], gain + handicap[f], low, high)
        if gain - handicap[f] >= rule.min_gain:
            best_feature[k], best_cut[k] = f, cut
    return best_feature, best_cut


@summing_kernel
def _close_in(
    rule: SplitRule,
    design: Floats,
    gram: Floats,
    values: Floats,
    rows: Order,
    best: Floats,
    gain: float,
    low: int,
    high: int,
) -> tuple[int, float]:
    """Improve on the cut whose left side has the Gram matrix `best`, between `low` and `high`."""
    entries = len(gram)
    cuts, lefts = np.empty(CUTS, np.int64), np.empty((CUTS, entries))
    running, run = np.empty(entries), np.empty((design.shape[1], RUN_ROWS))
    while True:
        cut = round(best[0])  # the first entry counts the rows
        count = _place_cuts(values, rows, low, high, cuts)
        place = cut
        for e in range(entries):
            running[e] = best[e]
        for c in range(count):
            _add_products(design, rows, place, cuts[c], run, running)
            place = cuts[c]
            for e in range(entries):
                lefts[c, e] = running[e]
        winner, better = _best_of(rule, lefts[:count], np.zeros(count), gram, design.shape[1])
        if better > gain:
            cut, gain = cuts[winner], better
            for e in range(entries):
                best[e] = lefts[winner, e]
        span = high - low
        for c in range(count):
            low = cuts[c] + 1 if cuts[c] < cut else low
            high = min(high, cuts[c] - 1) if cuts[c] > cut else high
        if span < CUTS or high - low == span or low == high:
            return cut, gain


@kernel
def _place_cuts(values: Floats, rows: Order, low: int, high: int, cuts: Ints) -> int:
    """Fill `cuts` with about evenly spaced places from `low` to `high` at which the value changes."""
    stride = (high - low) // len(cuts) + 1
    count, place, last = 0, low + stride // 2, low - 1
    while count < len(cuts) and last < high:
        # Within a run of ties, take its start if that is still free, and otherwise its end.
        place = min(place, high)
        cut = place
        while cut > last and values[rows[cut]] == values[rows[cut - 1]]:
            cut -= 1
        if cut == last:
            cut = place
            while cut <= high and values[rows[cut]] == values[rows[cut - 1]]:
                cut += 1
            if cut > high:
                break
        cuts[count] = last = cut
        count += 1
        place = max(place, cut) + stride
        if place > high + stride // 2:
            break
    return count


@summing_kernel
def _add_products(design: Floats, rows: Order, start: int, stop: int, run: Floats, gram: Floats) -> None:
    """Add the products of `rows[start:stop]` to `gram`; if `stop` comes first, take those between them away."""
    width, sign, last = design.shape[1], 1.0 if start < stop else -1.0, max(start, stop)
    for first in range(min(start, stop), last, RUN_ROWS):
        # Unsigned places spare the inner loops a test for negative ones.
        size = np.uint64(min(RUN_ROWS, last - first))
        for k in range(size):
            row = np.uint64(rows[np.uint64(first) + k])
            for i in range(np.uint64(width)):
                run[i, k] = design[row, i]
        entry = 0
        for i in range(width):
            for j in range(i, width):
                total = 0.0
                for k in range(size):
                    total += run[i, k] * run[j, k]
                gram[entry] += sign * total
                entry += 1


@summing_kernel
def _best_of(rule: SplitRule, lefts: Floats, handicaps: Floats, gram: Floats, width: int) -> tuple[int, float]:
    """Which of the left sides' Gram matrices gains most log-likelihood beyond its handicap, and how much."""
    count = len(lefts)
    sides = np.empty((len(gram), 2 * count + 1))
    for e in range(len(gram)):
        for c in range(count):
            sides[e, c], sides[e, count + c] = lefts[c, e], gram[e] - lefts[c, e]
        sides[e, 2 * count] = gram[e]
    _eliminate(sides, width)
    errors, size = sides[-1], gram[0]
    before = size * np.log(max(errors[2 * count], 0.0) / size + rule.noise_floor)
    best, least = 0, np.inf
    for c in range(count):
        after = size * np.log((max(errors[c], 0.0) + max(errors[count + c], 0.0)) / size + rule.noise_floor)
        if after + 2 * handicaps[c] < least:
            best, least = c, after + 2 * handicaps[c]
    return best, (before - least) / 2


@summing_kernel
def _eliminate(grams: Floats, width: int) -> None:
    """Gaussian elimination on every column of `grams` at once; the last entry becomes the squared error."""
    lanes = grams.shape[1]
    inverse, factor = np.empty(lanes), np.empty(lanes)
    diagonal = 0
    for i in range(width - 1):
        for c in range(lanes):
            grams[diagonal, c] += RIDGE * grams[diagonal, c] + 1e-12
        diagonal += width - i
    pivot = 0
    for i in range(width - 1):
        for c in range(lanes):
            inverse[c] = 1 / grams[pivot, c] if grams[pivot, c] > 0 else 0.0
        entry = pivot + width - i
        for j in range(1, width - i):
            for c in range(lanes):
                factor[c] = grams[pivot + j, c] * inverse[c]
            for m in range(j, width - i):
                for c in range(lanes):
                    grams[entry, c] -= factor[c] * grams[pivot + m, c]
                entry += 1
        pivot += width - i


@summing_kernel
def _sort_levels(design: Floats, gram: Floats, codes: Floats, n_levels: int, rows: Order) -> int:
    """Arrange `rows` by level, and the levels by their mean residual from the node's plane; count the levels."""
    width = design.shape[1]
    triangle = gram.copy().reshape(len(gram), 1)
    _eliminate(triangle, width)
    weights = np.ones(width)  # the residual's: 1 for the target, and each coefficient negated
    pivot = len(gram) - 1
    for i in range(width - 2, -1, -1):
        pivot -= width - i
        total = 0.0
        for j in range(1, width - i):
            total += triangle[pivot + j, 0] * weights[i + j]
        weights[i] = -total / triangle[pivot, 0] if triangle[pivot, 0] > 0 else 0.0

    residual, count = np.zeros(n_levels), np.zeros(n_levels, np.int64)
    for row in rows:
        count[int(codes[row])] += 1
        for i in range(width):
            residual[int(codes[row])] += weights[i] * design[row, i]
    # Means, not cross-products: rounding would make those intransitive, and the levels' places overlap.
    for a in range(n_levels):
        residual[a] = residual[a] / count[a] if np.isfinite(residual[a]) and count[a] else 0.0
    place = np.zeros(n_levels, np.int64)
    for a in range(n_levels):
        for b in range(a if count[a] else 0):
            if residual[b] <= residual[a]:
                place[a] += count[b]
            else:
                place[b] += count[a]
    for row in rows.copy():
        rows[place[int(codes[row])]] = row
        place[int(codes[row])] += 1
    return int(np.count_nonzero(count))
