"""Numbers as a chart needs them."""

from typing import Any

import numpy as np

from briareus import words
from briareus.arrays import Floats

# What the page's scripts read.
Json = dict[str, Any]


def plotted(values: Floats, extra_digits: int = 0) -> list[float | None]:
    """With enough digits to place each point, and no more: digits are most of the page's size."""
    seen = np.sort(values[np.isfinite(values)])
    if not len(seen):
        return [None] * len(values)
    low, middle, high = seen[[len(seen) // 10, len(seen) // 2, -1 - len(seen) // 10]].tolist()
    digits = words.digits_within(middle, high - low) + extra_digits
    return [float(f"{value:.{digits}g}") if abs(value) < np.inf else None for value in values.tolist()]


def shares(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.round(4).tolist()]
