"""Columns that run with time, such as a batch number or the month, about which the past says nothing for later rows."""

import numpy as np

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.table.columns import Column
from briareus.table.rows import Cells

# A date or a year up to this much later than any seen is no error for that alone.
GRACE_YEARS, GRACE_DAYS = 10, 3653
# Whole numbers that stay within these are taken for years.
FIRST_YEAR, LAST_YEAR = 1900, 2100
# A counter is greater in the later row of at least this share of pairs, which leaves room for wrong cells.
RISING = 0.975
PAIRS, MIN_PAIRS = 3000, 30


class Clocks(Document):
    counters: list[str] = []
    """Numbers that only ever rose with time in the fitted table, and years."""
    later: dict[str, tuple[float, float]] = {}
    """For each date or year, the latest seen and the latest that a later load may well hold."""

    @classmethod
    def of(cls, columns: list[Column], cells: Floats, low: Floats, high: Floats) -> "Clocks":
        """`cells` is (columns, rows), in random order. `low` and `high` bound each column's ordinary values."""
        types = np.array([column.type for column in columns])
        dates, like_years = types == "datetime", (low >= FIRST_YEAR) & (high <= LAST_YEAR)
        years = like_years & (types == "integer")
        if not (dates | years).any():
            return cls()
        shifts = range(1, 1 + max(1, PAIRS // cells.shape[1]))
        first = cells[:, :PAIRS]
        signs = np.hstack([np.nan_to_num(np.sign(first - np.roll(first, n, axis=1))).astype("f4") for n in shifts])
        pairs, lead = np.abs(signs[dates | years]) @ np.abs(signs).T, signs[dates | years] @ signs.T
        rising = ((pairs >= MIN_PAIRS) & (lead >= (2 * RISING - 1) * pairs)).any(axis=0)
        counters = years | (rising & np.isin(types, ("continuous", "integer")))
        grace = np.where(dates, GRACE_DAYS, GRACE_YEARS)
        return cls(
            counters=[columns[i].name for i in np.flatnonzero(counters)],
            later={
                columns[i].name: (high[i], high[i] + grace[i]) for i in np.flatnonzero(dates | counters & like_years)
            },
        )

    def without_later_counters(self, cells: Cells) -> Cells:
        """A counter may skip or start again, so in a later row it counts as missing."""
        if not self.counters:
            return cells
        is_later = np.any([(low < cells[name]) & (cells[name] <= high) for name, (low, high) in self.later.items()], 0)
        return cells | {name: np.where(is_later, np.nan, cells[name]) for name in self.counters}
