"""Penalised least squares, with the penalty chosen by generalised cross-validation.

Each function takes a Gram matrix whose last row and column are the target's.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from briareus.arrays import Floats, Ints
from briareus.learners.least_squares import gcv

# Plain GCV now and then chooses far too little smoothing; charging a little more for freedom is the usual cure.
FREEDOM_COST = 1.4
# Squared errors below this share of the target's are rounding.
NOISE_FLOOR = 1e-11
# Penalties stay within e to this power of their first guess.
LOG_RANGE = 14.0
# Those tried on a spectrum, as shares of its sum.
PENALTIES = np.logspace(2, -13, 151)


@dataclass(frozen=True)
class Smoothed:
    coefficients: Floats
    freedom: float
    score: float
    penalties: Floats


def smooth_by_spectrum(gram: Floats, free: int, rows: float) -> Smoothed:
    """One ridge penalty on all but the first `free` regressors. One eigendecomposition serves every value of it."""
    # Scaled first, so that the pseudo-inverse judges redundancy and not units.
    unit = np.sqrt(np.where(gram.diagonal()[:free] > 0, gram.diagonal()[:free], 1))
    units = np.outer(unit, unit)
    inverse = np.linalg.pinv(gram[:free, :free] / units, rcond=1e-11, hermitian=True) / units
    explained = inverse @ gram[:free, free:]
    rest = gram[free:, free:] - gram[free:, :free] @ explained
    strengths, directions = np.linalg.eigh(rest[:-1, :-1])
    strengths, along = np.maximum(strengths, 0), rest[-1, :-1] @ directions
    # Subtraction has left rounding of the size of the original entries, and the penalty must drown it.
    penalties = (gram.diagonal()[free:-1].sum() or 1.0) * PENALTIES
    shrunk = strengths + penalties[:, None]
    freedoms = np.sum(inverse * gram[:free, :free]) + (strengths / shrunk).sum(axis=1)
    errors = rest[-1, -1] - (along**2 * (shrunk + penalties[:, None]) / shrunk**2).sum(axis=1)
    errors = np.maximum(errors, NOISE_FLOOR * gram[-1, -1])
    scores = gcv(errors, rows, FREEDOM_COST * freedoms)
    best = int(np.argmin(np.where(FREEDOM_COST * freedoms < rows, scores, np.inf)))
    ridge = directions @ (along / shrunk[best])
    coefficients = np.append(explained[:, -1] - explained[:, :-1] @ ridge, ridge)
    return Smoothed(coefficients, float(freedoms[best]), scores[best], penalties[best : best + 1])


def smooth_by_groups(gram: Floats, groups: Ints, guess: Floats, rows: float, known_noise: bool) -> Smoothed:
    """A ridge penalty for each group of regressors, all tuned together from `guess`.

    With `known_noise`, its variance is 1, and the unbiased estimate of risk takes the place of GCV.
    """

    def score(logs: Floats) -> tuple[float, Floats]:
        ridge = (guess * np.exp(logs))[groups]
        coefficients, inverse, error, freedom = ridge_fit(gram, ridge)
        pushed = ridge * coefficients
        error_slope = 2 * np.bincount(groups, pushed * (inverse @ pushed))
        freedom_slope = np.bincount(groups, ridge * (inverse**2 @ ridge - inverse.diagonal()))
        if known_noise:
            return error + 2 * FREEDOM_COST * freedom, error_slope + 2 * FREEDOM_COST * freedom_slope
        # n log GCV, continued as a straight line where a fit would use up nearly all the rows.
        left = rows - FREEDOM_COST * freedom
        held = max(left, 0.1 * rows)
        value = math.log(error) - 2 * (math.log(held) + (left - held) / held)
        return rows * value, rows * (error_slope / error + 2 * FREEDOM_COST * freedom_slope / held)

    logs = np.zeros(len(guess))
    if len(guess):
        # One unit of the score is half a degree of freedom, so finer tuning would not show.
        bounds = [(-LOG_RANGE, LOG_RANGE)] * len(guess)
        logs = scipy.optimize.minimize(
            score, logs, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 0.1, "ftol": 0.0, "maxfun": 60}
        ).x
    penalties = guess * np.exp(logs)
    coefficients, _, error, freedom = ridge_fit(gram, penalties[groups])
    return Smoothed(coefficients, freedom, gcv(error, rows, FREEDOM_COST * freedom), penalties)


def ridge_fit(gram: Floats, ridge: Floats) -> tuple[Floats, Floats, float, float]:
    """The coefficients, the penalised matrix's inverse, the squared error and the degrees of freedom."""
    penalised = gram[:-1, :-1] + np.diag(ridge + NOISE_FLOOR * gram.diagonal()[:-1])
    inverse = _inverse(penalised) if len(ridge) else penalised
    coefficients = inverse @ gram[-1, :-1]
    weights = np.append(coefficients, -1)
    error = max(weights @ gram @ weights, 0) + NOISE_FLOOR * gram[-1, -1] + 1e-300
    return coefficients, inverse, float(error), float(len(ridge) - ridge @ inverse.diagonal())


def _inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, in a fraction of the time of a general inverse."""
    upper, _ = scipy.linalg.lapack.dpotri(np.linalg.cholesky(matrix).T, overwrite_c=True)
    inverse: Floats = upper + upper.T
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse
