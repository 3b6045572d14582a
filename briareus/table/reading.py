"""The read stage: a file or a data frame becomes a typed table."""

import numpy as np
import polars as pl

from briareus.arrays import Floats
from briareus.documents import Notice
from briareus.errors import UnknownColumn
from briareus.table.columns import Column, ColumnType, rounding_step
from briareus.table.formats import grid_of_frame, read_grid
from briareus.table.limits import Limits
from briareus.table.options import ColumnOptions, ReadingOptions
from briareus.table.rows import UNREADABLE, Dialect, Rows, Table

MAX_LEVELS = 1000


def read_table(
    source: bytes | pl.DataFrame, reading: ReadingOptions, given: dict[str, ColumnOptions], limits: Limits
) -> Table:
    grid = read_grid(source, reading) if isinstance(source, bytes) else grid_of_frame(source, Dialect(format="frame"))
    for name in given.keys() - set(grid.frame.columns):
        raise UnknownColumn(name, grid.frame.columns)
    columns, cells = [], {}
    for series in grid.frame:
        column, values = _type_column(series, given.get(series.name, ColumnOptions()))
        columns.append(column)
        if column.usable:
            cells[column.name] = values
    keys = next((grid.frame[c.name].cast(pl.String) for c in columns if c.role == "key"), None)
    notices = [
        Notice(code="column_set_aside", column=c.name, message=f"{c.name} is set aside: {c.reason}.")
        for c in columns
        if c.role == "ignore" and c.name not in given
    ]
    return Table(columns, Rows(cells, grid.lines, keys, pl.DataFrame(schema=UNREADABLE)), grid.dialect, notices)


def _type_column(series: pl.Series, given: ColumnOptions) -> tuple[Column, Floats]:
    text = series.cast(pl.String).str.strip_chars()
    text = text.set(text.is_in(["", "NA", "N/A", "NaN", "null", *given.missing]), None)
    present = len(text) - text.null_count()
    kind: ColumnType
    levels: list[str] = []
    numbers = text.cast(pl.Float64, strict=False)
    if given.type in ("continuous", "integer") or (not given.type and numbers.count() >= 0.9 * present):
        values = numbers.to_numpy(writable=True)
        values[np.isinf(values)] = np.nan
        kind = given.type or ("integer" if np.array_equal(values, np.rint(values), equal_nan=True) else "continuous")
    elif given.type in (None, "datetime") and text.str.contains(r"^\d{4}-\d\d-\d\d").all():
        kind = "datetime"
        values = text.str.to_datetime(strict=False).dt.epoch("ms").to_numpy() / 86_400_000
    else:
        levels = text.drop_nulls().unique().sort().to_list()
        kind = given.type or ("nominal" if len(levels) <= min(MAX_LEVELS, present / 3) else "text")
        values = text.cast(pl.Enum(levels)).to_physical().cast(pl.Float64).to_numpy(writable=True)
    distinct = np.unique(values[~np.isnan(values)])
    role, reason = given.role, f"its cells are {kind}"
    if role == "auto" and len(distinct) < 2:
        role, reason = "ignore", "it never varies"
    elif (
        role == "auto"
        and len(distinct) == len(text)
        and (kind == "text" or (kind == "integer" and np.ptp(distinct) < 1.2 * len(text)))
    ):
        role, reason = "key", "it names the rows"
    elif role == "auto" and kind == "text":
        role, reason = "ignore", "it is free text"
    column = Column(
        name=series.name,
        type=kind,
        role=role,
        reason=reason,
        missing=text.null_count(),
        distinct=len(distinct),
        levels=levels if kind == "nominal" else [],
        step=0 if levels else rounding_step(distinct),
    )
    if len(distinct) and not levels:
        column = column.model_copy(update={"minimum": column.value(distinct[0]), "maximum": column.value(distinct[-1])})
    return column, values
