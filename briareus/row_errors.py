"""Per-row results as users see them."""

import polars as pl

from briareus.arrays import Floats, Ints
from briareus.table.columns import Column
from briareus.table.rows import Rows


def in_user_terms(column: Column, cells: Floats) -> pl.Series:
    """`Column.value` for many cells at once."""
    series = pl.Series(cells, nan_to_null=True)
    if column.nominal:
        return series.cast(pl.Int64).replace_strict(dict(enumerate(column.levels)), default=None, return_dtype=pl.String)
    if column.type == "datetime":
        moments = (series * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        return moments.dt.to_string("%Y-%m-%d" if column.step >= 1 else "%Y-%m-%dT%H:%M:%S%.f")
    return series


def error_frame(output: Column, rows: Rows, places: Ints, predicted: Floats, errors: Floats) -> pl.DataFrame:
    """One output's results for the rows at `places`."""
    return pl.DataFrame({
        "row": rows.start + places + 1,
        "key": pl.repeat(None, len(places), dtype=pl.String, eager=True) if rows.keys is None else rows.keys[places],
        "column": pl.repeat(output.name, len(places), eager=True),
        "actual": in_user_terms(output, rows.cells[output.name][places]),
        "predicted": in_user_terms(output, predicted[places]),
        "quantile_error": pl.Series(errors[places], nan_to_null=True),
    })  # fmt: skip
