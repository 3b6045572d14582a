"""One least-squares plane (Wu, appendix E)."""

from typing import Literal, Self

import numpy as np

from briareus.arrays import Floats
from briareus.learners.inputs import Inputs
from briareus.learners.options import LearnerOptions
from briareus.learners.plane import Design, Plane


class Linear(Plane):
    """The plane with the least squared error."""

    learner: Literal["linear"] = "linear"

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        design = Design.of(inputs)
        coefficients = np.linalg.lstsq(design.matrix.T, y - y.mean())[0]
        coefficients[0] += y.mean()
        intercept, terms = design.terms(coefficients)
        return cls(intercept=intercept, terms=terms, redundant=design.redundant)
