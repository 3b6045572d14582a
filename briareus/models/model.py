"""One output's fitted model."""

import numpy as np

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.base import Wording
from briareus.learners.catalogue import Predictor
from briareus.learners.inputs import Axis, Inputs
from briareus.table.columns import Column


class Formula(Document):
    """All that is needed to predict an output."""

    input_axes: list[Axis]
    output_axis: Axis
    predictors: list[Predictor]
    """One; for a nominal output, one for each of `classes`, of which the highest wins (appendix F)."""
    classes: list[str] = []

    def predict(self, output: Column, inputs: Inputs) -> Floats:
        """Cells of the output, as the engine holds them."""
        if output.nominal:
            codes = np.array([output.levels.index(label) for label in self.classes], float)
            return np.asarray(codes[np.argmax([predictor.predict(inputs) for predictor in self.predictors], axis=0)])
        return output.rounded(self.output_axis.unscaled(self.predictors[0].predict(inputs)))

    def describe(self, columns: dict[str, Column]) -> str:
        inputs = {axis.column: axis.label for axis in self.input_axes}
        outputs = [f"share({self.output_axis.column} is {label})" for label in self.classes]
        return "\n".join(
            predictor.describe(Wording(output, inputs, columns))
            for predictor, output in zip(self.predictors, outputs or [self.output_axis.label], strict=True)
        )

    @property
    def parameter_count(self) -> int:
        return sum(predictor.parameter_count for predictor in self.predictors)


class HeldOut(Document):
    """How a formula did on sampled rows that it was not fitted to."""

    rows: int
    mean_sq_quantile_error: float
    median_quantile_error: float
    mean_squared_error: float | None
    """In the user's units; null for a nominal output."""


class Trial(Document):
    """One of the formulas that were tried for an output."""

    learner: str
    output: str
    inputs: list[str]
    held_out: HeldOut
    bits: float | None
    """With `criterion: bits`, the size of the model and of the corrections for every sampled row."""
    chosen: bool = False


class Model(Document):
    column: str
    formula: Formula
    trials: list[Trial]
    baseline_median_quantile_error: float
    """Of always predicting the median, or the commonest label."""
