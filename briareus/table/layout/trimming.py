"""Rows of a text file or a sheet that are not data: empty ones, repeats of the header, totals and footnotes."""

import math
import re
from collections.abc import Callable

import numpy as np
import polars as pl

from briareus.arrays import Bools, Ints
from briareus.table.cells.values import kind_of
from briareus.table.grid import Grid, spelled
from briareus.table.layout.header import RULER, Layout, left_out
from briareus.table.names import unique_names
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect

_TAIL_ROWS, _MOST_FOOTER_ROWS = 24, 12
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand|sub|overall)[ -]?)?"
    r"(?:totals?|totale|totaal|totalt|totaux|sum|summe|summa|somme|suma|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|average|mean|итого|合计|合計)(?:\W+(?:general|général|geral))?(?: \(.*\))?\W*"
)
# As a spreadsheet writes them: `Subtotal`, or `north Total`.
_SUBTOTAL = r"(?i)(?:^|\s)(?:sub-?)?total:?\s*$|^\s*sub-?total\b"


def trimmed_grid(
    cells: list[pl.Series],
    layout: Layout,
    dialect: Dialect,
    options: ReadingOptions,
    spared: Ints | None = None,
    respell: Callable[[int], pl.Series] | None = None,
) -> Grid:
    """The table in `cells`, which run from the layout's first row on. `spared` rows stay although empty."""
    if options.last_row:
        cells = [column[: max(0, options.last_row - layout.first_row + 1)] for column in cells]
    headings = [*layout.headings, *[""] * len(cells)][: len(cells)]
    empty = _rows_where_all(cells, [_is_filler] * len(cells))
    if spared is not None:
        empty[spared[spared < len(empty)]] = False
    repeats = _repeats_of_header(cells, headings) & ~empty
    kept = np.flatnonzero(~(empty | repeats))
    notices = list(layout.notices)
    if repeats.any():
        notices.append(left_out((np.flatnonzero(repeats) + layout.first_row).tolist(), "a repeat of the header"))
    if len(kept) and not options.last_row and (footer := _Tail(cells, kept).footer_rows()):
        lines = kept[-footer:] + layout.first_row
        notices.append(left_out(lines.tolist(), "totals or notes below the table", "last_row"))
        kept = kept[:-footer]
    if not options.last_row and len(subtotals := _subtotals(cells, kept)):
        notices.append(left_out((subtotals + layout.first_row).tolist(), "subtotals", "last_row"))
        kept = np.setdiff1d(kept, subtotals)
    gapless = not len(kept) or kept[-1] == len(kept) - 1
    cells = [column[: len(kept)] if gapless else column.gather(kept) for column in cells]
    # Margins and trailing separators make columns with neither a name nor a cell.
    places = [p for p, column in enumerate(cells) if headings[p].strip() or not _is_filler(column).all()]
    names, renamed = unique_names(headings[place] for place in places)
    place_of, lines = dict(zip(names, places, strict=True)), kept + layout.first_row
    rows = {"first_row": int(lines[0]), "last_row": int(lines[-1])} if len(lines) else {}
    return Grid(
        {name: cells[place] for name, place in place_of.items()},
        lines,
        dialect.model_copy(update={"header_row": layout.header_row, **rows}),
        notices + renamed,
        None if respell is None else lambda name, lines: respell(place_of[name]).gather(lines - layout.first_row),
    )


def _is_filler(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.contains(rf"^(?:\s*|{RULER.pattern})$").fill_null(True)


def _rows_where_all(cells: list[pl.Series], tests: list[Callable[[pl.Series], pl.Series]]) -> Bools:
    """Each column is tested only on the rows that are still in question, numbers first as they cost least."""
    found = np.ones(len(cells[0]), dtype=bool)
    for column, test in sorted(zip(cells, tests, strict=True), key=lambda pair: pair[0].dtype == pl.String):
        if found.all():
            found = test(column).to_numpy(writable=True)
        elif found.any():
            found[found] = test(column.filter(found)).to_numpy()
    return found


def _repeats_of_header(cells: list[pl.Series], headings: list[str]) -> Bools:
    """As where files were joined end to end. In a table of one column, a label may equal its heading."""
    named = [(column, heading) for column, heading in zip(cells, headings, strict=True) if heading]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return np.zeros(len(cells[0]), dtype=bool)
    return _rows_where_all([column for column, _ in named], [_equal_to(heading) for _, heading in named])


def _equal_to(heading: str) -> Callable[[pl.Series], pl.Series]:
    return lambda cells: (cells == heading).fill_null(False)


def _subtotals(cells: list[pl.Series], kept: Ints) -> Ints:
    """Rows labelled as totals, if they are just those that some other column of text leaves blank."""
    texts = [column for column in cells if column.dtype == pl.String]
    gaps: list[Ints] = [kept[column.is_null().to_numpy()[kept]] for column in texts if column.has_nulls()]
    for blank in sorted((rows for rows in gaps if 0 < len(rows) < len(kept) / 2), key=len):
        for column in texts:
            # One row rules out nearly every pair of columns, of which a wide table has very many.
            first = re.search(_SUBTOTAL, column[int(blank[0])] or "")
            if first and column.gather(blank).str.contains(_SUBTOTAL).sum() == len(blank):
                return blank
    return kept[:0]


class _Tail:
    """The last rows of a table, of which the very last may be totals and notes."""

    def __init__(self, cells: list[pl.Series], kept: Ints) -> None:
        self.cells, self.kept = cells, kept
        last = kept[-_TAIL_ROWS:]
        self.rows = [
            [(spelled(cell) or "").strip() for cell in row]
            for row in zip(*(column[int(last[0]) :].gather(last - last[0]) for column in cells), strict=True)
        ]
        self.data = self.rows[: max(2, len(last) - _MOST_FOOTER_ROWS)]
        self.has_gap = bool(np.ptp(last[-_MOST_FOOTER_ROWS:]) >= len(last[-_MOST_FOOTER_ROWS:]))

    def footer_rows(self) -> int:
        count = 0
        while count < len(self.rows) - len(self.data):
            row = self.rows[-1 - count]
            if not (self._is_note(row) or self._is_total(row) or self._sums_up(row, self.kept[: -1 - count])):
                break
            count += 1
        return count

    def _is_note(self, row: list[str]) -> bool:
        """A lone sentence in the first column. A lone key, with no gap above, is a row whose values are missing."""
        filled = [(place, cell) for place, cell in enumerate(row) if cell]
        if len(filled) != 1 or all(sum(map(bool, other)) < 2 for other in self.data):
            return False
        place, cell = filled[0]
        if re.fullmatch(r"\(\d+ rows.*\)", cell):
            return True  # a database client's count
        if kind_of(cell) != "word" or any(any(other[:place]) for other in self.data):
            return False
        return self.has_gap or len(cell.split()) > max(len(other[place].split()) for other in self.data)

    def _is_total(self, row: list[str]) -> bool:
        """Its only word is one like `Total`, and that is not one of its column's labels."""
        labels = [(self.cells[place], cell) for place, cell in enumerate(row) if kind_of(cell) == "word"]
        return bool(labels) and all(_TOTAL.fullmatch(cell) and (column == cell).sum() <= 1 for column, cell in labels)

    def _sums_up(self, row: list[str], above: Ints) -> bool:
        """Two of its numbers are the sums of their columns; or one is, and the row has little else."""
        sums = 0
        for place, value in enumerate(map(_plain, row)):
            sizes = [abs(size) for other in self.data if math.isfinite(size := _plain(other[place]))]
            # Adding up a column is not free, so only a value that dwarfs its neighbours is tested.
            if len(sizes) > 2 and abs(value) > 3 * max(sizes) > 0:
                column = self.cells[place].gather(above)
                numbers = column.str.replace(",", ".") if column.dtype == pl.String else column
                sums += math.isclose(value, numbers.cast(pl.Float64, strict=False).fill_nan(None).sum(), rel_tol=1e-5)
        return sums >= 2 or (sums == 1 and sum(map(bool, row)) < min(3, len(row)))


def _plain(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
