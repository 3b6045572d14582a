"""The forward pass of MARS and B-MARS: add the product of a term and a factor that most reduces the squared error.

A candidate's gain needs its scalar products with the residuals, with itself and with each term so far. Factors
are straight between the nodes of a grid, so one pass that sums under the grid's hats serves all of an input's.
Those products are kept from step to step, and only a new term's are added: the whole pass is O(rows × inputs ×
terms²), where the paper's is O(terms⁴).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.kernels import summing_kernel
from briareus.learners.inputs import Inputs
from briareus.learners.splines.factors import Choices, Factor
from briareus.learners.splines.grids import Grid

# A candidate with less than this share of its length outside the span of the terms is in it, up to rounding.
INDEPENDENT = 1e-9
# Gains are measured in variances of the noise. A term is charged this much, so a line wins over needless hinges.
TERM_COST = 4.0
# A scale is used up when its best gain is below this, or below a share of the error that is left.
MIN_GAIN, MIN_SHARE, MIN_COARSE_SHARE = 6.0, 0.004, 0.01


@dataclass
class _Candidates:
    """Arrays of (parents, grids, choices), about each candidate's part outside the span of the terms."""

    length: Floats
    """Its squared length."""
    with_line: Floats
    """Its product with the grid's first choice."""
    with_residual: Floats
    floor: Floats
    """The least `length` that is more than rounding; infinite if the candidate is not allowed."""


class ForwardPass:
    def __init__(
        self, inputs: Inputs, y: Floats, grids: Sequence[Grid], choices: Sequence[Choices], degree: int, most: int
    ) -> None:
        self._inputs, self._grids, self._choices, self._degree, self._most = inputs, grids, choices, degree, most
        nodes, shares = zip(*(grid.locate(inputs) for grid in grids), strict=True)
        self._nodes, self._shares = np.column_stack(nodes), np.column_stack(shares)
        shape = len(grids), max(len(own.values) for own in choices)
        self._values, self._scales = np.zeros((*shape, max(grid.size for grid in grids))), np.zeros(shape, int)
        for values, scales, own in zip(self._values, self._scales, choices, strict=True):
            values[: len(own.values), : own.values.shape[1]], scales[: len(own.scales)] = own.values, own.scales
        self._paired = np.array([[own.paired] for own in choices]) & (np.arange(shape[1]) > 0)
        self._covers = 1.0 * (self._values != 0)
        self._squares, self._with_first = _pairs(self._values, self._values), _pairs(self._values, self._values[:, :1])
        # Friedman's end span: fewer rows than this under a term could be a run of noise. A larger table has
        # longer tails, so the span grows slowly with it.
        span = (3 + math.log2(20 * len(grids))) * max(1, len(y) / 400) ** (1 / 3)
        self._min_rows = min(span, len(y) / 6)

        self.terms: list[list[Factor]] = []
        # The residuals, then an orthonormal basis of the constant and the terms.
        self._vectors = np.empty((most + 3, len(y)))
        self._vectors[0], self._vectors[1] = y - y.mean(), len(y) ** -0.5
        self._parents: list[list[Factor]] = []
        self._parent_values = np.empty((most + 2, len(y)))
        self._all = _Candidates(*np.zeros((4, most + 2, *shape)))
        self._add_parent([], np.ones(len(y)))

    def run(self, patience: float) -> list[list[Factor]]:
        """`patience` above 1 accepts gains so many times smaller, for terms that more rows will judge."""
        residual, scale = self._vectors[0], 0
        exact = 1e-13 * (residual @ residual)
        while len(self.terms) < self._most and (error := residual @ residual) > exact:
            noise = error / len(residual)
            gains = self._gains(noise) * (self._scales <= scale)
            parent, grid, choice = map(int, np.unravel_index(gains.argmax(), gains.shape))
            finest = scale == self._scales.max()
            needed = max(MIN_GAIN * noise, (MIN_SHARE if finest else MIN_COARSE_SHARE) * error)
            if gains[parent, grid, choice] * patience > needed:
                self._all.floor[parent, grid, choice] = np.inf
                self._add(parent, self._choices[grid].factors(choice))
            elif finest:
                break
            else:
                scale += 1
        return self.terms

    def _gains(self, noise: float) -> Floats:
        count = len(self._parents)
        length, with_line = self._all.length[:count], self._all.with_line[:count]
        with_residual, floor = self._all.with_residual[:count], self._all.floor[:count]
        if not self._paired.any():
            return np.asarray((length > floor) * with_residual**2 / np.maximum(length, floor))
        # A hinge and its mirror image span the line and that hinge, so take the line out first.
        line_length, line_residual = length[..., :1], with_residual[..., :1]
        new_line = self._paired & (line_length > floor[..., :1])
        inverse = new_line / np.maximum(line_length, 1e-300)
        length = length - with_line**2 * inverse
        with_residual = with_residual - with_line * line_residual * inverse
        gains = with_residual**2 / np.maximum(length, floor) + line_residual**2 * inverse
        return np.where(length > floor, gains - TERM_COST * noise * new_line, 0)

    def _add(self, parent: int, factors: list[Factor]) -> None:
        residual, first = self._vectors[0], len(self.terms) + 2
        added, removed = [], []
        for factor in factors[: self._most - len(self.terms)]:
            values, known = (
                self._parent_values[parent] * factor.of(self._inputs),
                self._vectors[1 : len(self.terms) + 2],
            )
            outside = values - (known @ values) @ known
            share = (outside @ outside) / (values @ values + 1e-300)
            if share > INDEPENDENT:
                if share < 1e-3:  # what is left is then mixed with rounding
                    outside -= (known @ outside) @ known
                vector = self._vectors[len(self.terms) + 2] = outside / math.sqrt(outside @ outside)
                removed.append(vector @ residual)
                residual -= removed[-1] * vector
                self.terms.append([*self._parents[parent], factor])
                added.append((self.terms[-1], values))
        if not added or len(self.terms) == self._most:
            return
        count = len(self._parents)
        products = self._products(self._parent_values[:count], self._vectors[first : first + len(added)])
        for along, amount in zip(products, removed, strict=True):
            self._all.length[:count] -= along**2
            self._all.with_line[:count] -= along * along[..., :1]
            self._all.with_residual[:count] -= amount * along
        for term, values in added:
            if len(term) < self._degree:
                self._add_parent(term, values)

    def _add_parent(self, term: list[Factor], values: Floats) -> None:
        place = len(self._parents)
        self._parents.append(term)
        self._parent_values[place] = values
        rows, own, shared = _hat_moments(self._nodes, self._shares, values, self._values.shape[2])
        moments = np.concatenate([own, shared[:, :-1]], axis=1)
        products = self._products(values[None], self._vectors[: len(self.terms) + 2])[:, 0]
        length, along = np.matvec(self._squares, moments), products[1:]
        self._all.with_residual[place] = products[0]
        self._all.length[place] = length - np.einsum("vgc,vgc->gc", along, along)
        self._all.with_line[place] = np.matvec(self._with_first, moments) - np.einsum(
            "vgc,vg->gc", along, along[..., 0]
        )
        self._all.floor[place] = np.where(self._allowed(term, rows), INDEPENDENT * length + 1e-300, np.inf)

    def _allowed(self, term: list[Factor], rows: Floats) -> Bools:
        """An input appears once in a term, and a term needs rows; more of them if it is a product."""
        under = np.matvec(self._covers, rows)
        under = np.where(self._paired, np.minimum(under, rows[0].sum() - under), under)
        used = {factor.column for factor in term}
        unused = np.array([[grid.column not in used] for grid in self._grids])
        return np.asarray(unused & (under >= self._min_rows * (1 + len(term))))

    def _products(self, parents: Floats, vectors: Floats) -> Floats:
        """(vectors, parents, grids, choices): each vector's scalar product with each of these parents' candidates."""
        sums = _hat_sums(self._nodes, self._shares, parents, vectors, self._values.shape[2])
        return (self._values @ sums).transpose(2, 0, 1).reshape(len(vectors), len(parents), *self._scales.shape)


def _pairs(a: Floats, b: Floats) -> Floats:
    """In the product of two factors, the weight of each hat × itself, and then of each × the next."""
    return np.concatenate([a * b, a[..., :-1] * b[..., 1:] + a[..., 1:] * b[..., :-1]], axis=-1)


@summing_kernel
def _hat_sums(nodes: Ints, shares: Floats, parents: Floats, vectors: Floats, size: int) -> Floats:
    """(grids, nodes, vectors × parents): the sum over the rows of hat × vector × parent."""
    count = len(vectors) * len(parents)
    # Padded to whole vector registers. Unsigned places spare the inner loop a test for negative ones.
    width = -(-count // 4) * 4
    sums, weights = np.zeros((nodes.shape[1], size, width)), np.zeros(width)
    for i in range(len(nodes)):
        if len(parents) == 1 and parents[0, i] == 0:
            continue
        for v in range(len(vectors)):
            for p in range(len(parents)):
                weights[np.uint64(v * len(parents) + p)] = vectors[v, i] * parents[p, i]
        for grid in range(nodes.shape[1]):
            below, share = np.uint64(nodes[i, grid]), shares[i, grid]
            for k in range(width):
                above = share * weights[k]
                sums[grid, below, k] += weights[k] - above
                sums[grid, below + np.uint64(1), k] += above
    return sums[:, :, :count]


@summing_kernel
def _hat_moments(nodes: Ints, shares: Floats, parent: Floats, size: int) -> Floats:
    """For each grid and node: the parent's rows under the hat, and Σ parent² × the hat × itself, and × the next."""
    moments = np.zeros((3, nodes.shape[1], size))
    for i in range(len(nodes)):
        if parent[i] != 0:
            for grid in range(nodes.shape[1]):
                node, share = nodes[i, grid], shares[i, grid]
                below, above = parent[i] * (1 - share), parent[i] * share
                moments[0, grid, node] += 1 - share
                moments[0, grid, node + 1] += share
                moments[1, grid, node] += below * below
                moments[1, grid, node + 1] += above * above
                moments[2, grid, node] += below * above
    return moments
