"""Rows of a text file or a sheet that are not data: empty ones, repeats of the header, totals and footnotes."""

import math
import re
from collections.abc import Callable

import numpy as np
import polars as pl

from briareus.arrays import Bools, Ints
from briareus.documents import Notice
from briareus.table.grid import Grid, spelled, unique_names
from briareus.table.layout import RULER, Layout, kind_of, left_out
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect

_MOST_FOOTER_ROWS = 12
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand|sub|overall)[ -]?)?"
    r"(?:totals?|totale|totaal|totalt|totaux|sum|summe|summa|somme|suma|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|average|mean|итого|合计|合計)(?:\W+(?:general|général|geral))?\W*"
)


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
    if not options.last_row:
        kept = _without_footer(cells, kept, layout.first_row, notices)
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


def _without_footer(cells: list[pl.Series], kept: Ints, first_row: int, notices: list[Notice]) -> Ints:
    last = kept[-3 * _MOST_FOOTER_ROWS :]
    tail = [
        [(spelled(cell) or "").strip() for cell in row] for row in zip(*(c.gather(last) for c in cells), strict=True)
    ]
    count = 0
    # The footer begins at the first of the last rows from which all are totals or notes.
    while count < min(_MOST_FOOTER_ROWS, len(tail) - 2):
        row, above = tail[-1 - count], tail[: max(2, len(tail) - _MOST_FOOTER_ROWS)]
        set_off = bool(
            (np.diff(last[-2 - count :][:2]) > 1).any() or (np.diff(last[-_MOST_FOOTER_ROWS:]) > 1).sum() == 1
        )
        if not (
            _is_note(row, above, set_off) or _is_total(row, above) or _sums_up(row, above, cells, kept[: -1 - count])
        ):
            break
        count += 1
    if count:
        notices.append(left_out((kept[-count:] + first_row).tolist(), "totals or notes below the table", "last_row"))
    return kept[: len(kept) - count]


def _is_note(row: list[str], above: list[list[str]], set_off: bool) -> bool:
    """A lone sentence where the rows above have several cells. A lone key is a row with its values missing."""
    filled = [(place, cell) for place, cell in enumerate(row) if cell]
    if len(filled) != 1 or max(sum(map(bool, other)) for other in above) < 2:
        return False
    place, cell = filled[0]
    if any(other[place] for other in above if any(other[:place])) or kind_of(cell) != "word":
        return False
    return set_off or len(cell.split()) > max(len(other[place].split()) for other in above)


def _is_total(row: list[str], above: list[list[str]]) -> bool:
    """Its only word is one like `Total`, and that is not one of its column's labels."""
    labels = [(place, cell) for place, cell in enumerate(row) if kind_of(cell) == "word"]
    return bool(labels) and all(_TOTAL.fullmatch(c) and all(other[p] != c for other in above) for p, c in labels)


def _sums_up(row: list[str], above: list[list[str]], cells: list[pl.Series], rows: Ints) -> bool:
    """Two of its numbers are the sums of their columns; or one is, and it has nothing else."""
    sums = 0
    for place, cell in enumerate(row):
        value, sizes = _plain(cell), [abs(size) for other in above if math.isfinite(size := _plain(other[place]))]
        # Adding up a column is not free, so only a value that dwarfs its neighbours is tested.
        if len(sizes) > 2 and abs(value) > 2 * max(sizes) > 0:
            column = cells[place].gather(rows)
            numbers = column.str.replace(",", ".") if column.dtype == pl.String else column
            total = numbers.cast(pl.Float64, strict=False).fill_nan(None).sum()
            sums += math.isclose(value, total, rel_tol=1e-5)
    return sums >= 2 or (sums == 1 and sum(map(bool, row)) <= 2 and sum(map(bool, row)) < len(row))


def _plain(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
