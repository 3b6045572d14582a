"""A model's figures over all rows, tallied block by block and then merged."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from briareus.arrays import Floats, PackedFloats, PackedInts
from briareus.documents import Document
from briareus.models.measures import correction_bits, model_bits
from briareus.models.model import Formula, HeldOut, Model, Trial
from briareus.table.columns import Column

_SKETCH = np.linspace(0, 1, 1001)


class Tally(Document):
    """One output in one block of rows."""

    rows: int
    sum_sq_quantile_error: float
    sum_squared_error: float
    correction_bits: float
    sketch: PackedFloats
    """Evenly spaced quantiles of the errors."""
    confusion: PackedInts

    @classmethod
    def of(cls, column: Column, classes: list[str], actual: Floats, predicted: Floats, errors: Floats) -> Self:
        seen = ~np.isnan(errors)
        actual, predicted, errors = actual[seen], predicted[seen], np.sort(errors[seen])
        confusion = np.zeros(0, np.int64)
        if classes:
            # Labels without a predictor share the last place, as does NEW_LEVEL.
            place = np.array([classes.index(x) if x in classes else len(classes) for x in (*column.levels, None)])
            pairs = place[actual.astype(int)] * len(classes) + place[predicted.astype(int)]
            confusion = np.bincount(pairs, minlength=(len(classes) + 1) * len(classes))
        places = np.arange(len(errors))
        return cls(
            rows=len(errors),
            sum_sq_quantile_error=errors @ errors,
            sum_squared_error=((actual - predicted) ** 2).sum(),
            correction_bits=correction_bits(actual - predicted) if column.type == "integer" else 0,
            sketch=np.interp(_SKETCH * places[-1], places, errors) if len(errors) else errors,
            confusion=confusion,
        )


class Classification(Document):
    """How often a nominal output's label is predicted."""

    accuracy: float
    classes: list[str]
    confusion: list[list[int]]
    """A row for each actual class, and a last one for all other labels; a column for each predicted class."""


class ModelReport(Document):
    """An output's model, and how it did on every row that has the output."""

    column: str
    learner: str
    inputs: list[str]
    nodes: int
    rows: int
    sum_sq_quantile_error: float
    median_quantile_error: float | None
    baseline_median_quantile_error: float
    """Of always predicting the median, or the commonest label."""
    error_percentiles: list[float]
    """The quantile error at percentiles 0 to 100."""
    mean_squared_error: float | None
    """In the user's units; null for a nominal output."""
    bit_cost: float | None
    """For an integer output, the bits needed to store the model and every row's correction."""
    classification: Classification | None
    held_out: HeldOut
    trials: list[Trial]
    league: list[Trial]
    """Each learner's best trial, the least held-out error first. Only `auto` tries more than one learner."""
    text: str
    formula: Formula

    @classmethod
    def of(cls, model: Model, columns: dict[str, Column], tallies: Sequence[Tally]) -> Self:
        column, formula = columns[model.column], model.formula
        rows = sum(tally.rows for tally in tallies)
        percentiles = _merged_percentiles([tally for tally in tallies if tally.rows]) if rows else []
        classification = None
        if column.nominal and rows:
            confusion = np.sum([tally.confusion for tally in tallies], axis=0).reshape(-1, len(formula.classes))
            accuracy = confusion.trace() / rows
            classification = Classification(accuracy=accuracy, classes=formula.classes, confusion=confusion.tolist())
        squared_error = sum(tally.sum_squared_error for tally in tallies)
        bits = model_bits(formula) + sum(tally.correction_bits for tally in tallies)
        return cls(
            column=column.name,
            learner=formula.predictors[0].learner,
            inputs=[axis.column for axis in formula.input_axes],
            nodes=sum(predictor.node_count for predictor in formula.predictors),
            rows=rows,
            sum_sq_quantile_error=sum(tally.sum_sq_quantile_error for tally in tallies),
            median_quantile_error=percentiles[50] if rows else None,
            baseline_median_quantile_error=model.baseline_median_quantile_error,
            error_percentiles=percentiles,
            mean_squared_error=squared_error / rows if rows and not column.nominal else None,
            bit_cost=bits if column.type == "integer" else None,
            classification=classification,
            held_out=next(trial.held_out for trial in model.trials if trial.chosen),
            trials=model.trials,
            league=model.league,
            text=formula.describe(columns),
            formula=formula,
        )


def _merged_percentiles(tallies: Sequence[Tally]) -> list[float]:
    """Exact for one block, and within a thousandth in rank for several."""
    values = np.concatenate([tally.sketch for tally in tallies])
    order = np.argsort(values, kind="stable")
    ranks = np.cumsum(np.repeat([tally.rows for tally in tallies], len(_SKETCH))[order])
    percentiles: list[float] = np.interp(np.linspace(ranks[0], ranks[-1], 101), ranks, values[order]).tolist()
    return percentiles
