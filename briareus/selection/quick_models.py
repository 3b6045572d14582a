"""Quick models that tell how well a set of inputs would predict every other column at once.

Each is additive and piecewise linear, from ranks to ranks, so its error is close to a squared quantile error.
Errors are estimated for held-out rows by generalised cross-validation.
"""

from collections.abc import Sequence

import numpy as np

from briareus.arrays import Floats
from briareus.table.columns import Column
from briareus.table.rows import Cells

ROWS_PER_PIECE, MAX_PIECES = 100, 10
# The variance of a rank: a column's error is 1 if it has no ties and nothing predicts it.
RANK_VARIANCE = 1 / 12


class QuickModels:
    def __init__(self, columns: Sequence[Column], cells: Cells) -> None:
        self._n_rows = len(cells[columns[0].name])
        pieces = int(np.clip(self._n_rows // ROWS_PER_PIECE, 2, MAX_PIECES))
        ranks = [_ranks(cells[column.name]) for column in columns]
        # (columns, pieces, rows), orthonormal within each column.
        self._bases = _orthonormal(
            np.array([
                _label_basis(cells[column.name], pieces) if column.nominal else _hat_basis(rank, pieces)
                for column, rank in zip(columns, ranks, strict=True)
            ])
        )  # fmt: skip
        self._sizes = np.rint((self._bases**2).sum(axis=(1, 2)))
        # A nominal target stands here by its commonest label.
        targets = np.array([
            basis[0] if column.nominal else (rank - 0.5) / np.sqrt(RANK_VARIANCE * self._n_rows)
            for column, rank, basis in zip(columns, ranks, self._bases, strict=True)
        ])  # fmt: skip
        self._variance = (targets**2).sum(axis=1)
        self._with_targets = self._against(targets)
        self._with_bases: dict[int, Floats] = {}

    def errors(self, inputs: Sequence[int]) -> tuple[Floats, Floats]:
        """Every column's error given `inputs`; and (columns, columns), the same with each column added."""
        n_columns, pieces, _ = self._bases.shape
        with_inputs = np.concatenate([np.empty((n_columns, pieces, 0)), *map(self._with_basis, inputs)], axis=2)
        flat = with_inputs[list(inputs)].reshape(len(inputs) * pieces, len(inputs) * pieces)
        # Whitened, the inputs' basis is orthonormal, and projecting it out is a subtraction.
        whiten = np.linalg.inv(np.linalg.cholesky(flat + 1e-6 * np.eye(len(flat))))
        explained = whiten @ self._with_targets[list(inputs)].reshape(len(flat), n_columns)
        overlap = with_inputs @ whiten.T
        residual = self._variance - (explained**2).sum(axis=0)

        products = self._with_targets - overlap @ explained
        remainder = (1 + 1e-6) * np.eye(pieces) - overlap @ overlap.transpose(0, 2, 1)
        gains = (products * (np.linalg.inv(remainder) @ products)).sum(axis=1)
        size = 1 + self._sizes[list(inputs)].sum()
        return self._held_out(residual, size), self._held_out(residual - gains, size + self._sizes[:, None])

    def _held_out(self, residual: Floats, parameters: Floats) -> Floats:
        error = np.maximum(residual, 0) / np.maximum(1 - parameters / self._n_rows, 0.05) ** 2
        # A real model would fall back on a constant.
        return np.asarray(np.minimum(error, self._variance))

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


def _orthonormal(bases: Floats) -> Floats:
    """Gram-Schmidt within each column, after centring; a redundant vector becomes zero."""
    bases -= bases.mean(axis=2, keepdims=True)
    for i in range(bases.shape[1]):
        vector, earlier = bases[:, i : i + 1], bases[:, :i]
        vector -= vector @ earlier.transpose(0, 2, 1) @ earlier
        length = np.sqrt(vector @ vector.transpose(0, 2, 1))
        vector *= (length > 1e-6) / np.maximum(length, 1e-6)
    return bases
