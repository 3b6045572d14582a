"""Data frames, whose columns have types of their own."""

from datetime import date

import polars as pl

from briareus.documents import Notice
from briareus.table.grid import Grid, lines_under_header, series_of
from briareus.table.limits import Limits
from briareus.table.names import unique_names
from briareus.table.rows import Dialect

# The years 1 to 9999, in milliseconds since 1970.
_MOMENTS = (-62_135_596_800_000, 253_402_214_400_000)


def frame_grid(frame: pl.DataFrame, dialect: Dialect, limits: Limits) -> Grid:
    limits.require_shape(*frame.shape)
    names, notices = unique_names(frame.columns)
    columns = {}
    for name, series in zip(names, frame, strict=True):
        if (cells := _plain(series.alias(""))) is None:
            notices.append(nested_notice(name))
        else:
            columns[name] = cells
    return Grid(columns, lines_under_header(frame.height), dialect, notices)


def nested_notice(name: str) -> Notice:
    message = f"{name} is left out: its cells hold lists, records or raw bytes."
    return Notice(code="column_left_out", column=name, message=message)


def _plain(cells: pl.Series) -> pl.Series | None:
    """The cells as they would come from the frame's CSV."""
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
        return cells.clip(date.min, date.max).cast(pl.String)  # databases have dates of infinity
    if kind == pl.Datetime:
        moments = cells.dt.epoch("ms").clip(*_MOMENTS).cast(pl.Datetime("ms"))
        return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    try:
        return cells.cast(pl.String).str.replace_all("\0", "", literal=True)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
