"""Typed rows: a whole table, or a block of one."""

from dataclasses import dataclass, field
from typing import Literal, Self

import polars as pl

from briareus.arrays import Floats, Ints
from briareus.documents import Document, Notice
from briareus.table.columns import Column, DateOrder, DecimalMark

# Each usable column's cells, by name.
Cells = dict[str, Floats]

# One entry for each cell of a usable column that holds text where a number or a date belongs.
UNREADABLE = pl.Schema({"row": pl.Int64, "column": pl.String, "text": pl.String})
NO_CELLS = pl.DataFrame(schema=UNREADABLE)


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a table."""

    cells: Cells
    lines: Ints
    """The row number that a spreadsheet shows for each row."""
    keys: pl.Series | None
    """The key column's text, if the table has one."""
    unreadable: pl.DataFrame
    start: int = 0
    """How many rows of the table come before these. Row numbers count from 1."""
    new_labels: pl.DataFrame = field(default_factory=lambda: NO_CELLS)
    """The text of each cell that is `NEW_LEVEL`, in the form of `unreadable`."""

    def __len__(self) -> int:
        return len(self.lines)

    def block(self, start: int, stop: int) -> Self:
        """The rows after the table's first `start`, up to row `stop`."""
        part = slice(start - self.start, stop - self.start)
        inside = pl.col("row").is_between(start + 1, stop)
        return type(self)(
            cells={name: cells[part] for name, cells in self.cells.items()},
            lines=self.lines[part],
            keys=None if self.keys is None else self.keys[part],
            unreadable=self.unreadable.filter(inside),
            start=start,
            new_labels=self.new_labels.filter(inside),
        )


class Dialect(Document):
    """How the file was read."""

    format: Literal["csv", "xlsx", "parquet", "json", "jsonl", "frame"]
    compression: Literal["gzip", "zip"] | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """Of a text file or a sheet; 0 if it has no header."""
    first_row: int | None = None
    last_row: int | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: Rows
    dialect: Dialect
    notices: list[Notice]
    absent: list[str] = field(default_factory=list)
    """Columns of an earlier job that this table lacks. Their cells are all missing."""
    extra: list[str] = field(default_factory=list)
    """Columns of this table that an earlier job did not have. They are not read."""
    ignored: list[str] = field(default_factory=list)
    """Columns of an earlier job that are not to be checked this time. Their cells are all missing."""
