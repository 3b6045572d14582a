"""Sums of curves and surfaces, each given by its values at the nodes of one or two grids."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, pairwise

import numpy as np

from briareus import words
from briareus.arrays import Floats, Ints
from briareus.documents import Document
from briareus.kernels import kernel
from briareus.learners.base import Learner, Wording
from briareus.learners.inputs import Inputs
from briareus.learners.splines.grids import Grid

# Rows are summed in runs that fit the processor's cache.
RUN_ROWS = 8192
# A description quotes a curve at this many knots.
QUOTED_KNOTS = 5


class Component(Document):
    """A curve over one grid, or a surface over two."""

    grids: list[Grid]
    values: list[float]
    """What it adds at each node; the last grid's nodes vary fastest. The mean over the rows is 0."""
    spread: float
    """Its standard deviation over the rows."""

    def predict(self, inputs: Inputs) -> Floats:
        values, total = np.array(self.values), np.zeros(len(inputs))
        for nodes, heights in hats_at(self.grids, inputs):
            total += heights * values[nodes]
        return total

    def name(self, wording: Wording) -> str:
        return f"f({', '.join(grid.describe(wording) for grid in self.grids)})"

    def describe(self, wording: Wording) -> str:
        grid, values = self.grids[0], [words.number(value, 3) for value in self.values]
        if len(self.grids) > 1:
            low, high = (words.number(end(self.values), 3) for end in (min, max))
            shape = f"a surface from {low} to {high} on {' × '.join(str(own.size) for own in self.grids)} nodes"
        elif grid.kind == "missing":
            shape = f"{values[1]} if so, else {values[0]}"
        elif grid.kind == "level":
            shape = words.listing(
                [f"{value} for {words.quoted(level)}" for value, level in zip(values, grid.levels, strict=False)],
                most=12,
            )
        else:
            quoted, column = (
                np.unique(np.linspace(0, grid.size - 1, QUOTED_KNOTS).round()),
                wording.columns[grid.column],
            )
            shape = ", ".join(f"{values[i]} at {column.text(grid.positions[i], 4)}" for i in map(int, quoted))
        return f"{self.name(wording)}, spread {words.number(self.spread, 3)}: {shape}"


class ComponentSum(Learner):
    intercept: float
    components: list[Component]
    rows: int
    """How many rows it was fitted to."""
    degrees_of_freedom: float

    def predict(self, inputs: Inputs) -> Floats:
        return self.total(inputs)

    def total(self, inputs: Inputs) -> Floats:
        total = np.full(len(inputs), self.intercept)
        for component in self.components:
            total += component.predict(inputs)
        return total

    def lines(self, left: str, wording: Wording) -> list[str]:
        ordered = sorted(self.components, key=lambda component: -component.spread)
        formula = words.formula(self.intercept, [(1, component.name(wording)) for component in ordered], wording.spread)
        size = f"{words.count(self.rows, 'row')}, {words.number(self.degrees_of_freedom, 3)} degrees of freedom"
        return [f"{left} = {formula}  [{size}]", *(f"  {component.describe(wording)}" for component in ordered)]

    @property
    def parameter_count(self) -> int:
        return 1 + sum(len(component.values) for component in self.components)


def hats_at(grids: Sequence[Grid], inputs: Inputs) -> list[tuple[Ints, Floats]]:
    """For each corner of a row's cell, the corner's node and the height of its hat at the row."""
    below, share = grids[-1].locate(inputs)
    own = [(below, 1 - share), (below + 1, share)]
    if len(grids) == 1:
        return own
    earlier = hats_at(grids[:-1], inputs)
    return [(nodes * grids[-1].size + node, heights * height) for nodes, heights in earlier for node, height in own]


def spans_of(supports: Sequence[Sequence[Grid]]) -> list[slice]:
    """Where each component's nodes lie in the normal equations."""
    sizes = (math.prod(grid.size for grid in grids) for grids in supports)
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=1))]


def normal_equations(supports: Sequence[Sequence[Grid]], inputs: Inputs, y: Floats, weights: Floats) -> Floats:
    """The weighted scalar products of the constant, every component's hats and `y`, in that order, in one pass."""
    spans = spans_of(supports)
    last = spans[-1].stop if spans else 1
    upper = np.zeros((last + 1, last + 1))
    for run, part in inputs.runs(RUN_ROWS):
        entries = [(np.zeros(len(part), np.int64), np.ones(len(part)))]
        for grids, span in zip(supports, spans, strict=True):
            entries += [(span.start + nodes, heights) for nodes, heights in hats_at(grids, part)]
        entries.append((np.full(len(part), last), y[run]))
        all_nodes, all_heights = map(np.array, zip(*entries, strict=True))
        _add_products(upper, all_nodes, all_heights, weights[run])
    return upper + np.triu(upper, 1).T


def component_of(grids: list[Grid], values: Floats, products: Floats, unit: float) -> Component:
    """From centred `values`, in multiples of `unit`, and the scalar products of their hats."""
    spread = math.sqrt(max(values @ products @ values, 0) / products.sum())
    return Component(grids=grids, values=(unit * values).tolist(), spread=unit * spread)


def pair_gains(grids: Sequence[Grid], inputs: Inputs, y: Floats) -> Iterator[tuple[list[Grid], float, int]]:
    """For each pair of columns, the squared error left by the means of `y` in its cells, and how many hold rows."""
    nearest = [np.rint(np.add(*grid.locate(inputs))).astype(int) for grid in grids]
    for (a, first), (b, second) in combinations(zip(grids, nearest, strict=True), 2):
        if a.column != b.column:
            cells = first * b.size + second
            counts, totals = np.bincount(cells), np.bincount(cells, y)
            yield [a, b], float(y @ y - (totals**2 / np.maximum(counts, 1)).sum()), int(np.count_nonzero(counts))


@kernel
def _add_products(upper: Floats, nodes: Ints, heights: Floats, weights: Floats) -> None:
    """Each row has one entry in each line of `nodes` and `heights`, in increasing order of node."""
    for a in range(len(nodes)):
        weighted = heights[a] * weights
        for b in range(a, len(nodes)):
            for i in range(len(weights)):
                upper[np.uint64(nodes[a, i]), np.uint64(nodes[b, i])] += weighted[i] * heights[b, i]
