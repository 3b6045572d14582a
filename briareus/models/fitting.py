"""Fit each output on several scalings, with one learner or all, and keep the one that does best on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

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

Scaled = Literal["raw", "logarithmic", "fitted"]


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
        spaces = self._shared_spaces if inputs is None else self._spaces(inputs)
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

    def space(self, names: Sequence[str], scaled: Scaled) -> Space:
        # By name, so that the order of the file's columns cannot break a tie between splits.
        axes = [Axis.of(self.columns[name], self.scaling(name, scaled), self.sample[name]) for name in sorted(names)]
        return Space(axes, Inputs.of(axes, self.columns, self.sample, len(next(iter(self.sample.values())))))

    def scaling(self, name: str, scaled: Scaled) -> Scaling:
        own = self.scalings[name]
        best = own.versions[self.selection.versions.get(name, 0)]
        return {"raw": IDENTITY, "logarithmic": own.logarithm, "fitted": best}[scaled]

    def _spaces(self, names: Sequence[str]) -> list[Space]:
        raw, *others = (self.space(names, scaled) for scaled in get_args(Scaled))
        # Only the scaled values differ, so one copy of the rest will do.
        return [raw, *(Space(other.axes, replace(raw.inputs, scaled=other.inputs.scaled)) for other in others)]

    @cached_property
    def _shared_spaces(self) -> list[Space]:
        return self._spaces(self.selection.inputs)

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
