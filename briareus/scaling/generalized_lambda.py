"""The generalized lambda distribution, in the form of Freimer, Mudholkar, Kollia and Lin.

Its quantile at share p is location + scale × (B(p, left) − B(1 − p, right)), where B(p, λ) = (p^λ − 1) / λ.
Unlike the form whose tables the thesis used, every pair of shapes is a valid distribution.
"""

from functools import cache, lru_cache

import numpy as np
from scipy.special import boxcox, expit

from briareus.arrays import Floats
from briareus.scaling.sketch import even_shares

# From tails heavier than Student's with two degrees of freedom, through the normal (0.14), past the uniform (1).
_SHAPES = np.concatenate([np.arange(-30, 30) / 50, np.arange(12, 31) / 20])
# The CDF has no closed form, so it is read off the quantiles at these shares.
_SHARES = expit(np.sinh(np.linspace(-3.3, 3.3, 401)))


def fit(points: Floats) -> Floats:
    """(location, scale, left, right) by least squares on the quantiles, over a grid of both shapes."""
    tails, means, squares = _grid(len(points))
    centre = points.mean()
    centred = points - centre
    products = (tails @ centred)[:, None] - (tails @ centred[::-1])
    left, right = np.unravel_index(np.argmax(products**2 / squares), squares.shape)
    scale = products[left, right] / squares[left, right]
    return np.array([centre - scale * (means[left] - means[right]), scale, _SHAPES[left], _SHAPES[right]])


@cache
def _grid(size: int) -> tuple[Floats, Floats, Floats]:
    """Each shape's centred B(p), its mean, and each pair's sum of squares of B(p) − B(1 − p)."""
    tails = boxcox(even_shares(size), _SHAPES[:, None])
    means = tails.mean(axis=1)
    tails -= means[:, None]
    squares = (tails**2).sum(axis=1)
    return tails, means, squares[:, None] + squares - 2 * tails @ tails[:, ::-1].T


def cdf(t: Floats, parameters: Floats) -> Floats:
    location, scale, left, right = parameters
    quantiles = location + scale * (_tail(left) - _tail(right)[::-1])
    return np.interp(t, quantiles, _SHARES, left=0, right=1)


@lru_cache(maxsize=2 * len(_SHAPES))
def _tail(shape: float) -> Floats:
    return np.asarray(boxcox(_SHARES, shape))
