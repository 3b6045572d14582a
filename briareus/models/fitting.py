"""Fit each output on several scalings, with one learner or all, and keep the one that does best on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from briareus.learners.inputs import Axis, Inputs
from briareus.models.choice import contest
from briareus.models.measures import errors_of, median
from briareus.models.model import Model
from briareus.models.options import ModelOptions
from briareus.models.trials import Output, Space
from briareus.scaling.search import ColumnScalings
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus.table.rows import Cells


@dataclass(frozen=True)
class Modeller:
    columns: dict[str, Column]
    scalings: dict[str, ColumnScalings]
    selection: Selection
    sample: Cells
    options: ModelOptions

    def fit(self, name: str, inputs: Sequence[str] | None = None) -> Model:
        """From the selection's inputs, unless others are given."""
        column, cells = self.columns[name], self.sample[name]
        output = Output(column, cells, self.options)
        spaces = self._shared_spaces if inputs is None else self.spaces(inputs)
        pairings = [(space, Axis.of(column, scaling, cells)) for space, scaling in self._pairings(name, spaces)]
        entrants, league, best = contest(output, pairings)
        best.trial = best.trial.model_copy(update={"chosen": True})
        baseline = errors_of(column, output.quantiles, cells[output.rows], np.full(len(output.rows), best.axis.fill))
        return Model(
            column=name,
            formula=best.fit(output.rows, self.options),
            trials=[entrant.trial for entrant in entrants],
            league=[leader.trial for leader in league],
            baseline_median_quantile_error=median(baseline),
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
        spaces: list[Space] = []
        for scalings in choices:
            axes = [
                Axis.of(self.columns[own.column], scaling, self.sample[own.column])
                for own, scaling in zip(inputs, scalings, strict=True)
            ]
            cells = Inputs.of(axes, self.columns, self.sample, n_rows)
            # Only the scaled values differ, so one copy of the rest will do.
            spaces.append(Space(axes, replace(spaces[0].inputs, scaled=cells.scaled) if spaces else cells))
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


def _repeats(pairing: tuple[Space, Scaling], earlier: Sequence[tuple[Space, Scaling]]) -> bool:
    return any(space.axes == pairing[0].axes and scaling == pairing[1] for space, scaling in earlier)
