"""Rows of a text file or a sheet that are not data: empty ones, repeats of the header, totals and footnotes."""

from collections.abc import Callable

import numpy as np
import polars as pl

from briareus.arrays import Bools, Ints
from briareus.table.grid import Grid
from briareus.table.layout.header import RULER, Layout, left_out
from briareus.table.layout.totals import find_subtotals, find_totals
from briareus.table.names import unique_names
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect


def trimmed_grid(
    cells: list[pl.Series],
    layout: Layout,
    dialect: Dialect,
    options: ReadingOptions,
    spared: Ints | None = None,
) -> tuple[Grid, dict[str, int]]:
    """The table in `cells`, which run from the layout's first row on, and the place of each of its columns.

    `spared` rows stay although empty.
    """
    if options.last_row:
        cells = [column[: max(0, options.last_row - layout.first_row + 1)] for column in cells]
    headings = [*layout.headings, *[""] * len(cells)][: len(cells)]
    empty = empty_rows(cells)
    if spared is not None:
        empty[spared[spared < len(empty)]] = False
    repeats = _repeats_of_header(cells, headings) & ~empty
    kept = np.flatnonzero(~(empty | repeats))
    notices = list(layout.notices)
    if repeats.any():
        notices.append(left_out(np.flatnonzero(repeats) + layout.first_row, "a repeat of the header"))
    top, foot = find_totals(cells, kept)
    top, foot = 0 if options.first_row else top, len(kept) if options.last_row else len(kept) - foot
    if top:
        notices.append(left_out(kept[:top] + layout.first_row, "totals above the rows", "first_row"))
    if foot < len(kept):
        notices.append(left_out(kept[foot:] + layout.first_row, "totals or notes below the table", "last_row"))
    kept = kept[top:foot]
    if not options.last_row and len(subtotals := find_subtotals(cells, kept[bool(options.first_row) :])):
        notices.append(left_out(subtotals + layout.first_row, "subtotals", "last_row", "to keep every line up to it"))
        kept = np.setdiff1d(kept, subtotals)
    if len(kept) and kept[-1] - kept[0] == len(kept) - 1:
        cells = [column.slice(int(kept[0]), len(kept)) for column in cells]  # takes no copy
    else:
        cells = [column.gather(kept) for column in cells]
    # Margins and trailing separators make columns with neither a name nor a cell.
    places = [p for p, column in enumerate(cells) if headings[p].strip() or not _is_filler(column).all()]
    names, renamed = unique_names(headings[place] for place in places)
    place_of, lines = dict(zip(names, places, strict=True)), kept + layout.first_row
    rows = {"first_row": int(lines[0]), "last_row": int(lines[-1])} if len(lines) else {}
    grid = Grid(
        {name: cells[place] for name, place in place_of.items()},
        lines,
        dialect.model_copy(update={"header_row": layout.header_row, **rows}),
        notices + renamed,
    )
    return grid, place_of


def empty_rows(cells: list[pl.Series]) -> Bools:
    return _rows_where_all(cells, [_is_filler] * len(cells))


def _is_filler(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_nan().fill_null(True) if cells.dtype == pl.Float64 else cells.is_null()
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
