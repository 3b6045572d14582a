"""Sources that are columns already, with no titles or totals around them: frames, Parquet and JSON."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.documents import Notice
from briareus.table.grid import Grid, series_of, without_nul
from briareus.table.layout.header import named_lines
from briareus.table.layout.trimming import empty_rows
from briareus.table.limits import Limits
from briareus.table.names import column_name, unique_names
from briareus.table.rows import Dialect

# The years 1 to 9999, in milliseconds since 1970.
_MOMENTS = (-62_135_596_800_000, 253_402_214_400_000)


def frame_grid(frame: pl.DataFrame, dialect: Dialect, limits: Limits, left_out: Iterable[str] = ()) -> Grid:
    """`left_out` names nested columns that were not even loaded."""
    limits.require_shape(*frame.shape)
    plain = {series.name: _plain(series.alias("")) for series in frame} | dict.fromkeys(left_out)
    grid = records_grid({heading: cells for heading, cells in plain.items() if cells is not None}, dialect)
    for name in (column_name(heading) for heading, cells in plain.items() if cells is None):
        message = f"{name} is left out: its cells hold lists, records or raw bytes."
        grid.notices.append(Notice(code="column_left_out", column=name, message=message))
    return grid


def records_grid(columns: dict[str, pl.Series], dialect: Dialect, lines: Ints | None = None) -> Grid:
    """Unless `lines` are given, they are those of the same table in a sheet."""
    names, notices = unique_names(columns)
    cells = list(columns.values())
    if lines is None or not cells:
        lines = np.arange(2, 2 + len(cells[0]) if cells else 2)
    if cells and (empty := empty_rows(cells)).any():
        # Elsewhere `row` is a place in the source, which a caller may count on.
        message = f"Left out as empty: {named_lines(lines[empty])}. Find a row in the source by its line or its key."
        notices.append(Notice(code="lines_left_out", message=message))
        cells, lines = [column.filter(~empty) for column in cells], lines[~empty]
    return Grid(dict(zip(names, cells, strict=True)), lines, dialect, notices)


def _plain(cells: pl.Series) -> pl.Series | None:
    """In one of a grid's types, with the values that the frame's CSV would give."""
    kind = cells.dtype
    if kind.is_nested():
        return None
    if kind == pl.Object:
        return series_of(cells.to_list())
    if kind == pl.Float64:
        return cells
    if kind.is_float() or (kind.is_decimal() and kind.scale):  # type: ignore[attr-defined]
        # By way of text, float32's 0.1 stays 0.1.
        return cells.cast(pl.String).cast(pl.Float64)
    if kind.is_integer() and (whole := cells.cast(pl.Int64, strict=False)).null_count() == cells.null_count():
        return whole
    if kind == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if kind == pl.Date:
        return cells.clip(date.min, date.max)  # databases have dates of infinity
    if kind == pl.Datetime:
        return cells.dt.epoch("ms").clip(*_MOMENTS).cast(pl.Datetime("ms"))
    try:
        return without_nul(cells.cast(pl.String))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
