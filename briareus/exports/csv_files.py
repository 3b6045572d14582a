"""Results as CSV."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields

import polars as pl

from briareus.checks.reasons import Finding

_FIELDS = [field.name for field in fields(Finding)]
_TYPES: dict[str, type[pl.DataType]] = {
    "row": pl.Int64,
    "line": pl.Int64,
    "deviation": pl.Float64,
    "score": pl.Float64,
    "flagged": pl.Boolean,
}
# A spreadsheet would run text that starts like this as a formula, unless it is a plain number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


def csv_text(frames: Iterable[pl.DataFrame]) -> Iterator[str]:
    """In which users' text stays text when a spreadsheet opens it."""
    text = pl.col(pl.String)
    inert = pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)
    for number, frame in enumerate(frames):
        yield frame.with_columns(inert.name.keep()).write_csv(include_header=number == 0)


def finding_frame(findings: Sequence[Finding]) -> pl.DataFrame:
    """Cells are text, since one column holds numbers, labels and dates; alternatives are joined by `|`."""
    columns = {name: [getattr(finding, name) for finding in findings] for name in _FIELDS}
    for name in ("value", "expected", "low", "high"):
        columns[name] = [repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in columns[name]]
    columns["alternatives"] = ["|".join(names) or None for names in columns["alternatives"]]
    return pl.DataFrame(columns, {name: _TYPES.get(name, pl.String) for name in _FIELDS})
