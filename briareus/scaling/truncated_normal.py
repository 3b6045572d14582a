"""The doubly truncated normal (Wu, appendix A), and mixtures of them by windowing (appendix B.2)."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import leastsq
from scipy.special import ndtr, ndtri

from briareus.arrays import Floats
from briareus.scaling.sketch import ends, even_shares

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
    centre, spread = points.mean(), points.std()
    z, shares = (points - centre) / spread, even_shares(len(points))
    low, high = ends(z)

    def unpack(guess: Floats) -> tuple[float, float]:
        # Flat and exponential shapes drive both to infinity; these bounds are as good, and finite.
        sd = np.exp(min(max(guess[1], -3.0), 3.0))
        return min(max(guess[0], low - 6 * sd), high + 6 * sd), sd

    def gaps(guess: Floats) -> Floats:
        mean, sd = unpack(guess)
        sd = -sd if low > mean else sd
        start, stop = ndtr((low - mean) / sd), ndtr((high - mean) / sd)
        return np.asarray(mean + sd * ndtri(start + shares * (stop - start)) - z)

    guess = leastsq(gaps, np.array([0.01, 0.2]), ftol=1e-3, maxfev=40, full_output=True)[0]
    mean, sd = unpack(guess)
    return np.array([centre + spread * mean, spread * sd, centre + spread * low, centre + spread * high])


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
    valley = sparseness - gaussian_filter1d(sparseness, MIN_WINDOW / 2, mode="nearest")
    cliff = MIN_WINDOW / 2 * np.abs(gaussian_filter1d(sparseness, 2, order=1, mode="nearest"))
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
