"""The bounded, seeded sample that every stage fits on."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from briareus.arrays import Floats
from briareus.kernels import kernel
from briareus.table.columns import Column
from briareus.table.rows import Cells

# Enough rows of a rare label for it to get a leaf of its own.
ROWS_PER_LEVEL = 30


def draw_sample(columns: Sequence[Column], cells: Cells, size: int, seed: int) -> Cells:
    """About `size` rows in random order, the same whatever the order of the table's rows and columns."""
    n_rows = len(next(iter(cells.values())))
    fingerprints = np.zeros(n_rows, np.uint64)
    for name, values in cells.items():
        _add_hashes(fingerprints, values, zlib.crc32(name.encode()) + (seed << 32))
    # Equal rows are neighbours in this order, so even strides take them in proportion.
    order = np.argsort(fingerprints)
    taken = np.zeros(n_rows, bool)
    taken[np.linspace(0, n_rows - 1, min(size, n_rows)).round().astype(int)] = True
    if n_rows > size:
        for column in sorted(columns, key=lambda column: column.name):
            _take_what_is_rare(taken, cells[column.name], order, column)
    rows = np.random.default_rng(seed).permutation(order[taken])
    return {name: values[rows] for name, values in cells.items()}


def _take_what_is_rare(taken: NDArray[np.bool_], values: Floats, order: NDArray[np.intp], column: Column) -> None:
    """Top up the rows of each rare label, or of a column that is nearly always empty."""
    if not column.nominal and not np.isnan(values).any():
        return
    groups = values[order] if column.nominal else values[order] * 0
    counts = np.bincount(groups[taken & ~np.isnan(groups)].astype(int), minlength=max(1, len(column.levels)))
    rare = np.flatnonzero(np.isin(groups, np.flatnonzero(counts < ROWS_PER_LEVEL)))
    rare = rare[np.argsort(groups[rare], kind="stable")]
    place_in_group = np.arange(len(rare)) - np.searchsorted(groups[rare], groups[rare])
    taken[rare[place_in_group < ROWS_PER_LEVEL]] = True


@kernel
def _add_hashes(fingerprints: NDArray[np.uint64], values: Floats, salt: int) -> None:
    """Add a splitmix64 hash of each value; a sum does not depend on the order of the columns."""
    bits = values.view(np.uint64)
    for i in range(len(values)):
        x = np.uint64(1) if np.isnan(values[i]) else bits[i]
        x += np.uint64(salt) * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        fingerprints[i] += x ^ (x >> np.uint64(31))
