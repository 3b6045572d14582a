"""The correlation fractal dimension D2 (Wu, section 4.2.1 and appendix C).

It is the slope of log(pairs of rows that share a box) against log(box size).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from briareus.arrays import Floats
from briareus.kernels import kernel

LEVELS = 12
# With fewer pairs than this, boxes hold nearly all single rows and the count is noise.
MIN_PAIRS = 30
# A projection whose log-log points correlate less than this has no one dimension.
MIN_CORRELATION = 0.98
# The tug-of-war takes the median of so many groups of counters. A row's hash has 64 bits to share among them.
GROUPS, COUNTER_BITS = 5, 9

# (columns, rows): each value's box among the 2^LEVELS finest.
Boxes = NDArray[np.uint16]


class Dimension(NamedTuple):
    value: float
    self_similar: bool
    log2_pairs: Floats
    """At box sizes 1, 1/2, 1/4 and so on, for as long as they mean anything."""
    first: int
    stop: int
    """The slope is that of `log2_pairs[first:stop]`."""


def boxes_of(values: Floats) -> Boxes:
    """One column's boxes, its range taken as the unit."""
    low, span = values.min(), np.ptp(values)
    boxes: Boxes = np.minimum((values - low) / (span or 1) * 2**LEVELS, 2**LEVELS - 1).astype(np.uint16)
    return boxes


def by_box_counting(boxes: Boxes) -> Dimension:
    return _slope(count_pairs(boxes), MIN_PAIRS)


def by_tug_of_war(boxes: Boxes, seed: int) -> Dimension:
    """Figure C.2: the same counts from a fixed number of counters, whatever the number of rows."""
    n_rows, pairs, multipliers = boxes.shape[1], np.zeros(LEVELS + 1), _multipliers(seed, len(boxes))
    for level in range(LEVELS + 1):
        # The counters estimate Σc², of which the rows paired with themselves are n and drown smaller counts.
        estimate = sorted(_tug(boxes, multipliers, level).tolist())[GROUPS // 2] - n_rows
        if estimate < n_rows / 2:
            break
        pairs[level] = estimate
    return _slope(pairs, n_rows)


@lru_cache
def _multipliers(seed: int, count: int) -> NDArray[np.uint64]:
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


@kernel
def count_pairs(boxes: Boxes) -> Floats:
    """Σ c(c − 1) over the boxes at each size.

    Boxes are halved one column at a time, and rows left alone are dropped, so any number of columns
    costs linear time with no sort and no hash map.
    """
    n_rows = boxes.shape[1]
    pairs = np.zeros(LEVELS + 1)
    pairs[0] = n_rows * (n_rows - 1.0)
    rows, box, n_boxes = np.arange(n_rows), np.zeros(n_rows, np.int64), 1
    count, number = np.empty(2 * n_rows + 2, np.int64), np.empty(2 * n_rows + 2, np.int64)
    for level in range(1, LEVELS + 1):
        for column in range(len(boxes)):
            count[: 2 * n_boxes] = 0
            for i in range(n_rows):
                box[i] = 2 * box[i] + ((boxes[column, rows[i]] >> (LEVELS - level)) & 1)
                count[box[i]] += 1
            halves, n_boxes, total = 2 * n_boxes, 0, 0
            for half in range(halves):
                number[half] = n_boxes
                n_boxes += count[half] > 1
                total += count[half] * (count[half] - 1)
            pairs[level], kept = total, 0
            for i in range(n_rows):
                half = box[i]
                rows[kept], box[kept] = rows[i], number[half]
                kept += count[half] > 1
            n_rows = kept
    return pairs


@kernel
def _tug(boxes: Boxes, multipliers: NDArray[np.uint64], level: int) -> Floats:
    """Each group's sum of squares, after each row has pulled one of its counters up or down by a hash of its box.

    The thesis has a row pull every counter, which gives the same variance for hundreds of times the work.
    """
    keys, counters = np.zeros(boxes.shape[1], np.uint64), np.zeros((GROUPS, 2**COUNTER_BITS), np.int32)
    for column in range(len(boxes)):
        for row in range(len(keys)):
            keys[row] += multipliers[column] * np.uint64(boxes[column, row] >> (LEVELS - level))
    for key in keys:
        for _ in range(2):  # so that neighbouring boxes get unrelated bits
            key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        for group in range(GROUPS):
            bits = np.int64(key >> np.uint64(63 - (group + 1) * (COUNTER_BITS + 1)))
            counters[group, (bits >> 1) & (2**COUNTER_BITS - 1)] += 2 * (bits & 1) - 1
    squares = np.zeros(GROUPS)
    for group in range(GROUPS):
        total = 0
        for count in counters[group]:
            total += count * count
        squares[group] = total
    return squares


@kernel
def _slope(pairs: Floats, fewest: int) -> Dimension:
    """The slope of the straightest run of half the usable points plus one."""
    # Tied rows share a box at any size, so the curve flattens as it nears their count.
    floor, usable = max(fewest, 2 * pairs[-1] if 1.5 * pairs[-1] > pairs[-2] else 0), 1
    while usable < len(pairs) and pairs[usable] >= floor:
        usable += 1
    log2_pairs = np.log2(np.maximum(pairs[: max(usable, 2)], 1.0))
    usable = len(log2_pairs)
    length = max(usable // 2 + 1, min(usable, 3))
    first, slope, least = 0, 0.0, np.inf
    for start in range(usable - length + 1):
        run_slope, residual, _ = _line(log2_pairs[start : start + length])
        if residual < least:
            first, slope, least = start, run_slope, residual
    _, residual, total = _line(log2_pairs)
    return Dimension(-slope + 0.0, residual <= (1 - MIN_CORRELATION**2) * total, log2_pairs, first, first + length)


@kernel
def _line(y: Floats) -> tuple[float, float, float]:
    """The least-squares slope against 0, 1, 2…, the residual sum of squares, and the total one."""
    n, mean = len(y), y.mean()
    product = total = 0.0
    for i in range(n):
        product += (i - (n - 1) / 2) * (y[i] - mean)
        total += (y[i] - mean) ** 2
    slope = product / (n * (n * n - 1) / 12)
    return slope, max(total - slope * product, 0.0), total
