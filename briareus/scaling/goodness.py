"""How well a distribution fits a column's sketch (Wu, sections 4.1.1 and 4.1.3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.scaling.families import FAMILIES
from briareus.scaling.options import FamilyName
from briareus.scaling.sketch import Sketch, even_shares
from briareus.scaling.transform import Scaling

# The thesis gives no thresholds. This is A²'s 5% critical value for a distribution given in advance.
MAX_A2 = 2.5
# As in the thesis, a worse A² needs a better QQ correlation: 0.97 for a perfect fit, 0.995 at MAX_A2.
MIN_QQ, QQ_PER_A2 = 0.97, 0.01
CHI2_BINS = 10
# No value is given a smaller probability, so that one stray value cannot decide a comparison.
LEAST_PROBABILITY = 1e-12
# Nelder-Mead starts from a fit to the unrounded points, which is already close.
REFINING_STEPS = 60

_QQ_SHARES = np.linspace(0.01, 0.99, 197)
_POSITIVE = {"sd", "scale", "shape", "weight"}
_UNITLESS = {"left", "right"}


class Candidate(Document):
    """A power and a distribution that fit a column, judged on 200 of its quantiles."""

    power: float
    shift: float
    family: FamilyName
    parameters: dict[str, float]
    a2: float
    """Anderson-Darling A²; lower is better."""
    qq_correlation: float
    chi2: float
    """Pearson's χ² over ten equally likely bins."""
    log_likelihood: float
    """In the user's units, so comparable across powers. For integers, of the discretised density."""
    bic: float


@dataclass(frozen=True)
class PoweredSketch:
    """A sketch after one Box-Cox power, shared by every family fitted to it."""

    sketch: Sketch
    box_cox: Scaling

    @cached_property
    def points(self) -> Floats:
        return self.box_cox.powered(self.sketch.points)

    @cached_property
    def _edges(self) -> Floats:
        values, half_width = self.sketch.values, self.sketch.half_width
        return self.box_cox.powered(np.concatenate([values - half_width, values + half_width]))

    @cached_property
    def _beyond(self) -> Floats:
        """Places past both ends, where a fit's outer quantiles may lie."""
        reach = (self.points[-1] - self.points[0]) * np.geomspace(0.01, 2, 8)
        return np.concatenate([self.points[0] - reach[::-1], self.points[-1] + reach])

    @cached_property
    def _observed(self) -> Floats:
        quantiles = np.interp(_QQ_SHARES, even_shares(len(self.points)), self.points)
        quantiles -= quantiles.mean()
        return quantiles / np.linalg.norm(quantiles)

    def judge(self, name: FamilyName, parameters: Floats) -> Candidate | None:
        """The fit with its statistics, or None if it is not good enough to survive."""
        family, size = FAMILIES[name], len(self.points)
        shares = family.cdf(self.points, parameters)
        a2 = anderson_darling(shares)
        if not a2 <= MAX_A2:
            return None
        outer = family.cdf(self._beyond, parameters)
        predicted = np.interp(
            _QQ_SHARES,
            np.concatenate([outer[:8], shares, outer[8:]]),
            np.concatenate([self._beyond[:8], self.points, self._beyond[8:]]),
        )
        predicted -= predicted.mean()
        qq_correlation = self._observed @ predicted / np.linalg.norm(predicted)
        if not qq_correlation >= MIN_QQ + QQ_PER_A2 * a2:
            return None
        counts = np.bincount(np.minimum(shares * CHI2_BINS, CHI2_BINS - 1).astype(int), minlength=CHI2_BINS)
        log_likelihood = self.log_likelihood(name, parameters)
        return Candidate(
            power=self.box_cox.power,
            shift=self.box_cox.shift,
            family=name,
            parameters=family.named(parameters),
            a2=a2,
            qq_correlation=min(qq_correlation, 1.0),
            chi2=counts @ counts * CHI2_BINS / size - size,
            log_likelihood=log_likelihood,
            bic=family.free_parameters(parameters) * np.log(size) - 2 * log_likelihood,
        )

    def log_likelihood(self, name: FamilyName, parameters: Floats) -> float:
        below, above = FAMILIES[name].cdf(self._edges, parameters).reshape(2, -1)
        return float(np.log(np.maximum(above - below, LEAST_PROBABILITY) / (2 * self.sketch.half_width)).sum())

    def refined(self, name: FamilyName, parameters: Floats) -> Floats:
        """Parameters moved by Nelder-Mead to raise the likelihood of the discretised density."""
        names = np.resize(FAMILIES[name].names, len(parameters))
        positive = np.array([name in _POSITIVE for name in names])
        units = np.where([name in _UNITLESS for name in names], 1, self.points.std())

        def moved(step: Floats) -> Floats:
            return np.where(positive, parameters * np.exp(step), parameters + step * units)

        def cost(step: Floats, /) -> float:
            return float(np.nan_to_num(-self.log_likelihood(name, moved(step)), nan=np.inf))

        simplex = 0.03 * np.eye(len(parameters) + 1, len(parameters), k=-1)
        options: Any = {"initial_simplex": simplex, "maxfev": REFINING_STEPS, "xatol": 0.01, "fatol": 0.02}
        return moved(minimize(cost, simplex[0], method="Nelder-Mead", options=options).x)


def anderson_darling(shares: Floats) -> float:
    """A² from the CDF at each of the sorted points."""
    size = len(shares)
    shares = np.clip(shares, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return float(-size - np.arange(1, 2 * size, 2) @ np.log(shares * (1 - shares[::-1])) / size)
