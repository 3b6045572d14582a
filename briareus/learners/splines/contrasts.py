"""An additive component's hats, recombined so that its mean is 0 and its roughness is a sum of squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.learners.splines.grids import Grid

# The first guess at a penalty leaves about this many of its directions free.
FIRST_FREEDOM = 3


@dataclass(frozen=True)
class Contrasts:
    values: Floats
    """(nodes, contrasts)."""
    groups: Ints
    """Contrasts of one group share a penalty. A straight line has its own, so that it can outlive the bends."""

    @classmethod
    def of(cls, grids: Sequence[Grid], mass: Floats) -> Self:
        """`mass` is the weight of the rows at each node."""
        if len(grids) == 1:
            values = _contrasts(grids[0], mass)
            groups = np.minimum(np.arange(values.shape[1]), int(grids[0].kind == "value"))
        else:
            table = mass.reshape(grids[0].size, -1)
            first, second = _contrasts(grids[0], table.sum(axis=1)), _contrasts(grids[1], table.sum(axis=0))
            values = np.asarray(np.kron(first, second))
            groups = np.zeros(values.shape[1], np.int64)
        return cls(values - mass @ values / mass.sum(), groups)

    def guess(self, strengths: Floats) -> list[float]:
        """A moderate penalty for each group, given each contrast's sum of squares."""
        ordered = (np.sort(strengths[self.groups == group])[::-1] for group in range(self.groups[-1] + 1))
        return [
            max(own[FIRST_FREEDOM] if len(own) > FIRST_FREEDOM else own[-1] / 20, 1e-6 * own[0], 1e-6)
            for own in ordered
        ]


def _contrasts(grid: Grid, mass: Floats) -> Floats:
    shares = mass / mass.sum()
    if grid.kind != "value":
        return np.asarray(np.eye(grid.size) - shares)
    x = (np.array(grid.knots) - grid.knots[0]) / (grid.knots[-1] - grid.knots[0])
    line = x - shares @ x
    line /= np.sqrt(shares @ line**2) or 1
    # A bend is a change of slope at one knot. Were each weighted by the root of its width, their sum of squares
    # would be the integral of f″²; a smaller power lets a curve turn faster where the rows are dense.
    bends = np.maximum(x[:, None] - x[1:-1], 0) * np.maximum(x[2:] - x[:-2], 1e-12) ** 0.25
    bends -= shares @ bends
    bends -= np.outer(line, (shares * line) @ bends)
    # A rotation keeps the penalty, and puts the smoothest directions first.
    _, sizes, rotation = np.linalg.svd(np.sqrt(shares)[:, None] * bends, full_matrices=False)
    return np.column_stack([line, bends @ rotation.T / max(sizes.max(initial=0), 1e-12)])
