"""From a text file to a grid, with a word on every line whose cells may be out of place."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.documents import Notice
from briareus.table.errors import ExtraFields
from briareus.table.formats.delimited.carefully import Body, Parsed, read_carefully, read_head
from briareus.table.formats.delimited.quickly import count_of, plan_parsing, read_column, read_quickly
from briareus.table.formats.delimited.separators import NO_SEPARATOR, usual_width
from briareus.table.grid import Grid
from briareus.table.layout.header import find_layout, head_rows, named_lines
from briareus.table.layout.trimming import trimmed_grid
from briareus.table.limits import Limits
from briareus.table.names import unique_names
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect

_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(?:\r\n?|\n)')
# Rows that decide which columns polars is to try as numbers.
_GLANCE = 40


def read_delimited(
    text: bytes, encoding: str, options: ReadingOptions, limits: Limits, wants_text: Callable[[str], bool]
) -> Grid:
    separator = options.separator
    # Excel's own way to name the separator. It does not show that line, so neither is it counted here.
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = separator or declared[1].decode(), text[declared.end() :]
    separator, head, ends = read_head(text, head_rows(options), separator, limits)
    layout = find_layout(head, options)
    first = layout.first_row
    rows = [row for row in head[first - 1 : options.last_row] if any(row)]
    usual = usual_width(rows)[0] or len(layout.headings)
    body = Body(text, separator, ends[min(first - 1, len(head))], width=len(layout.headings) or usual or 1)
    if len(text) > min(limits.rows, limits.cells // body.width):
        # Line ends, some perhaps inside cells, bound the rows before any memory is spent on them.
        limits.require_shape(count_of(ord("\n"), text) - first, body.width)

    names, _ = unique_names(layout.headings or [""] * body.width)
    parsing = plan_parsing(body, rows[:_GLANCE], list(map(wants_text, names)), options.decimal)
    parsed = (read_quickly(body, parsing) if rows else None) or read_carefully(body, first, options.last_row, limits)
    overfull = parsed.overfull[parsed.overfull + first <= (options.last_row or np.inf)]
    if len(overfull) and parsed.fields is not None and options.extra_fields == "refuse":
        raise ExtraFields(int(overfull[0]) + first, int(parsed.fields[overfull[0]]), body.width)
    cells = [_blanked(column, overfull) for column in parsed.cells]
    shown = None if separator == NO_SEPARATOR else separator
    dialect = Dialect(format="csv", encoding=encoding, separator=shown, decimal=parsing.decimal)
    grid, places = trimmed_grid(cells, layout, dialect, options, spared=overfull)
    kept = grid.lines - first
    faults = {
        "The number of fields differs from the header's on {}. Cells were put in columns from the left.": (
            _uneven_rows(parsed, kept, (body.width, max(usual, body.width))) + first
        ),
        "There are more fields than columns on {}. Those cells were not read, and are not checked.": overfull + first,
        "A quoted cell on {} seems to hold whole rows, which are not checked. Look for a stray quote.": (
            _lines_holding_rows(body, grid)
        ),
    }
    notices = [Notice(code="uneven_lines", message=say.format(named_lines(n))) for say, n in faults.items() if len(n)]
    return replace(
        grid,
        notices=grid.notices + notices,
        respell=lambda name: _blanked(read_column(body, places[name]), overfull).gather(kept),
    )


def _blanked(cells: pl.Series, rows: Ints) -> pl.Series:
    return cells.clone().scatter(rows, None) if len(rows) else cells


def _uneven_rows(parsed: Parsed, kept: Ints, widths: tuple[int, int]) -> Ints:
    if parsed.fields is None:
        return kept[:0]
    return np.setdiff1d(kept[~np.isin(parsed.fields[kept], widths)], parsed.overfull)


def _lines_holding_rows(body: Body, grid: Grid) -> Ints:
    """Two stray quotes in one column make a well-formed cell of all between them: so many separators a line."""
    found: set[int] = set()
    for cells in grid.columns.values() if body.width > 2 and b'"' in body.text else ():
        if cells.dtype == pl.String and len(rows := cells.str.contains("\n", literal=True).arg_true()):
            ends, marks = (cells[rows].str.count_matches(mark, literal=True) for mark in ("\n", body.separator))
            found.update(grid.lines[rows.filter(marks == ends * (body.width - 1)).to_numpy()].tolist())
    return np.array(sorted(found), np.int64)
