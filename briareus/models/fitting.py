"""Fit each output on several scalings, with one learner or all, and keep the one that does best on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.learners.catalogue import LEARNERS
from briareus.learners.inputs import Axis, Inputs
from briareus.models.choice import winner
from briareus.models.league import champion, contenders, cost
from briareus.models.measures import correction_bits, errors_of, model_bits
from briareus.models.model import Formula, HeldOut, Model, Trial
from briareus.models.options import ModelOptions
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
# Learners differ by less than scalings do, so it takes more rows to tell them apart.
LEAGUE_ROWS = 4000
# The commonest labels of a nominal output get a predictor; rarer ones are never predicted.
MAX_CLASSES = 50


@dataclass(frozen=True)
class Space:
    """The sample's inputs under one choice of scalings."""

    axes: list[Axis]
    inputs: Inputs


@dataclass(frozen=True)
class _Candidate:
    learner: str
    space: Space
    axis: Axis


@dataclass
class _Tried:
    candidate: _Candidate
    trial: Trial
    errors: Floats


@dataclass(frozen=True)
class Modeller:
    columns: dict[str, Column]
    scalings: dict[str, ColumnScalings]
    selection: Selection
    sample: Cells
    options: ModelOptions

    def fit(self, name: str, inputs: Sequence[str] | None = None) -> Model:
        """From the selection's inputs, unless others are given."""
        column, actual = self.columns[name], self.sample[name]
        rows, quantiles = np.flatnonzero(~np.isnan(actual)), Quantiles.of(actual)
        spaces = self._shared_spaces if inputs is None else self.spaces(inputs)
        pairings = [(space, Axis.of(column, scaling, actual)) for space, scaling in self._pairings(name, spaces)]
        tried: list[_Tried] = []
        leaders: list[_Tried] = []
        for learner in contenders(self.options, column):
            own = pairings
            if LEARNERS[learner].costly and leaders:
                leading = _champion(leaders).candidate.axis
                own = [pairing for pairing in pairings if pairing is pairings[0] or pairing[1] is leading]
            results = [self._try(_Candidate(learner, space, axis), rows, quantiles) for space, axis in own]
            leaders.append(results[winner([result.trial for result in results], actual[rows])])
            tried += results
        best = _champion(leaders)
        best.trial = best.trial.model_copy(update={"chosen": True})
        baseline = errors_of(column, quantiles, actual[rows], np.full(len(rows), best.candidate.axis.fill))
        return Model(
            column=name,
            formula=self._formula(best.candidate, rows, self.options),
            trials=[result.trial for result in tried],
            league=sorted((leader.trial for leader in leaders), key=cost),
            baseline_median_quantile_error=np.median(baseline),
        )

    def spaces(self, names: Sequence[str]) -> list[Space]:
        """These columns as they are, as logarithms, and on their best scalings."""
        # By name, so that the order of the file's columns cannot break a tie between splits.
        inputs = [self.scalings[name] for name in sorted(names)]
        choices = (
            [IDENTITY for _ in inputs],
            [own.logarithm for own in inputs],
            [own.versions[self.selection.versions.get(own.column, 0)] for own in inputs],
        )
        n_rows = len(next(iter(self.sample.values())))
        spaces = []
        for scalings in choices:
            axes = [
                Axis.of(self.columns[own.column], scaling, self.sample[own.column])
                for own, scaling in zip(inputs, scalings, strict=True)
            ]
            spaces.append(Space(axes, Inputs.of(axes, self.columns, self.sample, n_rows)))
        return spaces

    @cached_property
    def _shared_spaces(self) -> list[Space]:
        return self.spaces(self.selection.inputs)

    def _pairings(self, name: str, spaces: list[Space]) -> list[tuple[Space, Scaling]]:
        """Sums stay exact on raw axes and products on logarithmic ones; fitted CDFs suit the rest."""
        raw, logarithmic, fitted = spaces
        own = self.scalings[name]
        pairings = [(raw, IDENTITY), (logarithmic, own.logarithm), (fitted, IDENTITY)]
        if own.candidates:
            pairings += [(logarithmic, own.versions[0]), (fitted, own.versions[0])]
        return [pairing for i, pairing in enumerate(pairings) if not _repeats(pairing, pairings[:i])]

    def _formula(self, candidate: _Candidate, rows: Ints, options: ModelOptions) -> Formula:
        space, axis = candidate.space, candidate.axis
        column, actual = self.columns[axis.column], self.sample[axis.column][rows]
        classes = []
        if column.nominal:
            counts = np.bincount(actual.astype(int))
            codes = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_CLASSES, np.count_nonzero(counts))])
            classes = [column.levels[code] for code in codes]
        learner, inputs = LEARNERS[candidate.learner], space.inputs.take(rows)
        predictors = [learner.fit(inputs, y, options) for y in targets_of(column, axis, classes, actual)]
        return Formula(input_axes=space.axes, output_axis=axis, predictors=predictors, classes=classes)

    def _try(self, candidate: _Candidate, rows: Ints, quantiles: Quantiles) -> _Tried:
        space, axis = candidate.space, candidate.axis
        column, tried = self.columns[axis.column], rows[:TRIAL_ROWS]
        fold_of = np.arange(len(tried)) % FOLDS
        wanted = LEAGUE_ROWS if self.options.learner == "auto" else HELD_OUT_ROWS
        folds = range(min(FOLDS, -(-wanted * FOLDS // len(tried))))
        # Only the final fit needs intervals.
        options = self.options.model_copy(update={"lav": self.options.lav.model_copy(update={"bootstrap": 0})})
        formulas = [self._formula(candidate, tried[fold_of != fold], options) for fold in folds]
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
        trial = Trial(
            learner=candidate.learner,
            output=axis.label,
            inputs=labels,
            parameters=formulas[0].parameter_count,
            held_out=held_out,
            bits=bits,
        )
        return _Tried(candidate, trial, errors)


def _champion(leaders: Sequence[_Tried]) -> _Tried:
    return leaders[champion([leader.trial for leader in leaders], [leader.errors for leader in leaders])]


def targets_of(column: Column, axis: Axis, classes: Sequence[str], actual: Floats) -> list[Floats]:
    """What each of a formula's predictors learns: the scaled output, or whether it is each class."""
    return [1.0 * (actual == column.levels.index(label)) for label in classes] or [axis.scaled(actual)]


def _repeats(pairing: tuple[Space, Scaling], earlier: Sequence[tuple[Space, Scaling]]) -> bool:
    return any(space.axes == pairing[0].axes and scaling == pairing[1] for space, scaling in earlier)
