"""Least-absolute-value regression (Wimble, Yoder and Ro), and its extension to any quantile."""

from typing import Literal, Self

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.base import Wording
from briareus.learners.features import Feature
from briareus.learners.inputs import Inputs
from briareus.learners.options import LavOptions, LearnerOptions
from briareus.learners.plane import Design, Plane
from briareus.learners.simplex import fit_quantile


class CoefficientInterval(Document):
    """A coefficient's bootstrap interval."""

    feature: Feature | None
    """Null for the intercept."""
    low: float
    high: float


class Lav(Plane):
    """The plane with the least absolute error, which wild values of the output do not move."""

    learner: Literal["lav"] = "lav"
    quantile: float
    optimal: bool
    """False only if the simplex method ran out of steps."""
    confidence: float
    intervals: list[CoefficientInterval]
    """Percentile intervals from resampling the rows; empty unless `bootstrap` was asked for."""

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        design, own = Design.of(inputs), options.lav
        coefficients, optimal = fit_quantile(design.matrix, y, own.quantile)
        intercept, terms = design.terms(coefficients)
        return cls(
            intercept=intercept,
            terms=terms,
            redundant=design.redundant,
            quantile=own.quantile,
            optimal=optimal,
            confidence=own.confidence,
            intervals=_bootstrap(design, y, coefficients, own) if own.bootstrap else [],
        )

    def describe(self, wording: Wording) -> str:
        lines = [super().describe(wording)]
        if self.quantile != 0.5:
            lines.append(f"This is the {words.number(self.quantile)} quantile of {wording.output}.")
        if not self.optimal:
            lines.append("The search stopped short of the optimum.")
        if self.intervals:
            lines.append(f"{words.number(100 * self.confidence)}% intervals:")
        for own in self.intervals:
            name = own.feature.describe(wording) if own.feature else "constant"
            lines.append(f"  {name}: {words.number(own.low)} to {words.number(own.high)}")
        return "\n".join(lines)


def _bootstrap(design: Design, y: Floats, fitted: Floats, options: LavOptions) -> list[CoefficientInterval]:
    # The job's seed has already shuffled the rows.
    rng, residuals = np.random.default_rng(0), y - fitted @ design.matrix
    draws = []
    for _ in range(options.bootstrap):
        # Random weights, where whole counts would sometimes leave a rare label with no row at all.
        weights = rng.exponential(size=len(y))
        shift, _ = fit_quantile(design.matrix * weights, residuals * weights, options.quantile)
        draws.append(design.in_user_units(fitted + shift))
    tail = (1 - options.confidence) / 2
    ends = zip([None, *design.features], *np.quantile(draws, [tail, 1 - tail], axis=0), strict=True)
    return [CoefficientInterval(feature=feature, low=low, high=high) for feature, low, high in ends]
