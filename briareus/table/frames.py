"""Data frames, whose columns have types of their own."""

import io
import os
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from briareus.documents import Notice
from briareus.errors import UnreadableFile
from briareus.table.grid import Grid, lines_under_header, series_of, unique_names
from briareus.table.limits import Limits
from briareus.table.rows import Dialect

Source = bytes | pl.DataFrame

# The years 1 to 9999, in milliseconds since 1970.
_MOMENTS = (-62_135_596_800_000, 253_402_214_400_000)


def as_source(table: Any) -> Source:
    """From a path, an open file or its bytes, a polars or pandas frame, a mapping of columns, or a list of records."""
    if isinstance(table, str | os.PathLike):
        try:
            return Path(table).read_bytes()
        except OSError as error:
            raise UnreadableFile(f"Cannot open {table}: {error.strerror}.") from None
    if isinstance(table, bytes | pl.DataFrame):
        return table
    if isinstance(table, io.IOBase):
        content = table.read()
        return content.encode(errors="ignore") if isinstance(content, str) else bytes(content)
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    try:
        # By its methods, since pandas need not be installed.
        if hasattr(table, "iloc") and hasattr(table, "columns"):
            return _from_pandas(table)
        if isinstance(table, list) and all(isinstance(record, Mapping) for record in table):
            names = dict.fromkeys(name for record in table for name in record)
            table = {name: [record.get(name) for record in table] for name in names}
        if isinstance(table, Mapping):
            return _frame(table, [series_of(v) if isinstance(v, list) else pl.Series(v) for v in table.values()])
        return pl.DataFrame(table)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise UnreadableFile(
            f"This {type(table).__name__} is not a table. Give a data frame, columns of one length, or a file."
        ) from error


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


def _from_pandas(table: Any) -> pl.DataFrame:
    # An index that has a name, or holds text or dates, is data. Plain row numbers are not.
    index = table.index
    levels = [(name, index.get_level_values(level)) for level, name in enumerate(index.names)]
    named = [
        ("index" if name is None else name, values)
        for name, values in levels
        if (name is not None or values.dtype.kind not in "iu") and name not in list(table.columns)
    ]
    named += list(table.items())
    return _frame([name for name, _ in named], [_from_pandas_column(values) for _, values in named])


def _from_pandas_column(values: Any) -> pl.Series:
    # Through numpy or Python objects, since polars needs pyarrow for pandas' other types.
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biufmM":
        array = values.to_numpy()
        if array.dtype.kind in "mM":
            array = array.astype(f"{array.dtype.kind}8[us]")
        return pl.Series(array)
    if values.dtype.kind == "f" and hasattr(values.dtype, "numpy_dtype"):
        return pl.Series(values.to_numpy(values.dtype.numpy_dtype, na_value=np.nan))
    objects = values.astype(object).to_numpy(copy=True)
    objects[np.asarray(values.isna())] = None
    return series_of(objects.tolist())


def _frame(headings: Iterable[object], columns: list[pl.Series]) -> pl.DataFrame:
    names, _ = unique_names(" ".join(map(str, h)) if isinstance(h, tuple) else str(h) for h in headings)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
