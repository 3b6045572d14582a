"""Findings as a flat table, for files."""

from collections.abc import Sequence
from dataclasses import fields

import polars as pl

from briareus.checks.findings import Finding

_FIELDS = [field.name for field in fields(Finding)]
_TYPES: dict[str, type[pl.DataType]] = {
    "row": pl.Int64,
    "line": pl.Int64,
    "deviation": pl.Float64,
    "score": pl.Float64,
    "flagged": pl.Boolean,
}


def finding_frame(findings: Sequence[Finding]) -> pl.DataFrame:
    """Cells are text, since one column holds numbers, labels and dates; alternatives are joined by `|`."""
    columns = {name: [getattr(finding, name) for finding in findings] for name in _FIELDS}
    for name in ("value", "expected", "low", "high"):
        columns[name] = [repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in columns[name]]
    columns["alternatives"] = ["|".join(names) or None for names in columns["alternatives"]]
    return pl.DataFrame(columns, {name: _TYPES.get(name, pl.String) for name in _FIELDS})
