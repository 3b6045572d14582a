"""What every format is read into: named columns of cells that have no types yet."""

import json
import re
from collections.abc import Callable, Collection, Sequence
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
    """Text; or Float64, Int64, Date or Datetime where the source leaves no doubt.

    They are nameless, as polars takes `^a$` for a pattern.
    """
    lines: Ints
    dialect: Dialect
    notices: list[Notice] = field(default_factory=list)
    respell: Callable[[str], pl.Series] | None = None
    """Fetches the file's own spelling of a column that was parsed as numbers."""
    true_numbers: Collection[str] = ()
    """Columns in which the source holds numbers as such. Their points say nothing about the decimal mark of others."""

    def text(self, name: str) -> pl.Series:
        cells = self.columns[name]
        return self.respell(name) if self.respell and cells.dtype.is_numeric() else as_text(cells)


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold."""
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def without_nul(texts: pl.Series) -> pl.Series:
    # Replacing copies every cell, where a Parquet file or a frame may hold one text for millions.
    return texts.str.replace_all("\0", "", literal=True) if texts.str.contains("\0", literal=True).any() else texts


def without_blanks(cells: pl.Series) -> pl.Series:
    """With null for an empty text."""
    return cells.set(blank, None) if cells.dtype == pl.String and (blank := cells == "").any() else cells


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as `spelled` would give them one by one."""
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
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


def numbers_among_text(numbers: pl.Series) -> pl.Series:
    """Each as `_unmistakable` would spell it."""
    return as_text(numbers).str.replace(AMBIGUOUS, "${0}0")


def _unmistakable(number: str) -> str:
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
        if kinds == {bool}:
            return pl.Series(values, dtype=pl.Boolean).cast(pl.String)
        if kinds == {str}:
            return without_nul(pl.Series(values, dtype=pl.String))
    except (OverflowError, TypeError, UnicodeError):
        pass  # whole numbers too long for 64 bits keep their digits as text, and lone surrogates are dropped
    texts = zip(values, map(spelled, values), strict=True)
    return pl.Series([t if not t or isinstance(v, str) else _unmistakable(t) for v, t in texts], dtype=pl.String)
