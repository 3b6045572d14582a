"""The finite-element thin-plate spline (Hegland, section 3), over an output's best two numeric inputs.

The surface f and its gradient u are both bilinear on a square grid. The penalty is on u's derivatives, and f
follows from u by the Neumann problem Δf = div u.
"""

from functools import lru_cache, reduce
from typing import Any, Literal, Self, cast

import numpy as np
import scipy

from briareus import words
from briareus.arrays import Floats
from briareus.learners.base import Basis, Wording
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import centre_and_spread, gcv
from briareus.learners.options import LearnerOptions
from briareus.learners.splines.components import ComponentSum, component_of, normal_equations, pair_gains, spans_of
from briareus.learners.splines.grids import Grid, grids_of
from briareus.learners.splines.screening import screened
from briareus.learners.splines.smoothing import Smoothed, smooth_by_spectrum

MAX_NODES = 33
# Pairs are ranked by their cell means on so many rows, and the best few are then fitted on a coarse grid.
SCREEN_ROWS, FINALISTS, COARSE_NODES = 5000, 4, 8


class ThinPlate(ComponentSum):
    """A smooth surface over two numeric inputs, plus a shift for each label and for their missing cells."""

    costly = True
    learner: Literal["thin_plate"] = "thin_plate"
    inputs: list[str]
    """The two that the surface lies over; fewer if the model has fewer numeric inputs."""
    alpha: float
    """The weight of the roughness penalty, with the inputs mapped to the unit square."""

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        return cast(Self, ThinPlateBasis.fit(inputs, y, options))

    def describe(self, wording: Wording) -> str:
        lines = self.lines(wording.output, wording)
        if self.inputs:
            names = words.listing([words.quoted(name) for name in self.inputs])
            lines.append(f"The spline lies over {names}, with α = {words.number(self.alpha, 3)}.")
        return "\n".join(lines)


class ThinPlateBasis(Basis):
    learner: Literal["thin_plate"] = "thin_plate"
    shifts: list[Grid]
    surface: list[Grid]
    centre: float
    unit: float

    @classmethod
    def choose(cls, inputs: Inputs, y: Floats, options: LearnerOptions, all_rows: int) -> "ThinPlateBasis":
        inputs, (centre, unit) = screened(inputs, y), centre_and_spread(y)
        few = np.arange(min(len(y), SCREEN_ROWS))
        sample, target = inputs.take(few), y[few]
        grids = grids_of(inputs, max(3, round(len(few) ** 0.3)))
        numeric = [grid for grid in grids if grid.kind == "value"]

        def over(pair: list[Grid], nodes: int) -> ThinPlateBasis:
            names = [grid.column for grid in pair]
            surface = [
                Grid.at(
                    inputs, inputs.places[grid.column], np.unique(np.linspace(grid.knots[0], grid.knots[-1], nodes))
                )
                for grid in pair
            ]
            shifts = [
                grid for grid in grids if grid.kind == "level" or (grid.kind == "missing" and grid.column in names)
            ]
            return cls(shifts=shifts, surface=surface, centre=centre, unit=unit)

        def coarse_score(pair: list[Grid]) -> float:
            basis = over(pair, COARSE_NODES)
            return basis._smooth(basis.sums(sample, target))[1].score

        if len(numeric) > 2:
            gains = pair_gains(numeric, sample, (target - centre) / unit)
            ranked = sorted(gains, key=lambda own: gcv(own[1], len(few), own[2]))
            numeric = min((pair for pair, _, _ in ranked[:FINALISTS]), key=coarse_score)
        return over(numeric, options.thin_plate.nodes or min(MAX_NODES, 4 + round(1.6 * all_rows**0.25)))

    @property
    def supports(self) -> list[list[Grid]]:
        return [[grid] for grid in self.shifts] + ([self.surface] if self.surface else [])

    def sums(self, inputs: Inputs, y: Floats) -> Floats:
        return normal_equations(self.supports, inputs, (y - self.centre) / self.unit, np.ones(len(y)))

    def solve(self, sums: Floats) -> ThinPlate:
        values, fit = self._smooth(sums)
        components = []
        for grids, span in zip(self.supports, spans_of(self.supports), strict=True):
            centred = values[span] - sums[0, span] @ values[span] / sums[0, 0]
            # Labels that no row has are given the average.
            centred *= (sums[0, span] > 0) | (grids[0].kind == "value")
            components.append(component_of(grids, centred, sums[span, span], self.unit))
        return ThinPlate(
            intercept=self.centre + self.unit * sums[0, -1] / sums[0, 0],
            components=components,
            rows=round(sums[0, 0]),
            degrees_of_freedom=fit.freedom,
            inputs=[grid.column for grid in self.surface],
            alpha=fit.penalties[0],
        )

    def _smooth(self, sums: Floats) -> tuple[Floats, Smoothed]:
        """The value at every node, and the fit."""
        shifts = 1 + sum(grid.size for grid in self.shifts)
        modes = [surface_modes(tuple(grid.size for grid in self.surface))] if self.surface else []
        change = scipy.linalg.block_diag(np.eye(shifts), *modes, np.eye(1))
        gram = change.T @ np.asarray(scipy.sparse.csr_array(sums) @ change)
        fit = smooth_by_spectrum(gram, shifts + len(self.surface), sums[0, 0])
        return change[:-1, :-1] @ fit.coefficients, fit


@lru_cache(maxsize=8)
def surface_modes(sides: tuple[int, ...]) -> Floats:
    """Surfaces as columns of node values: a plane for each input, then modes whose penalty is Σ coefficient².

    With L the stiffness matrix and G one derivative's, f = L⁺ Σ G u and the penalty is Σ uᵀL u. So the modes are
    any square root of Σ L⁺ G L⁺ Gᵀ L⁺.
    """
    masses, stiffnesses, derivatives = zip(*map(_elements, sides), strict=True)
    # Along each side, the eigenvectors of stiffness against mass; their products make L diagonal.
    values, vectors = zip(*map(scipy.linalg.eigh, stiffnesses, masses), strict=True)
    inverse = np.append(0, 1 / reduce(np.add.outer, values).ravel()[1:])

    def along(axis: int, matrix: Floats, elsewhere: list[Floats]) -> Floats:
        sides: list[Any] = [matrix if i == axis else other for i, other in enumerate(elsewhere)]
        return np.asarray(reduce(np.kron, sides))

    covariance = np.zeros((len(inverse) - 1, len(inverse) - 1))
    for axis, (own, derivative) in enumerate(zip(vectors, derivatives, strict=True)):
        coupling = along(axis, own.T @ derivative @ own, [np.eye(side) for side in sides])
        root = (inverse[:, None] * coupling * np.sqrt(inverse))[1:]
        covariance += root @ root.T
    # A constant u costs nothing and gives a plane. Its absence leaves the covariance singular but for rounding.
    covariance[np.diag_indices_from(covariance)] *= 1 + 1e-10
    ones = [np.ones(side) for side in sides]
    planes = [along(axis, np.linspace(-1, 1, side), ones) for axis, side in enumerate(sides)]
    root = np.linalg.cholesky(covariance + 1e-20 * np.eye(len(covariance)))
    return np.column_stack([*planes, reduce(np.kron, vectors)[:, 1:] @ root])


def _elements(nodes: int) -> tuple[Floats, Floats, Floats]:
    """For hats on [0, 1], the integrals of hat × hat, slope × slope and slope × hat."""
    width = 1 / (nodes - 1)
    left, right = np.eye(nodes - 1, nodes), np.eye(nodes - 1, nodes, 1)
    slope, mean = (right - left) / width, (right + left) / 2
    stiffness = width * slope.T @ slope
    return width * mean.T @ mean + width**2 / 12 * stiffness, stiffness, width * slope.T @ mean
