"""What MARS's terms are products of, and the choice of them along each input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from briareus import words
from briareus.arrays import Floats, Ints
from briareus.documents import Document
from briareus.kernels import kernel
from briareus.learners.base import Wording
from briareus.learners.inputs import Inputs
from briareus.learners.splines.grids import Grid

Kind = Literal["rise", "fall", "hat", "levels", "missing"]


class Factor(Document):
    """A function of one input, between 0 and 1. The knots are scaled values, and it is level outside them."""

    column: str
    kind: Kind
    """`rise` goes straight from 0 at its first knot to 1 at its second, and `fall` from 1 to 0: a hinge is one of
    them that reaches the end of the values seen. `hat` rises to its second knot and falls to its third.
    `levels` is 1 for those labels, and `missing` for a missing cell."""
    knots: list[float] = []
    levels: list[str] = []

    def of(self, inputs: Inputs) -> Floats:
        place = inputs.places[self.column]
        if self.kind == "missing":
            return np.asarray(inputs.missing[place], float)
        if self.kind == "levels":
            codes = [inputs.columns[place].levels.index(level) for level in self.levels]
            return np.isin(inputs.raw[place], codes).astype(float)
        peak = self.knots[self.kind != "fall"]
        return _tent(inputs.scaled[place], self.knots[0], peak, self.knots[-1])

    def describe(self, wording: Wording, as_hinge: bool) -> tuple[str, float]:
        """A formula, and how many times this factor it is."""
        if not self.knots:
            levels = words.listing([words.quoted(level) for level in self.levels], "or", len(self.levels))
            return f"[{words.quoted(self.column)} is {levels or 'missing'}]", 1
        x, span = wording.inputs[self.column], self.knots[-1] - self.knots[0]
        # Enough digits to place a knot within the span, however far that is from 0.
        knots = [words.number(knot, 4 + int(np.log10(max(1, abs(knot) / span)))) for knot in self.knots]
        if not as_hinge:
            return f"{self.kind}({x}; {', '.join(knots)})", 1
        if self.kind == "fall":
            return f"max(0, {knots[1]} − {x})", span
        shift = f" + {knots[0][1:]}" if self.knots[0] < 0 else f" − {knots[0]}" if self.knots[0] else ""
        return f"max(0, {x}{shift})", span


@dataclass(frozen=True)
class Choices:
    """The factors that one grid offers."""

    values: Floats
    """(choices, nodes). Each factor is straight between nodes, so this says all about it."""
    scales: Ints
    """How fine each is. The forward pass uses up a scale before it allows the next."""
    factors: Callable[[int], list[Factor]]
    paired: bool = False
    """Whether the first choice is a line, and each other a hinge that comes with its mirror image."""


def hinges(grid: Grid) -> Choices:
    knots, unit = np.array(grid.knots), grid.knots[-1] - grid.knots[0]

    def factors(choice: int) -> list[Factor]:
        rise = Factor(column=grid.column, kind="rise", knots=[grid.knots[choice], grid.knots[-1]])
        fall = Factor(column=grid.column, kind="fall", knots=[grid.knots[0], grid.knots[choice]])
        return [rise, fall] if choice else [rise]

    return Choices(np.maximum(knots - knots[:-1, None], 0) / unit, np.zeros(grid.size - 1, np.int64), factors, True)


def hats(grid: Grid) -> Choices:
    """At the first scale a hat spans the whole grid, and each later one halves the rows under it."""
    corners, scales = _hat_corners(grid.size)

    def factors(choice: int) -> list[Factor]:
        start, peak, stop = corners[choice].tolist()
        kind: Kind = "fall" if start == peak else "rise" if peak == stop else "hat"
        return [Factor(column=grid.column, kind=kind, knots=[grid.knots[i] for i in sorted({start, peak, stop})])]

    nodes = np.array(grid.knots)
    return Choices(np.array([_tent(nodes, *own) for own in nodes[corners].tolist()]), scales, factors)


@cache
def _hat_corners(size: int) -> tuple[Ints, Ints]:
    """The nodes at which each hat starts, peaks and stops, and its scale. Those at the ends have only one side."""
    corners, scales = [], []
    for scale in range((size - 2).bit_length() + 1):
        nodes = np.pad(np.unique(np.linspace(0, size - 1, 2**scale + 1).round().astype(int)), 1, mode="edge")
        corners.append(np.roll(sliding_window_view(nodes, 3), 1, axis=0))
        scales += [scale] * len(corners[-1])
    return np.concatenate(corners), np.array(scales)


def label_sets(grid: Grid, inputs: Inputs, y: Floats) -> Choices:
    """Each label alone, and each run of those with the lowest or the highest mean output."""
    if grid.kind == "missing":
        return Choices(np.eye(1, 2, 1), np.zeros(1, np.int64), lambda _: [Factor(column=grid.column, kind="missing")])
    nodes, size = np.add(*grid.locate(inputs)).astype(int), len(grid.levels)
    means = np.bincount(nodes, y)[:size] / np.bincount(nodes)[:size]
    ranks, cuts = means.argsort(kind="stable").argsort(), np.arange(2, size - 1)[:, None]
    members = np.vstack([np.eye(size, dtype=bool), ranks < cuts, ranks >= cuts])

    def factors(choice: int) -> list[Factor]:
        levels = [grid.levels[i] for i in np.flatnonzero(members[choice])]
        return [Factor(column=grid.column, kind="levels", levels=levels)]

    return Choices(np.pad(1.0 * members, ((0, 0), (0, 1))), np.zeros(len(members), np.int64), factors)


@kernel
def _tent(x: Floats, start: float, peak: float, stop: float) -> Floats:
    """1 at `peak`, and 0 beyond `start` and `stop`. On a side that has no width it stays at 1."""
    up, down = 1 / (peak - start) if start < peak else 0.0, 1 / (stop - peak) if peak < stop else 0.0
    values = np.empty(len(x))
    for i in range(len(x)):
        inside = (x[i] > start or up == 0) and (x[i] < stop or down == 0)
        values[i] = max(1 - max((peak - x[i]) * up, (x[i] - peak) * down), 0.0) if inside else 0.0
    return values
