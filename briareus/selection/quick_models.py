"""Quick models that tell how well a set of inputs would predict every other column at once.

Each is additive and piecewise linear, from ranks to ranks, so its error is close to a squared quantile error.
Errors are estimated for held-out rows by generalised cross-validation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import betaincinv

from briareus.arrays import Bools, Floats
from briareus.table.columns import Column
from briareus.table.rows import Cells

ROWS_PER_PIECE, MAX_PIECES = 100, 10
# Trying every column as an input costs the square of the pieces in all, so wide tables get fewer in each.
ALL_PIECES, MIN_WIDE_PIECES = 2000, 4
# The variance of a rank: a column's error is 1 if it has no ties and nothing predicts it.
RANK_VARIANCE = 1 / 12
# An input helps an output if it removes this share of the error that the other inputs leave,
MIN_HELP = 0.02
# and if, in a table of unrelated columns, the chance that any would seem to help as much is below this.
FALSE_ALARMS = 0.01
# Quick models are not exact even where a rule is, so errors below this are not worth an input.
NEGLIGIBLE_ERROR = 0.1
# Keeps a copied input from making the normal equations singular.
RIDGE = 1e-6


class Fit(NamedTuple):
    """Of one set of inputs; or of many, with a first axis for the sets."""

    residual: Floats
    """Each column's unexplained variance on the fitted rows."""
    parameters: Floats


class QuickModels:
    def __init__(self, columns: Sequence[Column], cells: Cells) -> None:
        self._n_rows = len(cells[columns[0].name])
        most = np.clip(ALL_PIECES // len(columns), MIN_WIDE_PIECES, MAX_PIECES)
        pieces = int(np.clip(self._n_rows // ROWS_PER_PIECE, 2, most))
        ranks = [_ranks(cells[column.name]) for column in columns]
        # (columns, pieces, rows), orthonormal within each column.
        self._bases = np.empty((len(columns), pieces, self._n_rows))
        for basis, column, rank in zip(self._bases, columns, ranks, strict=True):
            basis[:] = _label_basis(cells[column.name], pieces) if column.nominal else _hat_basis(rank, pieces)
        _orthonormalise(self._bases)
        self._sizes = np.rint(np.vecdot(self._bases, self._bases).sum(axis=1))
        # A nominal target stands here by its commonest label.
        targets = np.array([
            basis[0] if column.nominal else (rank - 0.5) / np.sqrt(RANK_VARIANCE * self._n_rows)
            for column, rank, basis in zip(columns, ranks, self._bases, strict=True)
        ])  # fmt: skip
        self._variance = (targets**2).sum(axis=1)
        self._with_targets = self._against(targets)
        self._with_bases: dict[int, Floats] = {}
        self._fits: dict[frozenset[int], Fit] = {}

    def fit(self, inputs: Sequence[int]) -> Fit:
        key = frozenset(inputs)
        if key not in self._fits:
            residual = self._variance - (self._whitened(sorted(key))[1] ** 2).sum(axis=0)
            self._fits[key] = Fit(residual, 1 + self._sizes[sorted(key)].sum())
        return self._fits[key]

    def fits_with_each(self, inputs: Sequence[int]) -> Fit:
        """`fit` with each column in turn added to `inputs`."""
        n_columns, pieces, _ = self._bases.shape
        whiten, explained = self._whitened(list(inputs))
        with_inputs = np.concatenate([np.empty((n_columns, pieces, 0)), *map(self._with_basis, inputs)], axis=2)
        overlap = (with_inputs.reshape(n_columns * pieces, -1) @ whiten.T).reshape(with_inputs.shape)
        # What is left of each column's basis, and of its products with the targets, beside the inputs.
        remainder = (1 + RIDGE) * np.eye(pieces) - overlap @ overlap.transpose(0, 2, 1)
        products = (overlap.reshape(n_columns * pieces, -1) @ explained).reshape(self._with_targets.shape)
        products -= self._with_targets
        products = np.linalg.inv(np.linalg.cholesky(remainder)) @ products
        before = self.fit(inputs)
        gains = np.einsum("ijk,ijk->ik", products, products)
        return Fit(before.residual - gains, before.parameters + self._sizes[:, None])

    def errors(self, fit: Fit) -> Floats:
        """To be expected on new rows."""
        error = np.maximum(fit.residual, 0) / np.maximum(1 - fit.parameters / self._n_rows, 0.05) ** 2
        # A real model would fall back on a constant.
        return np.asarray(np.minimum(error, self._variance))

    def helps(self, before: Fit, after: Fit) -> Bools:
        """For each column, whether the input that `after` adds predicts it usefully, and beyond chance."""
        added, spare = after.parameters - before.parameters, self._n_rows - after.parameters
        # The F-test, as the share of the residual that chance may leave; NaN if there are too few rows.
        by_chance = betaincinv(spare / 2, added / 2, FALSE_ALARMS / len(self._sizes) ** 2)
        error = self.errors(before)
        useful = error - self.errors(after) > MIN_HELP * np.maximum(error, NEGLIGIBLE_ERROR)
        return np.asarray(useful & (after.residual < by_chance * before.residual))

    def _whitened(self, inputs: list[int]) -> tuple[Floats, Floats]:
        """The matrix that makes the inputs' joint basis orthonormal, and the targets in that basis."""
        size = len(inputs) * self._bases.shape[1]
        gram = np.array([self._with_basis(i)[inputs].reshape(size, -1).T for i in inputs]).reshape(size, size)
        whiten = solve_triangular(np.linalg.cholesky(gram + RIDGE * np.eye(size)), np.eye(size), lower=True)
        return whiten, whiten @ self._with_targets[inputs].reshape(size, len(self._sizes))

    def _with_basis(self, column: int) -> Floats:
        if column not in self._with_bases:
            self._with_bases[column] = self._against(self._bases[column])
        return self._with_bases[column]

    def _against(self, vectors: Floats) -> Floats:
        return (self._bases.reshape(-1, self._n_rows) @ vectors.T).reshape(*self._bases.shape[:2], -1)


def _ranks(cells: Floats) -> Floats:
    """Middle ranks in (0, 1), with missing cells at 1/2."""
    seen = ~np.isnan(cells)
    _, place, counts = np.unique(cells[seen], return_inverse=True, return_counts=True)
    ranks = np.full(len(cells), 0.5)
    ranks[seen] = (np.cumsum(counts) - counts / 2)[place] / max(len(place), 1)
    return ranks


def _hat_basis(ranks: Floats, pieces: int) -> Floats:
    return np.asarray(np.maximum(0, 1 - np.abs(ranks * pieces - np.arange(pieces)[:, None])))


def _label_basis(codes: Floats, pieces: int) -> Floats:
    """Indicators of the commonest labels."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=pieces)
    indicators: Floats = (codes == np.argsort(-counts, kind="stable")[:pieces, None]).astype(float)
    return indicators


def _orthonormalise(bases: Floats) -> None:
    """Gram-Schmidt within each column, after centring; a redundant vector becomes zero."""
    bases -= bases.mean(axis=2, keepdims=True)
    for i in range(bases.shape[1]):
        vector, earlier = bases[:, i : i + 1], bases[:, :i]
        vector -= vector @ earlier.transpose(0, 2, 1) @ earlier
        length = np.sqrt(vector @ vector.transpose(0, 2, 1))
        vector *= (length > 1e-6) / np.maximum(length, 1e-6)
