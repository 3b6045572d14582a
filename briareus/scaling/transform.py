"""A scaling as a function: finite, strictly increasing and invertible for every value."""

from fractions import Fraction

import numpy as np

from briareus import words
from briareus.arrays import Floats, Ints, clipped
from briareus.bisection import knots_below
from briareus.documents import Document
from briareus.kernels import kernel
from briareus.scaling.families import FamilyName

# Results are held within this, so that their squares stay finite.
LARGEST = 1e150


class Scaling(Document):
    """t = (x + shift) ^ power, or its logarithm for power 0; then, given a family, its CDF at t.

    The defaults are the identity.
    """

    power: float = 1.0
    shift: float = 0.0
    floor: float = 0.0
    """Where x + shift is below this, the power goes on as its tangent line."""
    family: FamilyName | None = None
    knots: list[float] = []
    """Values of t. The CDF is linear between them, and goes on beyond them at its mean slope."""
    shares: list[float] = []
    """The CDF at each knot."""

    def forward(self, x: Floats) -> Floats:
        t = self.powered(x)
        if self.family:
            t = polyline(np.array(self.knots), np.array(self.shares), np.ascontiguousarray(t))
        return clipped(t, -LARGEST, LARGEST)

    def inverse(self, scaled: Floats) -> Floats:
        t = clipped(scaled, -LARGEST, LARGEST)
        if self.family:
            t = polyline(np.array(self.shares), np.array(self.knots), t)
        if self.power == 1:
            return t
        start, slope = self.tangent
        with np.errstate(over="ignore"):
            curved = np.exp(t) if self.power == 0 else np.maximum(t, start) ** (1 / self.power)
            x = np.where(t < start, self.floor + (t - start) / slope, curved) - self.shift
        return clipped(x, -LARGEST, LARGEST)

    def powered(self, x: Floats) -> Floats:
        """The Box-Cox part alone, without its customary −1 and 1/λ, which cost digits on tiny values."""
        if self.power == 1:
            return x
        shifted = x + self.shift
        above = np.maximum(shifted, self.floor)
        curved: Floats = np.log(above) if self.power == 0 else above**self.power
        with np.errstate(over="ignore"):
            return curved + self.tangent[1] * (shifted - above)

    @property
    def tangent(self) -> tuple[float, float]:
        """The power's value and slope at `floor`."""
        if self.power == 0:
            return float(np.log(self.floor)), 1 / self.floor
        return self.floor**self.power, self.power * self.floor ** (self.power - 1)

    def describe(self, name: str) -> str:
        """The scaling applied to a column, such as `gamma_cdf(price^(1/3))`."""
        text = words.quoted(name)
        if self.shift:
            # Enough digits that the smallest value, once shifted, is still right to three.
            text += f" + {words.number(self.shift, 3 + max(0, round(np.log10(self.shift / self.floor))))}"
        if self.power == 0:
            text = f"log({text})"
        elif self.power != 1:
            base = f"({text})" if self.shift else text
            text = f"{base}^({Fraction(self.power).limit_denominator(1000)})"
        return f"{self.family}_cdf({text})" if self.family else text


IDENTITY = Scaling()


def polyline(xs: Floats, ys: Floats, x: Floats) -> Floats:
    """Linear interpolation through increasing (xs, ys), continued at the mean slope past both ends."""
    return _along_lines(xs, ys, x, knots_below(xs, x))


@kernel
def _along_lines(xs: Floats, ys: Floats, x: Floats, below: Ints) -> Floats:
    y, slopes = np.empty(len(x)), np.empty(len(xs))
    mean_slope = slopes[-1] = (ys[-1] - ys[0]) / (xs[-1] - xs[0])
    for i in range(len(xs) - 1):
        slopes[i] = (ys[i + 1] - ys[i]) / (xs[i + 1] - xs[i])
    for i in range(len(x)):
        k = np.uint64(below[i])
        y[i] = ys[k] + (slopes[k] if x[i] >= xs[0] else mean_slope) * (x[i] - xs[k])
    return y
