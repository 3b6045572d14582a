"""The doubly truncated normal (Wu, appendix A), and mixtures of them by windowing (appendix B.2)."""

import math

import numpy as np
import scipy
from scipy.special import ndtr, ndtri

from briareus.arrays import Floats
from briareus.scaling.sketch import ends, even_shares, standardised

# Levenberg-Marquardt stops when a step would remove less than this share of the squared error.
SETTLED, MAX_STEPS = 0.003, 12
# The fewest points in a window of a mixture.
MIN_WINDOW = 12
# A window is accepted while the largest gap between its CDF and its points', times the root of their number,
# is under this: about the 10% point of Kolmogorov's statistic when the parameters are fitted.
WINDOW_TOLERANCE = 0.8


def fit(points: Floats) -> Floats | None:
    """(mean, sd, low, high); None where nothing is cut off, for that is the plain normal."""
    parameters = _fit_quantiles(points)
    mean, sd, low, high = parameters
    return parameters if max(ndtr((low - mean) / sd), ndtr((mean - high) / sd)) > 3 / len(points) else None


def cdf(t: Floats, parameters: Floats) -> Floats:
    mean, sd, low, high = parameters
    # Work in the lower tail, where the normal's CDF keeps its digits.
    sd = -sd if low > mean else sd
    start, stop = ndtr((low - mean) / sd), ndtr((high - mean) / sd)
    shares: Floats = (ndtr((np.clip(t, low, high) - mean) / sd) - start) / (stop - start)
    return shares


def _fit_quantiles(points: Floats) -> Floats:
    """Levenberg-Marquardt on the gaps between observed and predicted quantiles."""
    z, centre, spread = standardised(points)
    low, high = ends(z)
    mean, sd, damping = 0.0, 1.2, 1e-4
    gram = _linearised(z, mean, sd, low, high)
    for _ in range(MAX_STEPS):
        (a, b, along_mean), (_, c, along_sd), (_, _, error) = gram
        a, c = a * (1 + damping), c * (1 + damping)
        if not (determinant := a * c - b * b) > 0:
            break
        shift, stretch = (c * along_mean - b * along_sd) / determinant, (a * along_sd - b * along_mean) / determinant
        if not shift * along_mean + stretch * along_sd > SETTLED * error + 1e-9:
            break
        # Flat and exponential shapes drive both to infinity; these bounds are as good, and finite.
        next_sd = math.exp(min(max(math.log(sd) + stretch, -3), 3))
        next_mean = min(max(mean + shift, low - 6 * next_sd), high + 6 * next_sd)
        tried = _linearised(z, next_mean, next_sd, low, high)
        if tried[2][2] < error:
            mean, sd, gram, damping = next_mean, next_sd, tried, damping / 10
        else:
            damping = max(10 * damping, 0.01)
    return np.array([centre + spread * mean, spread * sd, centre + spread * low, centre + spread * high])


def _linearised(z: Floats, mean: float, sd: float, low: float, high: float) -> list[list[float]]:
    """The scalar products of the quantiles' slopes in the mean and in log(sd), and of their gaps from `z`."""
    sd = -sd if low > mean else sd
    shares, a, b = even_shares(len(z)), (low - mean) / sd, (high - mean) / sd
    start, stop, at_a, at_b = ndtr(a), ndtr(b), math.exp(-a * a / 2), math.exp(-b * b / 2)
    w = ndtri(start + shares * (stop - start))
    sparseness = np.exp(w * w / 2)
    by_mean = 1 - sparseness * (at_a + shares * (at_b - at_a))
    by_sd = sd * (w - sparseness * (a * at_a + shares * (b * at_b - a * at_a)))
    vectors = np.array([by_mean, by_sd, z - mean - sd * w])
    products: list[list[float]] = (vectors @ vectors.T).tolist()
    return products


def fit_mixture(points: Floats) -> Floats | None:
    """Rows of (weight, mean, sd, low, high), flattened, over windows that do not overlap."""
    breaks = [*_breakpoints(points), len(points)]
    components, start = [], 0
    while start < len(points):
        # The longest run of segments that one truncated normal fits; failing that, the next segment.
        for stop in reversed([stop for stop in breaks if stop > start]):
            window = points[start:stop]
            if window[0] == window[-1]:
                return None
            parameters = _fit_quantiles(window)
            if np.abs(cdf(window, parameters) - even_shares(len(window))).max() * len(window) ** 0.5 < WINDOW_TOLERANCE:
                break
        components.append([len(window) / len(points), *parameters])
        start = stop
    return np.ravel(components) if len(components) > 1 else None


def _breakpoints(points: Floats) -> list[int]:
    """Places where the density is lowest or changes fastest, at least MIN_WINDOW apart."""
    gaps = np.diff(points)
    sparseness = np.log(gaps + 1e-9 * (points[-1] - points[0]))
    valley = sparseness - scipy.ndimage.gaussian_filter1d(sparseness, MIN_WINDOW / 2, mode="nearest")
    cliff = MIN_WINDOW / 2 * np.abs(scipy.ndimage.gaussian_filter1d(sparseness, 2, order=1, mode="nearest"))
    strength = np.maximum(2 * valley, cliff)
    found = [0, len(points)]
    for place in np.argsort(-strength)[: np.count_nonzero(strength > 0.5)] + 1:
        if min(abs(place - other) for other in found) >= MIN_WINDOW:
            found.append(int(place))
    return sorted(found[2:])


def mixture_cdf(t: Floats, parameters: Floats) -> Floats:
    components = parameters.reshape(-1, 5)
    weights = components[:, 0] / components[:, 0].sum()
    shares: Floats = weights @ np.array([cdf(t, component[1:]) for component in components])
    return shares
