"""Try a learner on one choice of scalings, and judge it on rows that it was not fitted to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.learners.catalogue import LEARNERS
from briareus.learners.inputs import Axis, Inputs
from briareus.models.measures import correction_bits, errors_of, median, model_bits
from briareus.models.model import Formula, HeldOut, Trial
from briareus.models.options import ModelOptions
from briareus.quantile_error import Quantiles
from briareus.table.columns import Column

FOLDS = 4
# Folds are held out until this many rows have been. Learners differ by less than scalings do, so `auto` takes more.
HELD_OUT_ROWS, LEAGUE_ROWS = 1000, 4000
TRIAL_ROWS = 8000
# A qualifying round tells the best scalings from the rest. It needs no more rows to fit, and no fewer to hold out.
QUALIFYING_ROWS, FEWEST_HELD_OUT = 750, 100
# The commonest labels of a nominal output get a predictor; rarer ones are never predicted.
MAX_CLASSES = 50


@dataclass(frozen=True)
class Space:
    """The sample's inputs under one choice of scalings."""

    axes: list[Axis]
    inputs: Inputs

    @cached_property
    def labels(self) -> list[str]:
        return [axis.label for axis in self.axes]


@dataclass(frozen=True, eq=False)
class Fold:
    fitted: Ints
    held: Ints


class Output:
    """A column to be modelled, and how its sampled rows are shared out for trials."""

    def __init__(self, column: Column, cells: Floats, options: ModelOptions) -> None:
        self.column, self.cells, self.options = column, cells, options
        self.rows, self.quantiles = np.flatnonzero(~np.isnan(cells)), Quantiles.of(cells)
        self.variance = cells[self.rows].var()
        # Only the final fit needs intervals.
        self.trial_options = options.model_copy(update={"lav": options.lav.model_copy(update={"bootstrap": 0})})
        tried = self.rows[:TRIAL_ROWS]
        wanted, fold_of = LEAGUE_ROWS if options.learner == "auto" else HELD_OUT_ROWS, np.arange(len(tried)) % FOLDS
        count = min(FOLDS, math.ceil(wanted * FOLDS / len(tried)))
        self.folds = [Fold(tried[fold_of != fold], tried[fold_of == fold]) for fold in range(count)]
        first = self.folds[0]
        self.qualifying = self.folds[: math.ceil(FEWEST_HELD_OUT / len(first.held))]
        # A fold of its own pays only if it is much smaller, for the finalists need the first fold in any case.
        if len(first.fitted) > 2 * QUALIFYING_ROWS:
            self.qualifying = [Fold(first.fitted[:QUALIFYING_ROWS], first.held[:HELD_OUT_ROWS])]
        # Fewer rows would lose the rare labels, which is where trials differ.
        if column.nominal:
            self.qualifying = self.folds


@dataclass(eq=False)
class Entrant:
    """One way to model an output."""

    output: Output
    learner: str
    space: Space
    axis: Axis
    trial: Trial = field(init=False)
    """From the latest `run`, as are the quantile errors."""
    errors: Floats = field(init=False)
    _runs: dict[Fold, tuple[Formula, Floats]] = field(default_factory=dict)

    def fit(self, rows: Ints, options: ModelOptions) -> Formula:
        column, actual = self.output.column, self.output.cells[rows]
        classes = []
        if column.nominal:
            counts = np.bincount(actual.astype(int))
            codes = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_CLASSES, np.count_nonzero(counts))])
            classes = [column.levels[code] for code in codes]
        learner, inputs = LEARNERS[self.learner], self.space.inputs.take(rows)
        predictors = [learner.fit(inputs, y, options) for y in targets_of(column, self.axis, classes, actual)]
        return Formula(input_axes=self.space.axes, output_axis=self.axis, predictors=predictors, classes=classes)

    def run(self, folds: Sequence[Fold]) -> None:
        output, column = self.output, self.output.column
        for fold in (fold for fold in folds if fold not in self._runs):
            formula = self.fit(fold.fitted, output.trial_options)
            self._runs[fold] = formula, formula.predict(column, self.space.inputs.take(fold.held))
        formula = self._runs[folds[0]][0]
        predicted = np.concatenate([self._runs[fold][1] for fold in folds])
        actual = output.cells[np.concatenate([fold.held for fold in folds])]
        self.errors = errors = errors_of(column, output.quantiles, actual, predicted)
        misses, bits = actual - predicted, None
        if output.options.criterion == "bits" and column.type == "integer":
            bits = model_bits(formula) + correction_bits(misses) * len(output.rows) / len(actual)
        held_out = HeldOut(
            rows=len(errors),
            mean_sq_quantile_error=errors @ errors / len(errors),
            median_quantile_error=median(errors),
            mean_squared_error=None if column.nominal else misses @ misses / len(misses),
        )
        self.trial = Trial(
            learner=self.learner,
            output=self.axis.label,
            inputs=self.space.labels,
            parameters=formula.parameter_count,
            held_out=held_out,
            bits=bits,
        )


def targets_of(column: Column, axis: Axis, classes: Sequence[str], actual: Floats) -> list[Floats]:
    """What each of a formula's predictors learns: the scaled output, or whether it is each class."""
    return [1.0 * (actual == column.levels.index(label)) for label in classes] or [axis.scaled(actual)]
