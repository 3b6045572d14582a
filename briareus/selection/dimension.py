"""The correlation fractal dimension D2 (Wu, section 4.2.1 and appendix C).

It is the slope of log(pairs of rows that share a box) against log(box size).
"""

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
# The tug-of-war's s1 and s2: a median of so many means of so many counters.
COUNTERS, GROUPS = 128, 5
_PRIME = 2**31 - 1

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
    hashes = np.random.default_rng(seed).integers(1, _PRIME, (4, COUNTERS * GROUPS), np.uint32)
    n_rows = boxes.shape[1]
    squares = _tug(boxes, hashes).reshape(LEVELS + 1, GROUPS, COUNTERS) ** 2
    # The counters estimate Σc², of which the rows paired with themselves are n and drown smaller counts.
    return _slope(np.median(squares.mean(axis=2), axis=1) - n_rows, n_rows)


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
def _tug(boxes: Boxes, hashes: NDArray[np.uint32]) -> Floats:
    """Each row pulls each counter up or down, by a four-wise independent hash of its box: a random cubic."""
    n_rows, prime, bits = boxes.shape[1], np.uint64(_PRIME), np.uint64(31)
    odd = np.zeros((LEVELS + 1, hashes.shape[1]), np.uint64)
    for level in range(LEVELS + 1):
        for row in range(n_rows):
            key = 0
            for column in range(len(boxes)):
                key = (key * hashes[0, 0] + (boxes[column, row] >> (LEVELS - level)) + 1) % _PRIME
            x, square, cube = np.uint32(key), np.uint32(key**2 % _PRIME), np.uint32(key**2 % _PRIME * key % _PRIME)
            for c in range(hashes.shape[1]):
                # numba widens these to 64 bits. Folding the high bits down twice takes a remainder by 2³¹ − 1
                # with no division, so the loop runs on vector instructions.
                value = hashes[0, c] * cube + hashes[1, c] * square + hashes[2, c] * x + hashes[3, c]
                value = (value & prime) + (value >> bits)
                odd[level, c] += ((value & prime) + (value >> bits)) & np.uint64(1)
    counters: Floats = n_rows - 2.0 * odd
    return counters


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
