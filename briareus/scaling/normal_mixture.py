"""Mixtures of normals by expectation-maximisation, with the number of components chosen by BIC."""

import numpy as np
from scipy.special import ndtr

from briareus.arrays import Floats
from briareus.kernels import summing_kernel
from briareus.scaling.sketch import standardised

MAX_COMPONENTS = 8
MAX_ITERATIONS = 60
# EM stops when an iteration adds less log-likelihood than this, far below what BIC could notice.
TOLERANCE = 0.05
# No component is narrower than this share of the whole spread, or one would collapse onto tied values.
NARROWEST = 0.02


def fit(points: Floats) -> Floats | None:
    """Rows of (weight, mean, sd), flattened; None where one normal does as well as two."""
    z, centre, spread = standardised(points)
    components = _best_mixture(z)
    if len(components) == 1:
        return None
    return np.ravel(components[np.argsort(components[:, 1])] * [1, spread, spread] + [0, centre, 0])


def cdf(t: Floats, parameters: Floats) -> Floats:
    weight, mean, sd = parameters.reshape(-1, 3).T
    shares: Floats = weight / weight.sum() @ ndtr((t - mean[:, None]) / sd[:, None])
    return shares


@summing_kernel
def _best_mixture(z: Floats) -> Floats:
    """Add components to standardised, sorted `z` until BIC worsens."""
    n = len(z)
    best = np.ones((1, 3))
    best[0, 1] = 0.0
    latest = best
    best_bic = -2 * _improve(z, best) + 2 * np.log(n)
    for k in range(2, min(MAX_COMPONENTS, n // 10) + 1):
        # Two starts, since EM finds only a local optimum: equal slices, and the last fit with its
        # broadest component halved.
        sliced, halved = np.empty((k, 3)), np.empty((k, 3))
        broadest = 0
        for j in range(k):
            first, last = j * n // k, (j + 1) * n // k - 1
            sliced[j, 0], sliced[j, 1] = 1 / k, z[(first + last) // 2]
            sliced[j, 2] = max((z[last] - z[first]) / 3, NARROWEST)
            if j < k - 1:
                halved[j, 0], halved[j, 1], halved[j, 2] = latest[j, 0], latest[j, 1], latest[j, 2]
                if latest[j, 0] * latest[j, 2] > latest[broadest, 0] * latest[broadest, 2]:
                    broadest = j
        for j, side in ((broadest, -0.7), (k - 1, 0.7)):
            weight, mean, sd = latest[broadest, 0], latest[broadest, 1], latest[broadest, 2]
            halved[j, 0], halved[j, 1], halved[j, 2] = weight / 2, mean + side * sd, sd * 0.7
        sliced_fit, halved_fit = _improve(z, sliced), _improve(z, halved)
        bic = -2 * max(sliced_fit, halved_fit) + (3 * k - 1) * np.log(n)
        latest = sliced if sliced_fit > halved_fit else halved
        if bic < best_bic:
            best, best_bic = latest, bic
        elif k > 2:  # two may be no better than one where there are three humps
            break
    return best


@summing_kernel
def _improve(z: Floats, components: Floats) -> float:
    """Run EM on `components` in place; return the log-likelihood, less its constant."""
    n, k = len(z), len(components)
    density, total = np.empty((k, n)), np.empty(n)
    previous = log_likelihood = -np.inf
    for _ in range(MAX_ITERATIONS):
        total[:] = 1e-60
        for j in range(k):
            weight, mean, precision = components[j, 0], components[j, 1], 1 / components[j, 2]
            for i in range(n):
                density[j, i] = weight * precision * _bell((z[i] - mean) * precision)
                total[i] += density[j, i]
        previous, log_likelihood, product = log_likelihood, 0.0, 1.0
        for i in range(n):
            product *= total[i]
            if i % 4 == 3 or i == n - 1:  # logarithms are slow, and four densities cannot underflow
                log_likelihood, product = log_likelihood + np.log(product), 1.0
        if log_likelihood - previous < TOLERANCE:
            break
        for j in range(k):
            count, first, second = 1e-12, 0.0, 0.0
            for i in range(n):
                share = density[j, i] / total[i]
                count, first, second = count + share, first + share * z[i], second + share * z[i] ** 2
            mean = first / count
            components[j, 0], components[j, 1] = count / n, mean
            components[j, 2] = np.sqrt(max(second / count - mean**2, NARROWEST**2))
    return log_likelihood


@summing_kernel
def _bell(z: float) -> float:
    """exp(−z² / 2) to five digits within four standard deviations. Unlike `exp`, it runs on vector instructions."""
    u = min(z * z, 400.0) / 128
    return 1 / (1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u / 24)))) ** 64
