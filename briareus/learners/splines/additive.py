"""Additive models (Hegland, section 5): a constant, a curve for each input, and perhaps surfaces for some pairs."""

import math
from collections import defaultdict
from typing import Literal, Self, cast

import numpy as np
import scipy

from briareus import words
from briareus.arrays import Floats, Ints
from briareus.learners.base import Basis, Wording
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import centre_and_spread
from briareus.learners.options import AdditiveOptions, LearnerOptions
from briareus.learners.splines.backfitting import backfit
from briareus.learners.splines.components import ComponentSum, component_of, normal_equations, pair_gains, spans_of
from briareus.learners.splines.contrasts import Contrasts
from briareus.learners.splines.grids import Grid, grids_of
from briareus.learners.splines.lasso import LassoStep, choose_blocks
from briareus.learners.splines.screening import screened
from briareus.learners.splines.smoothing import FREEDOM_COST, smooth_by_groups

# Surfaces have a lower resolution than curves, as the paper suggests, and pairs are screened more coarsely still.
PAIR_KNOTS, SCREEN_KNOTS, MAX_PAIR_NODES = 7, 5, 200
# A pair's gain must be this many standard deviations above what noise would give.
PAIR_EVIDENCE = 4.0
# Solving costs the cube of the nodes, so many inputs, or few rows, get fewer knots each.
MAX_NODES, ROWS_PER_NODE = 800, 2
MAX_NEWTON_STEPS, SAME_RISK = 15, 0.5
# Log-odds beyond this count as this, which keeps the weights of separable classes from vanishing.
MAX_LOG_ODDS = 10.0


class Additive(ComponentSum):
    """A sum of smooth functions of one input each, and of pairs if asked for."""

    learner: Literal["additive"] = "additive"
    method: Literal["direct", "backfitting"]
    link: Literal["identity", "logistic"]
    """With `logistic`, the sum is the log-odds, and the prediction is the probability."""
    lasso_path: list[LassoStep]

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        return cast(Self, AdditiveBasis.fit(inputs, y, options))

    def predict(self, inputs: Inputs) -> Floats:
        total = self.total(inputs)
        return _probability(total) if self.link == "logistic" else total

    def describe(self, wording: Wording) -> str:
        lines = self.lines(f"logit({wording.output})" if self.link == "logistic" else wording.output, wording)
        used = {grid.column for component in self.components for grid in component.grids}
        if self.lasso_path and (unused := [words.quoted(name) for name in wording.inputs if name not in used]):
            lines.append(f"The block LASSO leaves out {words.listing(unused)}.")
        return "\n".join(lines)


class AdditiveBasis(Basis):
    learner: Literal["additive"] = "additive"
    supports: list[list[Grid]]
    """Each component's grids."""
    options: AdditiveOptions
    logistic: bool
    centre: float
    unit: float
    """The target is summed as (y − centre) / unit."""
    pilot: Additive | None = None
    """For the logistic link, the fit so far. Summing and solving take one Newton step from it."""

    @classmethod
    def choose(cls, inputs: Inputs, y: Floats, options: LearnerOptions, all_rows: int) -> Self:
        inputs, own = screened(inputs, y), options.additive
        nodes = min(MAX_NODES, all_rows // ROWS_PER_NODE)
        knots = min(own.knots, max(4, min(all_rows // 5, nodes // max(1, len(inputs.numeric)))))
        logistic = own.link == "auto" and bool(np.all((y == 0) | (y == 1))) and y.min() < y.max()
        centre, unit = (0, 1) if logistic else centre_and_spread(y)
        supports = [[grid] for grid in grids_of(inputs, knots)]
        basis = cls(supports=supports, options=own, logistic=logistic, centre=centre, unit=unit)._piloted(inputs, y)
        if own.pairs:
            residuals = (y - basis.solve(basis.sums(inputs, y)).predict(inputs)) / unit
            supports = supports + _best_pairs(inputs, residuals, own.pairs)
            basis = basis.model_copy(update={"supports": supports})._piloted(inputs, y)
        return basis

    def _piloted(self, inputs: Inputs, y: Floats) -> Self:
        """Newton steps, for as long as they lower the risk. Smoothness is chosen anew in each, so they can cycle."""
        best, basis, least = self, self, math.inf
        for _ in range(MAX_NEWTON_STEPS if self.logistic else 0):
            pilot = basis.solve(basis.sums(inputs, y))
            deviance = 2 * np.logaddexp(0, (1 - 2 * y) * pilot.total(inputs)).sum()
            risk = deviance + 2 * FREEDOM_COST * pilot.degrees_of_freedom
            if risk < least + SAME_RISK:
                best = basis
            if risk > least - SAME_RISK:
                break
            basis, least = self.model_copy(update={"pilot": pilot}), risk
        return best

    def sums(self, inputs: Inputs, y: Floats) -> Floats:
        """The normal equations, bordered by one more row and column whose corner counts the rows."""
        target, weights = (y - self.centre) / self.unit, np.ones(len(y))
        if self.logistic:
            log_odds = self.pilot.total(inputs) if self.pilot else np.zeros(len(y))
            chance = _probability(np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
            # Any weights lead to the same fit; these keep a row that is badly wrong from throwing the step.
            weights = np.maximum(chance * (1 - chance), np.abs(y - chance) / MAX_LOG_ODDS)
            target = log_odds + (y - chance) / weights
        gram = normal_equations(self.supports, inputs, target, weights)
        sums = np.pad(backfit(self.supports, gram) if self.options.method == "backfitting" else gram, (0, 1))
        sums[-1, -1] = len(y)
        return sums

    def solve(self, sums: Floats) -> Additive:
        hats, rows, spans = sums[:-1, :-1], float(sums[-1, -1]), spans_of(self.supports)
        mean = hats[0, -1] / hats[0, 0]
        contrasts = [Contrasts.of(grids, hats[0, span]) for grids, span in zip(self.supports, spans, strict=True)]
        # Centred contrasts are unrelated to the constant, which therefore drops out.
        change = scipy.linalg.block_diag(*(own.values for own in contrasts), np.eye(1))
        gram = change.T @ hats[1:, 1:] @ change
        gram[-1, -1] = max(gram[-1, -1] - mean * hats[0, -1], 0)
        owners = np.repeat(np.arange(len(contrasts)), [len(own.groups) for own in contrasts])
        groups, guess = np.zeros(len(owners), np.int64), list[float]()
        for i, own in enumerate(contrasts):
            groups[owners == i] = len(guess) + own.groups
            guess += own.guess(gram.diagonal()[:-1][owners == i])

        kept, path = np.arange(len(owners)), list[LassoStep]()
        if self.options.lasso:
            kept, path = self._select(gram, np.array(guess)[groups], owners, rows)
        used, groups = np.unique(groups[kept], return_inverse=True)
        fit = smooth_by_groups(
            gram[np.ix_([*kept, -1], [*kept, -1])], groups, np.array(guess)[used], rows, self.logistic
        )
        components = []
        for i in np.unique(owners[kept]):
            values = contrasts[i].values @ fit.coefficients[owners[kept] == i]
            components.append(component_of(self.supports[i], values, hats[spans[i], spans[i]], self.unit))
        return Additive(
            intercept=self.centre + self.unit * mean,
            components=components,
            rows=round(rows),
            degrees_of_freedom=1 + fit.freedom,
            method=self.options.method,
            link="logistic" if self.logistic else "identity",
            lasso_path=path,
        )

    def _select(self, gram: Floats, ridge: Floats, owners: Ints, rows: float) -> tuple[Ints, list[LassoStep]]:
        """The contrasts of the inputs that the block LASSO keeps. An input's missing cells go with it."""
        places = defaultdict(list)
        for place, owner in enumerate(owners):
            places[tuple(grid.column for grid in self.supports[owner])].append(place)
        chosen, path = choose_blocks(gram, ridge, {name: np.array(own) for name, own in places.items()}, rows)
        return np.array(sorted(place for name in chosen for place in places[name]), np.int64), path


def _best_pairs(inputs: Inputs, residuals: Floats, most: int) -> list[list[Grid]]:
    """The pairs whose cells explain the most of what the curves have left."""
    total = float(residuals @ residuals)
    finer = {(grid.column, grid.kind): grid for grid in grids_of(inputs, PAIR_KNOTS)}
    found = []
    for pair, error, cells in pair_gains(grids_of(inputs, SCREEN_KNOTS), inputs, residuals):
        evidence = ((total - error) * len(residuals) / (total or 1) - cells) / math.sqrt(2 * cells)
        grids = [finer[grid.column, grid.kind] for grid in pair]
        if evidence > PAIR_EVIDENCE and grids[0].size * grids[1].size <= MAX_PAIR_NODES:
            found.append((evidence, grids))
    return [grids for _, grids in sorted(found, key=lambda own: -own[0])[:most]]


def _probability(log_odds: Floats) -> Floats:
    return np.asarray(scipy.special.expit(log_odds))
