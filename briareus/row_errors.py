"""Per-row quantile errors as data frames: first as the engine holds them, then as users see them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from briareus.errors import UnknownColumn
from briareus.fitted import Applied
from briareus.table.columns import Column
from briareus.table.rows import Rows

# `position` is the output's place among the table's columns.
HELD = pl.Schema(
    {
        "row": pl.Int64,
        "key": pl.String,
        "position": pl.Int32,
        "actual": pl.Float64,
        "predicted": pl.Float64,
        "quantile_error": pl.Float64,
    }
)


def output_positions(columns: Sequence[Column], name: str | None) -> list[int]:
    """Of every output, or of the one named."""
    positions = {column.name: position for position, column in enumerate(columns) if column.role == "output"}
    if name is not None and name not in positions:
        raise UnknownColumn(name, positions, "output column")
    return list(positions.values()) if name is None else [positions[name]]


def error_frame(rows: Rows, applied: Applied, name: str, position: int) -> pl.DataFrame:
    """One output's errors, for the rows that have one."""
    frame = pl.DataFrame(
        {
            "row": np.arange(rows.start + 1, rows.start + len(rows) + 1),
            "actual": rows.cells[name],
            "predicted": applied.predicted[name],
            "quantile_error": applied.errors[name],
        }
    )
    key = pl.lit(None, pl.String) if rows.keys is None else rows.keys
    frame = frame.with_columns(key=key, position=pl.lit(position, pl.Int32))
    return frame.select(HELD.names()).filter(pl.col("quantile_error").is_not_nan())


def worst_first(errors: pl.DataFrame) -> pl.DataFrame:
    return errors.sort("quantile_error", "row", "position", descending=[True, False, False])


def across_outputs(errors: pl.DataFrame) -> pl.DataFrame:
    """Each row's median and largest error (Wu, Figure 5.12), in row order."""
    error = pl.col("quantile_error")
    summary = errors.group_by("row").agg(
        pl.col("key").first(),
        outputs=pl.len(),
        median_quantile_error=error.median(),
        max_quantile_error=error.max(),
    )
    return summary.sort("row")


def in_user_terms(errors: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """With names for positions. Values become text if any of the outputs among them is a label or a date."""
    positions = errors["position"].unique().to_list()
    names = pl.Series([column.name for column in columns], dtype=pl.String)
    values = [pl.col("actual"), pl.col("predicted")]
    if worded := [position for position in positions if columns[position].type in ("nominal", "datetime")]:
        values = [
            pl.coalesce(
                *(_as_text(columns[at], pl.when(pl.col("position") == at).then(value)) for at in worded),
                pl.when(~pl.col("position").is_in(worded)).then(value.cast(pl.String)),
            )
            for value in values
        ]
    return errors.select(
        "row",
        "key",
        names.gather(errors["position"]).alias("column"),
        values[0].alias("actual"),
        values[1].alias("predicted"),
        "quantile_error",
    )


def _as_text(column: Column, cells: pl.Expr) -> pl.Expr:
    """`Column.value` for many labels or dates at once."""
    if column.nominal:
        return cells.cast(pl.Int64).replace_strict(dict(enumerate(column.levels)), default=None, return_dtype=pl.String)
    moments = (cells * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    return moments.dt.to_string("%Y-%m-%d" if column.step >= 1 else "%Y-%m-%dT%H:%M:%S%.f")
