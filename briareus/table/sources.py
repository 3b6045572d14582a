"""What a Python caller may give as a table, made into the two things that are read: bytes or a polars frame."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from briareus.errors import UnreadableFile
from briareus.table.grid import series_of
from briareus.table.names import unique_names

Source = bytes | pl.DataFrame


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
