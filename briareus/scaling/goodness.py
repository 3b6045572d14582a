"""How well a distribution fits a column's sketch (Wu, sections 4.1.1 and 4.1.3)."""

import math

import numpy as np

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.kernels import kernel
from briareus.scaling import nelder_mead
from briareus.scaling.families import FAMILIES, POSITIVE, UNITLESS, FamilyName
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
REFINING_STEPS, REFINED_WITHIN = 60, 0.02

_QQ_SHARES = np.linspace(0.01, 0.99, 197)
# A fit's outer quantiles may lie past the ends of the points, so its CDF is also taken this many ranges beyond each.
_BEYOND = np.geomspace(0.01, 2, 8)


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

    def cdf(self, x: Floats) -> Floats:
        """The distribution itself, in the user's units. It is smoother than a scaling's table of it."""
        family, shifted = FAMILIES[self.family], np.maximum(x + self.shift, 1e-300)
        parameters = np.array([self.parameters[name] for name in family.names_of(len(self.parameters))])
        return family.cdf(x if self.power == 1 else shifted**self.power if self.power else np.log(shifted), parameters)


class PoweredSketch:
    """A sketch after one Box-Cox power, shared by every family fitted to it."""

    def __init__(self, sketch: Sketch, box_cox: Scaling) -> None:
        self.box_cox = box_cox
        self.points = points = box_cox.powered(sketch.points)
        self.spread = points.std()
        reach = (points[-1] - points[0]) * _BEYOND
        self._places = np.concatenate([points[0] - reach[::-1], points, points[-1] + reach])
        self._observed = np.interp(_QQ_SHARES, even_shares(len(points)), points)
        values, half_width = sketch.values, sketch.half_width
        self._edges = box_cox.powered(np.concatenate([values - half_width, values + half_width]))
        self._log_widths = np.log(2 * half_width).sum()

    def judge(self, name: FamilyName, parameters: Floats) -> Candidate | None:
        """The fit with its statistics, or None if it is not good enough to survive."""
        family, size = FAMILIES[name], len(self.points)
        shares = family.cdf(self._places, parameters)
        a2, chi2 = _misfits(shares[len(_BEYOND) : -len(_BEYOND)])
        if not a2 <= MAX_A2:
            return None
        qq_correlation = _correlation(self._observed, np.interp(_QQ_SHARES, shares, self._places))
        if not qq_correlation >= MIN_QQ + QQ_PER_A2 * a2:
            return None
        log_likelihood = self.log_likelihood(name, parameters)
        return Candidate(
            power=self.box_cox.power,
            shift=self.box_cox.shift,
            family=name,
            parameters=family.named(parameters),
            a2=a2,
            qq_correlation=min(qq_correlation, 1.0),
            chi2=chi2,
            log_likelihood=log_likelihood,
            bic=family.free_parameters(parameters) * math.log(size) - 2 * log_likelihood,
        )

    def log_likelihood(self, name: FamilyName, parameters: Floats) -> float:
        shares, size = FAMILIES[name].cdf(self._edges, parameters), len(self.points)
        return float(np.log(np.maximum(shares[size:] - shares[:size], LEAST_PROBABILITY)).sum() - self._log_widths)

    def refined(self, name: FamilyName, parameters: Floats) -> Floats:
        """Parameters moved by Nelder-Mead to raise the likelihood of the discretised density."""
        names = np.resize(FAMILIES[name].names, len(parameters))
        positive = np.array([name in POSITIVE for name in names])
        units = np.where([name in UNITLESS for name in names], 1, self.spread)

        def moved(step: Floats) -> Floats:
            return np.where(positive, parameters * np.exp(step), parameters + step * units)

        def cost(step: Floats) -> float:
            log_likelihood = self.log_likelihood(name, moved(step))
            return math.inf if math.isnan(log_likelihood) else -log_likelihood

        simplex = 0.03 * np.eye(len(parameters) + 1, len(parameters), k=-1)
        return moved(nelder_mead.minimise(cost, simplex, REFINED_WITHIN, REFINING_STEPS))


@kernel
def _misfits(shares: Floats) -> tuple[float, float]:
    """Anderson-Darling's A² and Pearson's χ², from the CDF at each of the sorted points."""
    size, total, squares, count, last_bin = len(shares), 0.0, 0, 0, 0.0
    for i in range(size):
        if np.isnan(shares[i]):
            return np.nan, np.nan
        below, above = max(shares[i], LEAST_PROBABILITY), max(1 - shares[size - 1 - i], LEAST_PROBABILITY)
        total += (2 * i + 1) * np.log(below * above)
        own_bin = min(np.floor(below * CHI2_BINS), CHI2_BINS - 1.0)
        count, last_bin = count + 1 if own_bin == last_bin else 1, own_bin
        squares += 2 * count - 1
    return -size - total / size, squares * CHI2_BINS / size - size


@kernel
def _correlation(x: Floats, y: Floats) -> float:
    x_sum = y_sum = xx = xy = yy = 0.0
    for i in range(len(x)):
        x_sum, y_sum = x_sum + x[i], y_sum + y[i]
    for i in range(len(x)):
        dx, dy = x[i] - x_sum / len(x), y[i] - y_sum / len(x)
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    return float(xy / np.sqrt(xx) / np.sqrt(yy))
