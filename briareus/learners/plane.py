"""What least squares and least absolute value share: a constant, plus a multiple of each feature."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.base import Learner, Wording
from briareus.learners.features import Feature, features_of, matrix_of
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import independent, standardise


class PlaneTerm(Document):
    """A multiple of one feature."""

    feature: Feature
    coefficient: float


class Plane(Learner):
    intercept: float
    terms: list[PlaneTerm]
    redundant: list[Feature]
    """Left out, since each is constant or a combination of earlier terms."""

    def predict(self, inputs: Inputs) -> Floats:
        total = np.full(len(inputs), self.intercept)
        for term in self.terms:
            total += term.coefficient * term.feature.of(inputs)
        return total

    def describe(self, wording: Wording) -> str:
        terms = [(term.coefficient, term.feature.describe(wording)) for term in self.terms]
        lines = [f"{wording.output} = {words.formula(self.intercept, terms, wording.spread)}"]
        if self.redundant:
            lines.append(f"Dropped as redundant: {words.listing([own.describe(wording) for own in self.redundant])}.")
        return "\n".join(lines)

    @property
    def parameter_count(self) -> int:
        return 1 + len(self.terms)


@dataclass(frozen=True)
class Design:
    """Standardised features, and the way back from their coefficients to the user's."""

    features: list[Feature]
    redundant: list[Feature]
    matrix: Floats
    """(1 + features, rows); the first is the constant."""
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, inputs: Inputs, drop_redundant: bool = True) -> Self:
        features = features_of(inputs)
        z, centre, spread = standardise(matrix_of(features, inputs))
        kept = independent(z @ z.T) if drop_redundant else list(range(len(z)))
        matrix = np.ones((1 + len(kept), len(inputs)))
        z.take(kept, axis=0, out=matrix[1:], mode="clip")  # any other mode copies twice
        redundant = [feature for i, feature in enumerate(features) if i not in kept]
        return cls([features[i] for i in kept], redundant, matrix, centre[kept], spread[kept])

    def in_user_units(self, coefficients: Floats) -> Floats:
        slopes = coefficients[1:] / self.spread
        return np.append(coefficients[0] - slopes @ self.centre, slopes)

    def terms(self, coefficients: Floats) -> tuple[float, list[PlaneTerm]]:
        """The intercept and the terms."""
        intercept, *slopes = self.in_user_units(coefficients).tolist()
        pairs = zip(self.features, slopes, strict=True)
        return intercept, [PlaneTerm(feature=feature, coefficient=slope) for feature, slope in pairs]
