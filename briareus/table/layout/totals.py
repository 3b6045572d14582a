"""Rows that sum up a table or remark on it: at its top, at its foot, and between its groups."""

import math
import re

import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.table.cells.values import kind_of
from briareus.table.grid import spelled

_MOST_AT_TOP, _MOST_AT_FOOT = 3, 12
# So many rows further in show what the data look like.
_DATA_ROWS = 12
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand|sub|overall)[ -]?)?"
    r"(?:totals?|totale|totaal|totalt|totaux|sum|summe|summa|somme|suma|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|average|mean|итого|合计|合計)(?:\W+(?:general|général|geral))?(?: \(.*\))?\W*"
)
# As a spreadsheet writes them: `Subtotal`, or `north Total`.
_SUBTOTAL = r"(?i)(?:^|\s)(?:sub-?)?total:?\s*$|^\s*sub-?total\b"


def find_totals(cells: list[pl.Series], kept: Ints) -> tuple[int, int]:
    """How many of the `kept` rows at the top are totals, and how many at the foot are totals or notes."""
    if len(kept) < 3:
        return 0, 0
    first, last = _End(cells, kept, _MOST_AT_TOP), _End(cells, kept[::-1], _MOST_AT_FOOT)
    # Labelled rows go first, so that totals at one end are not added into those at the other.
    top = foot = 0
    while top < first.most and first.is_labelled(top):
        top += 1
    while foot < min(last.most, len(kept) - top) and (
        last.is_note(foot) or last.is_labelled(foot) or last.sums_up(foot, kept[top : -1 - foot])
    ):
        foot += 1
    while top < min(first.most, len(kept) - foot) and first.sums_up(top, kept[top + 1 : len(kept) - foot]):
        top += 1
    return top, foot


def find_subtotals(cells: list[pl.Series], kept: Ints) -> Ints:
    """Rows labelled as totals, if they are just those that some other column of text leaves blank."""
    texts = [column for column in cells if column.dtype == pl.String]
    gaps: list[Ints] = [kept[column.is_null().to_numpy()[kept]] for column in texts if column.has_nulls()]
    gaps = sorted((rows for rows in gaps if 0 < len(rows) < len(kept) / 2), key=len)
    # One row rules out nearly every pair of columns, of which a wide table has very many.
    firsts = pl.Series([rows[0] for rows in gaps], dtype=pl.UInt32)
    for column in texts if gaps else ():
        for blank, first in zip(gaps, column.gather(firsts).to_list(), strict=True):
            if first and "total" in first.lower() and column[blank].str.contains(_SUBTOTAL).sum() == len(blank):
                return blank
    return kept[:0]


class _End:
    """The rows at one end of a table, from the outermost in."""

    def __init__(self, cells: list[pl.Series], kept: Ints, most: int) -> None:
        self._cells, self._kept = cells, kept
        places = kept[: most + _DATA_ROWS]
        start, offsets = int(places.min()), places - places.min()
        frame = pl.DataFrame({str(place): column for place, column in enumerate(cells)})
        rows = frame.slice(start, int(offsets.max()) + 1)[offsets].rows()
        self._rows = [[(spelled(cell) or "").strip() for cell in row] for row in rows]
        self.most = max(0, min(most, len(places) - 2))
        self._data = self._rows[self.most :]
        self._has_gap = bool(np.ptp(places[:most]) >= len(places[:most]))

    def is_note(self, depth: int) -> bool:
        """A lone sentence in the first column. A lone key, with no gap above, is a row whose values are missing."""
        filled = [(place, cell) for place, cell in enumerate(self._rows[depth]) if cell]
        if len(filled) != 1 or all(sum(map(bool, other)) < 2 for other in self._data):
            return False
        place, cell = filled[0]
        if re.fullmatch(r"\(\d+ rows.*\)", cell):
            return True  # a database client's count
        if kind_of(cell) != "word" or any(any(other[:place]) for other in self._data):
            return False
        return self._has_gap or len(cell.split()) > max(len(other[place].split()) for other in self._data)

    def is_labelled(self, depth: int) -> bool:
        """Its only word is one like `Total`, and that is not one of its column's labels."""
        row = self._rows[depth]
        labels = {place: cell for place, cell in enumerate(row) if _TOTAL.fullmatch(cell)}
        if not labels or any(kind_of(cell) == "word" for place, cell in enumerate(row) if place not in labels):
            return False
        # It may come again at the other end.
        within = self._kept[: max(self.most, len(self._kept) - _MOST_AT_FOOT)]
        return all((self._cells[place].gather(within) == cell).sum() <= 1 for place, cell in labels.items())

    def sums_up(self, depth: int, others: Ints) -> bool:
        """Two of its numbers are the sums of their columns; or one is, and the row has little else."""
        row, sums = self._rows[depth], 0
        for place, value in enumerate(map(_value, row)):
            if not abs(value) > 0:
                continue
            # Adding up a column is not free, so only a value that dwarfs its neighbours is tested.
            sizes = [abs(size) for other in self._data if math.isfinite(size := _value(other[place]))]
            if len(sizes) > 2 and abs(value) > 3 * max(sizes) > 0:
                column = self._cells[place].gather(others)
                numbers = column.str.replace(",", ".") if column.dtype == pl.String else column
                sums += math.isclose(value, numbers.cast(pl.Float64, strict=False).fill_nan(None).sum(), rel_tol=1e-5)
        return sums >= 2 or (sums == 1 and sum(map(bool, row)) < min(3, len(row)))


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
