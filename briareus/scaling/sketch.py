"""A column reduced to a fixed number of quantiles, so that fitting costs the same for any row count."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from briareus.arrays import Floats

# A² and χ² grow with the sample, so every fit is judged at this one size.
SIZE = 200


@lru_cache
def even_shares(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def standardised(points: Floats) -> tuple[Floats, float, float]:
    """With their mean and standard deviation. On so few points, `std` takes several times as long."""
    centre = float(points.sum()) / len(points)
    centred = points - centre
    spread = math.sqrt(centred @ centred / len(points))
    return centred / spread, centre, spread


def ends(points: Floats) -> tuple[float, float]:
    """Where the distribution would begin and end: half a spacing beyond its outermost quantiles."""
    reach = min(2, len(points) - 1)
    low, high = points[reach] - points[0], points[-1] - points[-1 - reach]
    return float(points[0] - low / reach / 2), float(points[-1] + high / reach / 2)


@dataclass(frozen=True)
class Sketch:
    values: Floats
    """Quantiles of the column, as it holds them."""
    points: Floats
    """The same with each run of ties spread over its rounding interval, as it was before rounding."""
    half_width: Floats
    """Half the interval over which each value's likelihood is taken."""
    discrete: bool

    @classmethod
    def of(cls, ordered: Floats, step: float, discrete: bool) -> Self:
        size = min(SIZE, len(ordered))
        values = ordered[(even_shares(size) * len(ordered)).astype(int)]
        first, last = np.searchsorted(values, values), np.searchsorted(values, values, side="right")
        points = values + step * ((np.arange(size) - first + 0.5) / (last - first) - 0.5)
        # Without rounding, a narrow interval stands for the density.
        spacing = np.gradient(values)
        narrow = np.maximum(spacing, spacing[spacing > 0].min(initial=values[-1] - values[0])) / 100
        half_width = np.full(size, 0.5) if discrete else np.maximum(step / 2, narrow)
        return cls(values, np.sort(points), half_width, discrete)
