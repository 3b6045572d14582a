"""Radial basis functions (Hegland, section 2): f(x) = Σ cᵢ ρ(‖x − xᵢ‖) + p(x).

With a centre at every distinct row this is the paper's equation 1. With fewer, it is the best fit of that form
under the same penalty, and the time is linear in the rows.
"""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Literal, Self

import numpy as np
import scipy

from briareus import words
from briareus.arrays import Floats, PackedFloats
from briareus.documents import Document
from briareus.errors import InvalidOptions
from briareus.learners.base import Learner, Wording
from briareus.learners.features import Feature, features_of, matrix_of
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import centre_and_spread, standardise
from briareus.learners.options import LearnerOptions, RbfOptions
from briareus.learners.splines.screening import screened
from briareus.learners.splines.smoothing import Smoothed, smooth_by_spectrum

# Widths and stretches are tried on small fits of so many rows and centres.
TRIAL_ROWS, TRIAL_CENTRES = 1500, 80
# As multiples of the root mean squared distance from the middle.
WIDTHS = (0.35, 0.7, 1.4, 2.8)
STRETCHINGS = 2
# A quadratic in this many has about 500 terms.
MAX_QUADRATIC_INPUTS = 30
# Distances are worked out for about this many pairs at a time.
RUN_PAIRS = 100_000


class Coordinate(Document):
    """One axis of the space in which distances are measured: (feature − centre) / unit."""

    feature: Feature
    centre: float
    unit: float


class Rbf(Learner):
    """Bumps or bowls about chosen rows, plus a polynomial."""

    costly = True
    learner: Literal["rbf"] = "rbf"
    kernel: Literal["gaussian", "thin_plate", "multiquadric"]
    """ρ(r) is exp(−r²), r² log r, or −√(1 + r²)."""
    degree: int
    coordinates: list[Coordinate]
    centres: PackedFloats
    """One after another, each with all its coordinates."""
    coefficients: PackedFloats
    """Of the constant, each coordinate and each product of two numeric ones, up to `degree`; then of each centre."""
    rows: int
    exact: bool
    """Whether every distinct row is a centre."""
    repeated_rows: int
    """Rows at the same place as an earlier one. They count in the fit, but are no centre of their own."""
    alpha: float
    degrees_of_freedom: float

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        features, own = features_of(screened(inputs, y)), options.rbf
        matrix = matrix_of(features, inputs)
        _, middle, units = standardise(matrix)
        numeric = [i for i, feature in enumerate(features) if feature.kind == "value"]
        if own.degree == 2 and len(numeric) > MAX_QUADRATIC_INPUTS:
            raise InvalidOptions(
                f"options.model.rbf.degree: A quadratic takes at most {MAX_QUADRATIC_INPUTS} numeric inputs, and "
                f"there are {len(numeric)}. Use degree 1, or fewer inputs."
            )
        # A different label counts as two standard deviations, however rare it is.
        units = np.where([feature.kind == "value" for feature in features], units, 0.5)
        centre, spread = centre_and_spread(y)
        target, space = (y - centre) / spread, _Space(own, numeric)
        units = units / space.stretch((matrix[:, :TRIAL_ROWS].T - middle) / units, target[:TRIAL_ROWS])
        points = (matrix.T - middle) / units
        distinct = _distinct(points)
        centres = _spread_out(distinct, own.centres)
        coefficients, fit = space.fit(points, target, centres)
        coefficients *= spread
        coefficients[0] += centre
        return cls(
            kernel=own.kernel,
            degree=own.degree,
            coordinates=[
                Coordinate(feature=feature, centre=at, unit=unit)
                for feature, at, unit in zip(features, middle, units, strict=True)
            ],
            centres=centres.ravel(),
            coefficients=coefficients,
            rows=len(y),
            exact=len(centres) == len(distinct),
            repeated_rows=len(y) - len(distinct),
            alpha=fit.penalties[0],
            degrees_of_freedom=fit.freedom,
        )

    def predict(self, inputs: Inputs) -> Floats:
        features = [own.feature for own in self.coordinates]
        middle, units = [own.centre for own in self.coordinates], [own.unit for own in self.coordinates]
        numeric = [i for i, feature in enumerate(features) if feature.kind == "value"]
        space = _Space(RbfOptions(kernel=self.kernel, degree=self.degree), numeric)
        centres = self.centres.reshape(self._centre_count, len(features))
        return space.predict((matrix_of(features, inputs).T - middle) / units, centres, self.coefficients)

    def describe(self, wording: Wording) -> str:
        polynomial = ("a constant", "a plane", "a quadratic")[self.degree]
        functions = words.count(self._centre_count, f"{self.kernel.replace('_', '-')} function")
        size = f"{words.count(self.rows, 'row')}, {words.number(self.degrees_of_freedom, 3)} degrees of freedom"
        lines = [f"{wording.output} = {polynomial} + {functions}  [{size}]"]
        if units := [f"{words.number(own.unit, 3)} in {own.feature.describe(wording)}" for own in self.coordinates]:
            lines.append(f"One unit of distance is {words.listing(units, 'or', 12)}.")
        lines.append("Every distinct row is a centre." if self.exact else "The centres are rows spread over the rest.")
        if self.exact and self.repeated_rows:
            lines.append(f"Dropped as redundant: the centres of {words.count(self.repeated_rows, 'repeated row')}.")
        return "\n".join(lines)

    @property
    def _centre_count(self) -> int:
        return len(self.centres) // len(self.coordinates) if self.coordinates else 1

    @property
    def parameter_count(self) -> int:
        return len(self.centres) + len(self.coefficients)


@dataclass(frozen=True)
class _Space:
    """The functions of one kernel and degree. Points and centres are (count, coordinates)."""

    options: RbfOptions
    numeric: list[int]

    def polynomial(self, points: Floats) -> Floats:
        degree = self.options.degree
        pairs = combinations_with_replacement(self.numeric if degree == 2 else [], 2)
        linear = points if degree else points[:, :0]
        return np.column_stack([np.ones(len(points)), linear, *(points[:, a] * points[:, b] for a, b in pairs)])

    def radial(self, points: Floats, centres: Floats) -> Floats:
        squares = scipy.spatial.distance.cdist(points, centres, "sqeuclidean")
        if self.options.kernel == "thin_plate":
            return np.asarray(squares * np.log(np.maximum(squares, 1e-300)) / 2)
        return np.asarray(np.exp(-squares) if self.options.kernel == "gaussian" else -np.sqrt(1 + squares))

    def predict(self, points: Floats, centres: Floats, coefficients: Floats) -> Floats:
        predicted = np.empty(len(points))
        for run in _runs(points, centres):
            values = np.hstack([self.polynomial(points[run]), self.radial(points[run], centres)])
            # Summed along each row in memory, so that the order of the additions is the same in any batch.
            predicted[run] = np.ascontiguousarray(values * coefficients).sum(axis=1)
        return predicted

    def fit(self, points: Floats, y: Floats, centres: Floats) -> tuple[Floats, Smoothed]:
        # The constraint Pᵀc = 0 makes the penalty cᵀAc positive; in these modes it is a plain sum of squares.
        at_centres = self.polynomial(centres)
        allowed, free = scipy.linalg.null_space(at_centres.T), at_centres.shape[1]
        modes = allowed @ _whitening(allowed.T @ self.radial(centres, centres) @ allowed)
        gram = np.zeros((free + modes.shape[1] + 1,) * 2)
        for run in _runs(points, centres):
            values = np.column_stack([self.polynomial(points[run]), self.radial(points[run], centres) @ modes, y[run]])
            gram += values.T @ values
        fit = smooth_by_spectrum(gram, free, len(y))
        return np.append(fit.coefficients[:free], modes @ fit.coefficients[free:]), fit

    def stretch(self, points: Floats, y: Floats) -> Floats:
        """A multiplier for each coordinate, by GCV: larger for those that the output follows more steeply.

        Distances in many dimensions are all much alike, as the paper notes, unless idle coordinates are shrunk.
        """
        centres, ones = _spread_out(_distinct(points), TRIAL_CENTRES), np.ones(points.shape[1])

        def tried(stretch: Floats, width: float) -> tuple[float, Floats, Floats, float]:
            stretch = stretch / (width * math.sqrt(np.mean((points * stretch) ** 2 @ ones)) or 1)
            coefficients, fit = self.fit(points * stretch, y, centres * stretch)
            return fit.score, stretch, coefficients, width

        best = tried(ones, WIDTHS[2])
        for _ in range(STRETCHINGS if len(ones) > 1 else 0):
            _, stretch, coefficients, width = best
            near = points[:200]
            moved = [
                self.predict((near + step) * stretch, centres * stretch, coefficients) for step in np.diag(ones / 2)
            ]
            slopes = np.sqrt(
                np.mean((moved - self.predict(near * stretch, centres * stretch, coefficients)) ** 2, axis=1)
            )
            best = min(best, tried((slopes + 0.01 * slopes.max() + 1e-12) ** 0.75, width), key=lambda own: own[0])
        # The thin-plate kernel has no width.
        others = [width for width in WIDTHS if width != best[3] and self.options.kernel != "thin_plate"]
        return min([best, *(tried(best[1], width) for width in others)], key=lambda own: own[0])[1]


def _whitening(penalty: Floats) -> Floats:
    """Columns under which `penalty` is the identity, without those that it weighs by no more than rounding."""
    whitening, least = np.zeros(penalty.shape), 1e-13 * max(penalty.trace(), 100)
    if penalty.diagonal().max(initial=0) <= least:
        return whitening[:, :0]
    root, order, rank, _ = scipy.linalg.lapack.dpstrf(penalty, tol=least)
    whitening[order[:rank] - 1, :rank] = scipy.linalg.lapack.dtrtri(np.triu(root[:rank, :rank]))[0]
    return whitening[:, :rank]


def _runs(points: Floats, centres: Floats) -> list[slice]:
    size = max(256, RUN_PAIRS // len(centres))
    return [slice(start, start + size) for start in range(0, len(points), size)]


def _distinct(points: Floats) -> Floats:
    """In their own order, which is random."""
    return points[np.sort(np.unique(points, axis=0, return_index=True)[1])]


def _spread_out(points: Floats, most: int) -> Floats:
    """Each centre is drawn with a chance that grows with its distance from those before, so the edges get some."""
    if len(points) <= most:
        return points
    points, rng = points[: 10 * most], np.random.default_rng(0)
    chosen, nearest = [0], np.full(len(points), np.inf)
    for draw in rng.uniform(size=most - 1):
        nearest = np.minimum(nearest, scipy.spatial.distance.cdist(points[chosen[-1:]], points)[0])
        running = np.cumsum(nearest)
        chosen.append(int(np.searchsorted(running, draw * running[-1])))
    return points[chosen]
