"""What every format is read into: named columns of cells that have no types yet."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.documents import Notice
from briareus.table.cells.numbers import AMBIGUOUS
from briareus.table.rows import Dialect

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_AMBIGUOUS = re.compile(AMBIGUOUS)


@dataclass(frozen=True)
class Grid:
    columns: dict[str, pl.Series]
    """Text, or Float64 or Int64 where the source leaves no doubt. Nameless, as polars takes `^a$` for a pattern."""
    lines: Ints
    dialect: Dialect
    notices: list[Notice] = field(default_factory=list)
    respell: Callable[[str, Ints], pl.Series] | None = None
    """Fetches the file's own spelling, on the given lines, of a column that was parsed as numbers."""

    def text(self, name: str) -> pl.Series:
        cells = self.columns[name]
        return self.respell(name, self.lines) if self.respell and cells.dtype != pl.String else as_text(cells)


def lines_under_header(rows: int) -> Ints:
    return np.arange(2, rows + 2)


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold."""
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as `spelled` would give them one by one."""
    if cells.dtype != pl.Float64:
        return cells.cast(pl.String)
    return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")


def spelled(value: object) -> str | None:
    """A Python value as a cell's text."""
    if isinstance(value, str):
        return storable(value)
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return None if value != value else str(value).removesuffix(".0")
    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    return value.isoformat() if isinstance(value, date) else storable(str(value))


def unmistakable(number: str) -> str:
    """The spelling of a true number that is to stand among text, where 1.234 could be taken for a thousand."""
    return f"{number}0" if _AMBIGUOUS.match(number) else number


def series_of(values: Sequence[object]) -> pl.Series:
    """Python values of any mix of types as a column of a grid."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds <= {int}:
            return pl.Series(values, dtype=pl.Int64)
        if kinds <= {int, float}:
            return pl.Series(values, dtype=pl.Float64)
    except (OverflowError, TypeError):
        pass  # whole numbers too long for 64 bits keep their digits as text
    texts = zip(values, map(spelled, values), strict=True)
    return pl.Series([t if not t or isinstance(v, str) else unmistakable(t) for v, t in texts], dtype=pl.String)
