"""Which column names the rows, and which are set aside."""

import numpy as np
import polars as pl

from briareus import words
from briareus.arrays import Floats
from briareus.errors import InvalidOptions
from briareus.table.grid import Grid
from briareus.table.inference.typed import Typed
from briareus.table.names import is_named_as_counter, is_named_as_id
from briareus.table.options import ColumnOptions

# Fewer cells than this say nothing about a column.
MIN_CELLS = 10
# Longer texts are remarks, and no use for finding a row.
_LONGEST_KEY = 64
_SAMPLE_ROWS = 2000

# Whole numbers that tell the time: years, dates like 20260131, and seconds or milliseconds since 1970.
_TIMES = [(1500, 2200), (1500_01_01, 2200_12_31), (1900e10, 2200e10), *((6e8 * k, 2.5e9 * k) for k in (1, 1e3, 1e6))]


def assign_roles(grid: Grid, columns: list[Typed], given: dict[str, ColumnOptions]) -> None:
    """Leave `auto`, `input` or `output` only on columns that can be modelled, and `key` on one column at most."""
    keys = [typed.column.name for typed in columns if typed.column.role == "key"]
    if len(keys) > 1:
        raise InvalidOptions(f"Only one column can be the key, but {words.listing(keys)} are given as such.")
    rows = len(grid.lines)
    free = [typed for typed in columns if typed.column.role == "auto"]
    identifiers = {
        typed.column.name: why
        for typed in free
        if not given.get(typed.column.name, ColumnOptions()).type and (why := _why_an_identifier(typed, columns, rows))
    }
    for typed in columns:
        name, role = typed.column.name, typed.column.role
        why = identifiers.get(name) or _why_unusable(typed, rows)
        if role in ("key", "ignore"):
            if name in given and given[name].role == role:
                typed.change(reason="its role was given")
        elif why and role == "auto":
            typed.change(role="ignore", reason=why)
        # A table with too few rows is refused as such, whatever was pinned.
        elif why and rows >= MIN_CELLS:
            raise InvalidOptions(f"The column {name!r} cannot be an {role}: {why}. Leave its role to be found.")
        elif why:
            typed.change(role="ignore", reason=why)
    candidates = [typed for typed in free if typed.column.name in identifiers or _names_rows(typed, grid)]
    if candidates and not keys:
        key = min(candidates, key=lambda typed: _rank_as_key(typed, grid))
        key.change(role="key", reason=f"{identifiers.get(key.column.name, 'its cells differ')}, and it names the rows")


def _why_unusable(typed: Typed, rows: int) -> str | None:
    column = typed.column
    present = rows - column.missing - column.unreadable
    if not present:
        return "none of its cells can be read as its type" if column.unreadable else "it is empty"
    if column.distinct < 2:
        return "it never varies"
    if typed.cells is None:
        return column.reason
    return f"it has only {words.count(present, 'value')}, and {MIN_CELLS} are needed" if present < MIN_CELLS else None


def _why_an_identifier(typed: Typed, columns: list[Typed], rows: int) -> str | None:
    """Whole numbers that all differ may still be populations or prices, so more is asked of an identifier."""
    column = typed.column
    if column.type != "integer" or typed.cells is None or column.distinct < max(MIN_CELLS, 0.95 * rows):
        return None
    assert isinstance(column.minimum, float)
    assert isinstance(column.maximum, float)
    low, high = column.minimum, column.maximum
    named = is_named_as_counter(column.name)
    if low < 0 or column.unit or (_is_time(low, high) and not named):
        return None
    digits = len(f"{low:.0f}")
    if high - low < 1.25 * column.distinct:
        why = "it is a running number"
    elif digits == len(f"{high:.0f}") and digits >= (5 if named else 9) and column.step == 1:
        why = "its numbers all differ and have the same length"
    else:
        return None
    others = [
        other.cells
        for other in columns
        if other is not typed and other.cells is not None and _is_measurement(other, rows)
    ]
    return why if named or not _explains_any(typed.cells, others) else None


def _is_time(low: float, high: float) -> bool:
    return any(first <= low and high <= last for first, last in _TIMES)


def _is_measurement(typed: Typed, rows: int) -> bool:
    """Dates, labels and other counters may follow a running number without giving it a meaning."""
    column = typed.column
    if not (isinstance(column.minimum, float) and isinstance(column.maximum, float) and column.usable):
        return False
    is_time = _is_time(column.minimum, column.maximum)
    counts_rows = column.distinct == rows and column.maximum - column.minimum == rows - 1
    return column.distinct >= MIN_CELLS and not (column.type == "integer" and (is_time or counts_rows))


def _explains_any(numbers: Floats, others: list[Floats]) -> bool:
    """Whether the tenth of `numbers` that a row falls in all but fixes its rank in another column."""
    rows = np.argsort(numbers)[:: max(1, len(numbers) // _SAMPLE_ROWS)]
    for other in others:
        values = other[rows][np.isfinite(other[rows])]
        if len(values) >= MIN_CELLS:
            ranks = np.searchsorted(np.sort(values), values)
            parts = np.array_split(ranks, min(10, len(ranks) // 5))
            if sum(part.var() * len(part) for part in parts) < 0.08 * ranks.var() * len(ranks):
                return True
    return False


def _names_rows(typed: Typed, grid: Grid) -> bool:
    """Short text that mostly differs. Repeats are allowed, since doubled rows are a fault that users look for."""
    column = typed.column
    return column.type == "text" and column.distinct > len(grid.lines) / 2 and _length(typed, grid) <= _LONGEST_KEY


def _rank_as_key(typed: Typed, grid: Grid) -> tuple[object, ...]:
    """The same choice in any order of the columns."""
    column = typed.column
    nearly_unique = column.distinct >= 0.95 * len(grid.lines)
    is_name = column.type == "text" and not typed.of_digits
    return not nearly_unique, not is_named_as_id(column.name), not is_name, _length(typed, grid), column.name


def _length(typed: Typed, grid: Grid) -> float:
    cells = grid.columns[typed.column.name]
    return 0.0 if cells.dtype != pl.String else float(cells.str.len_bytes().sum()) / max(1, cells.count())
