"""Fit each output on several scalings, and keep the one that does best on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.learners.catalogue import LEARNERS
from briareus.learners.inputs import Axis, Inputs
from briareus.learners.options import ModelOptions
from briareus.models.choice import winner
from briareus.models.measures import correction_bits, errors_of, model_bits
from briareus.models.model import Formula, HeldOut, Model, Trial
from briareus.quantile_error import Quantiles
from briareus.scaling.search import ColumnScalings
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus.table.rows import Cells

FOLDS = 4
# Folds are held out until this many rows have been; trials never see more than four times as many.
HELD_OUT_ROWS = 1000
TRIAL_ROWS = 8000
# The commonest labels of a nominal output get a predictor; rarer ones are never predicted.
MAX_CLASSES = 50


@dataclass(frozen=True)
class _Space:
    """The sample's inputs under one choice of scalings."""

    axes: list[Axis]
    inputs: Inputs


@dataclass(frozen=True)
class Modeller:
    columns: dict[str, Column]
    scalings: dict[str, ColumnScalings]
    selection: Selection
    sample: Cells
    options: ModelOptions

    def fit(self, name: str) -> Model:
        column, actual = self.columns[name], self.sample[name]
        rows, quantiles = np.flatnonzero(~np.isnan(actual)), Quantiles.of(actual)
        candidates = [(space, Axis.of(column, scaling, actual)) for space, scaling in self._pairings(name)]
        trials = [self._trial(space, axis, rows, quantiles) for space, axis in candidates]
        best = winner(trials, actual[rows])
        trials[best] = trials[best].model_copy(update={"chosen": True})
        space, axis = candidates[best]
        baseline = errors_of(column, quantiles, actual[rows], np.full(len(rows), axis.fill))
        return Model(
            column=name,
            formula=self._formula(space, axis, rows),
            trials=trials,
            baseline_median_quantile_error=np.median(baseline),
        )

    def _pairings(self, name: str) -> list[tuple[_Space, Scaling]]:
        """Sums stay exact on raw axes and products on logarithmic ones; fitted CDFs suit the rest."""
        raw, logarithmic, fitted = self._spaces
        own = self.scalings[name]
        cdfs = [version for version in own.versions if version.family]
        pairings = [(raw, IDENTITY), (logarithmic, own.logarithm), (fitted, IDENTITY)]
        pairings += [(logarithmic, cdf) for cdf in cdfs[:1]] + [(fitted, cdf) for cdf in cdfs]
        return [pairing for i, pairing in enumerate(pairings) if not _repeats(pairing, pairings[:i])]

    @cached_property
    def _spaces(self) -> list[_Space]:
        # By name, so that the order of the file's columns cannot break a tie between splits.
        inputs = [self.scalings[name] for name in sorted(self.selection.inputs)]
        choices = (
            [IDENTITY for _ in inputs],
            [own.logarithm for own in inputs],
            [own.versions[self.selection.versions[own.column]] for own in inputs],
        )
        n_rows = len(next(iter(self.sample.values())))
        spaces = []
        for scalings in choices:
            axes = [
                Axis.of(self.columns[own.column], scaling, self.sample[own.column])
                for own, scaling in zip(inputs, scalings, strict=True)
            ]
            spaces.append(_Space(axes, Inputs.of(axes, self.columns, self.sample, n_rows)))
        return spaces

    def _formula(self, space: _Space, axis: Axis, rows: Ints) -> Formula:
        column, actual = self.columns[axis.column], self.sample[axis.column][rows]
        targets: list[Floats] = [axis.scaled(actual)]
        classes = []
        if column.nominal:
            counts = np.bincount(actual.astype(int))
            codes = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_CLASSES, np.count_nonzero(counts))])
            targets, classes = [1.0 * (actual == code) for code in codes], [column.levels[i] for i in codes]
        learner, inputs = LEARNERS[self.options.learner], space.inputs.take(rows)
        predictors = [learner.fit(inputs, target, self.options) for target in targets]
        return Formula(input_axes=space.axes, output_axis=axis, predictors=predictors, classes=classes)

    def _trial(self, space: _Space, axis: Axis, rows: Ints, quantiles: Quantiles) -> Trial:
        column, tried = self.columns[axis.column], rows[:TRIAL_ROWS]
        fold_of = np.arange(len(tried)) % FOLDS
        folds = range(min(FOLDS, -(-HELD_OUT_ROWS * FOLDS // len(tried))))
        formulas = [self._formula(space, axis, tried[fold_of != fold]) for fold in folds]
        held = [tried[fold_of == fold] for fold in folds]
        predicted = np.concatenate(
            [formula.predict(column, space.inputs.take(part)) for formula, part in zip(formulas, held, strict=True)]
        )
        actual = self.sample[axis.column][np.concatenate(held)]
        errors = errors_of(column, quantiles, actual, predicted)
        bits = None
        if self.options.criterion == "bits" and column.type == "integer":
            bits = model_bits(formulas[0]) + correction_bits(actual - predicted) * len(rows) / len(actual)
        held_out = HeldOut(
            rows=len(errors),
            mean_sq_quantile_error=np.mean(errors**2),
            median_quantile_error=np.median(errors),
            mean_squared_error=None if column.nominal else np.mean((actual - predicted) ** 2),
        )
        labels = [axis.label for axis in space.axes]
        return Trial(
            learner=self.options.learner,
            output=axis.label,
            inputs=labels,
            parameters=formulas[0].parameter_count,
            held_out=held_out,
            bits=bits,
        )


def _repeats(pairing: tuple[_Space, Scaling], earlier: Sequence[tuple[_Space, Scaling]]) -> bool:
    return any(space.axes == pairing[0].axes and scaling == pairing[1] for space, scaling in earlier)
