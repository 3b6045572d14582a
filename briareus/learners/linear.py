"""One least-squares plane on the numeric inputs (Wu, appendix E)."""

from typing import Literal, Self

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.learners.base import Learner, Wording
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import standardise
from briareus.learners.options import ModelOptions


class Linear(Learner):
    learner: Literal["linear"] = "linear"
    intercept: float
    coefficients: dict[str, float]

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: ModelOptions) -> Self:
        z, centre, spread = standardise(inputs.scaled[inputs.numeric])
        slopes = np.linalg.lstsq(z.T, y - y.mean(), rcond=1e-9)[0] / spread
        names = [inputs.columns[i].name for i in inputs.numeric]
        return cls(intercept=y.mean() - slopes @ centre, coefficients=dict(zip(names, slopes, strict=True)))

    def predict(self, inputs: Inputs) -> Floats:
        total, places = np.full(len(inputs), self.intercept), inputs.places
        for name, coefficient in self.coefficients.items():
            total += coefficient * inputs.scaled[places[name]]
        return total

    def describe(self, wording: Wording) -> str:
        terms = [(coefficient, wording.inputs[name]) for name, coefficient in self.coefficients.items()]
        return f"{wording.output} = {words.weighted_sum(self.intercept, terms)}"

    @property
    def parameter_count(self) -> int:
        return 1 + len(self.coefficients)
