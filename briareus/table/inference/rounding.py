"""The unit that a column's values were rounded to."""

import math

import numpy as np

from briareus.arrays import Floats
from briareus.table.cells.dates import DAY_MS

# With fewer distinct values, they could all be round by chance: 0 and 100 are not rounded to hundreds.
_ENOUGH_VALUES = 10
# A few cells with more digits, such as filled-in means, do not change how the rest were rounded.
_NEARLY_ALL = 0.95


def rounding_step(values: Floats) -> float:
    """The largest of 1, 2, 2.5 or 5 times a power of ten that nearly all `values` are multiples of; else 0.

    `values` are distinct, sorted and finite.
    """
    sample = values[:: max(1, len(values) // 300)]
    sizes = np.abs(_before_float32(sample[sample != 0]))
    if not len(sizes):
        return 0.0
    enough = len(values) >= _ENOUGH_VALUES
    typical = np.sort(sizes)[len(sizes) // 2]
    # Past fourteen digits, float64's own rounding would pass for the column's.
    top = math.floor(math.log10(typical))
    exponents = range(top if enough else min(top, 0), max(top - 14, -300), -1)
    power = _first_divisor(sizes, [float(f"1e{exponent}") for exponent in exponents])
    if not (power and enough):
        return power
    return _first_divisor(sizes, [float(f"{power * factor:.2g}") for factor in (50, 25, 20, 5, 2, 1)])


def date_step(days: Floats) -> float:
    """In days: the largest of a day, an hour, a minute and a second that every date falls on; else 0."""
    moments = np.rint(days * DAY_MS).astype(np.int64)
    return next((unit / DAY_MS for unit in (DAY_MS, 3_600_000, 60_000, 1000) if not (moments % unit).any()), 0.0)


def _first_divisor(sizes: Floats, steps: list[float]) -> float:
    column = np.array(steps)[:, None]
    multiples = np.minimum(sizes, column * 2.0**52) / column
    whole = np.rint(multiples)
    # The slack is for the dust that arithmetic leaves, as in 0.1 + 0.2 or 100.3 − 100.1.
    slack = np.clip(multiples * 1e-11, None, 1e-6) + multiples * 4e-16
    fits = (np.abs(multiples - whole) <= slack).mean(axis=1) >= _NEARLY_ALL
    return steps[fits.argmax()] if fits.any() else 0.0


def _before_float32(values: Floats) -> Floats:
    """Undo a trip through float32, which turns 0.1 into 0.10000000149011612."""
    if np.abs(values).max(initial=0) > 1e38 or np.array_equal(values, np.rint(values)):
        return values
    narrow = values.astype(np.float32)
    return narrow.astype(str).astype(np.float64) if np.array_equal(narrow, values) else values
