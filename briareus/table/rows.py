"""Typed rows: a whole table, or a block of one."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from briareus.arrays import Floats, Ints
from briareus.documents import Document, Notice
from briareus.table.columns import Column

# Each usable column's cells, by name.
Cells = dict[str, Floats]

# One entry for each cell of a usable column that holds text where a number or a date belongs.
UNREADABLE = pl.Schema({"row": pl.Int64, "column": pl.String, "text": pl.String})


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

    def __len__(self) -> int:
        return len(self.lines)

    def block(self, start: int, stop: int) -> Self:
        """The rows after the table's first `start`, up to row `stop`."""
        part = slice(start - self.start, stop - self.start)
        return type(self)(
            cells={name: cells[part] for name, cells in self.cells.items()},
            lines=self.lines[part],
            keys=None if self.keys is None else self.keys[part],
            unreadable=self.unreadable.filter(pl.col("row").is_between(start + 1, stop)),
            start=start,
        )


class Dialect(Document):
    """How the file was read."""

    format: str
    encoding: str | None = None
    separator: str | None = None


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: Rows
    dialect: Dialect
    notices: list[Notice]
