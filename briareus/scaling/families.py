"""The distributions whose CDFs serve as axes. A family is an estimator and a CDF; all else is derived.

Estimators take `points`: a column's quantiles at `even_shares(len(points))`, in order. They return the
parameters in the order of the family's names, or None where the family does not apply.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.special import gammainc, ndtr
from typing_extensions import TypeAliasType

from briareus.arrays import Floats
from briareus.scaling import generalized_lambda, normal_mixture, truncated_normal
from briareus.scaling.sketch import ends, standardised

# A parameter's name says how it may be moved: these stay above 0, these have no units, and the rest have the points'.
POSITIVE = {"sd", "scale", "shape", "weight"}
UNITLESS = {"left", "right"}


@dataclass(frozen=True)
class Family:
    names: tuple[str, ...]
    """A mixture's begin with `weight`, and are repeated for each component."""
    fit: Callable[[Floats], Floats | None]
    cdf: Callable[[Floats, Floats], Floats]
    by_default: bool = True

    @property
    def mixture(self) -> bool:
        return self.names[0] == "weight"

    def named(self, parameters: Floats) -> dict[str, float]:
        if self.mixture:
            parameters = parameters.copy()
            parameters[:: len(self.names)] /= parameters[:: len(self.names)].sum()
        return dict(zip(self.names_of(len(parameters)), parameters.tolist(), strict=True))

    def names_of(self, count: int) -> list[str]:
        """Of `count` parameters; a mixture's are numbered by component."""
        components = range(1, count // len(self.names) + 1)
        return [f"{name}_{number}" if self.mixture else name for number in components for name in self.names]

    def free_parameters(self, parameters: Floats) -> int:
        return len(parameters) - self.mixture


def _fit_exponential(points: Floats) -> Floats:
    location = ends(points)[0]
    return np.array([location, points.mean() - location])


def _fit_pareto(points: Floats) -> Floats | None:
    scale = ends(points)[0]
    return np.array([scale, 1 / np.log(points / scale).mean()]) if scale > 0 else None


def _fit_gamma(points: Floats) -> Floats | None:
    location = min(0.0, ends(points)[0])
    mean = points.mean() - location
    spread = -np.log((points - location) / mean).mean()
    # Above a shape of about 5,000 it is a normal, with a slow CDF.
    if not spread > 1e-4:
        return None
    # Minka's closed form, within 1.5% of the maximum-likelihood shape.
    shape = (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    return np.array([location, shape, mean / shape])


FAMILIES: dict[str, Family] = {
    "normal": Family(
        ("mean", "sd"),
        lambda points: np.array(standardised(points)[1:]),
        lambda t, p: ndtr((t - p[0]) / p[1]),
    ),
    "uniform": Family(
        ("low", "high"),
        lambda points: np.array(ends(points)),
        lambda t, p: np.clip((t - p[0]) / (p[1] - p[0]), 0, 1),
    ),
    "exponential": Family(
        ("location", "scale"), _fit_exponential, lambda t, p: -np.expm1(-np.maximum(t - p[0], 0) / p[1])
    ),
    "pareto": Family(("scale", "shape"), _fit_pareto, lambda t, p: 1 - (p[0] / np.maximum(t, p[0])) ** p[1]),
    "gamma": Family(
        ("location", "shape", "scale"), _fit_gamma, lambda t, p: gammainc(p[1], np.maximum(t - p[0], 0) / p[2])
    ),
    "truncated_normal": Family(("mean", "sd", "low", "high"), truncated_normal.fit, truncated_normal.cdf),
    "generalized_lambda": Family(
        ("location", "scale", "left", "right"), generalized_lambda.fit, generalized_lambda.cdf
    ),
    "normal_mixture": Family(("weight", "mean", "sd"), normal_mixture.fit, normal_mixture.cdf),
    "truncated_normal_mixture": Family(
        ("weight", "mean", "sd", "low", "high"),
        truncated_normal.fit_mixture,
        truncated_normal.mixture_cdf,
        by_default=False,
    ),
}

if TYPE_CHECKING:
    FamilyName = str
else:
    # The options and the API's schema list the names.
    FamilyName = TypeAliasType("FamilyName", Literal[tuple(FAMILIES)])
