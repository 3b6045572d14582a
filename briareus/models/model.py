"""One output's fitted model."""

from collections.abc import Iterator

import numpy as np

from briareus import words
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
        outputs = [f"share({self.output_axis.label} is {words.quoted(label)})" for label in self.classes]
        rules = [
            predictor.describe(Wording(output, inputs, columns, self.output_axis.high - self.output_axis.low))
            for predictor, output in zip(self.predictors, outputs or [self.output_axis.label], strict=True)
        ]
        return "\n".join([*rules, *self._footnotes(columns)])

    def _footnotes(self, columns: dict[str, Column]) -> Iterator[str]:
        """What else a reader needs in order to apply the rules by hand."""
        if any(columns[axis.column].type == "datetime" for axis in (self.output_axis, *self.input_axes)):
            yield "In formulas, a date counts days since 1970-01-01."
        fills = []
        for axis in self.input_axes:
            column = columns[axis.column]
            if column.missing or column.unreadable:
                fill = column.text(axis.fill)
                fills.append(f"{words.quoted(column.name)} as {words.quoted(fill) if column.nominal else fill}")
        if fills:
            yield f"Missing cells count: {words.listing(fills, most=len(fills))}."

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
    parameters: int
    """How many numbers it stored."""
    held_out: HeldOut
    bits: float | None
    """With `criterion: bits`, the size of the model and of the corrections for every sampled row."""
    finalist: bool = False
    """If not, it fell behind and was stopped early, so its figures are from fewer rows."""
    chosen: bool = False


class Model(Document):
    column: str
    formula: Formula
    trials: list[Trial]
    league: list[Trial]
    baseline_median_quantile_error: float
    """Of always predicting the median, or the commonest label."""
