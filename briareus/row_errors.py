"""Per-row quantile errors as data frames: first as the engine holds them, then as users see them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from briareus.arrays import Floats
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


def output_positions(columns: Sequence[Column], name: str | None) -> dict[str, int]:
    """Of every output, or of the one named."""
    positions = {column.name: position for position, column in enumerate(columns) if column.role == "output"}
    if name is not None and name not in positions:
        raise UnknownColumn(name, positions, "output column")
    return positions if name is None else {name: positions[name]}


def error_frame(rows: Rows, applied: Applied, positions: dict[str, int]) -> pl.DataFrame:
    """The errors of these outputs, in the order of rows and then of positions."""

    def by_row(source: dict[str, Floats]) -> Floats:
        return np.array([source[name] for name in positions]).T.ravel()

    errors = by_row(applied.errors)
    seen = np.flatnonzero(~np.isnan(errors))
    places, outputs = np.divmod(seen, max(1, len(positions)))
    fields = {
        "row": rows.start + places + 1,
        "key": None if rows.keys is None else rows.keys.gather(places),
        "position": np.array(list(positions.values()), np.int32)[outputs],
        "actual": by_row(rows.cells)[seen],
        "predicted": by_row(applied.predicted)[seen],
        "quantile_error": errors[seen],
    }
    return pl.DataFrame(fields, HELD)


def worst_first(errors: pl.DataFrame) -> pl.DataFrame:
    return errors.sort("quantile_error", "row", "position", descending=[True, False, False])


def across_outputs(start: int, errors: Sequence[Floats]) -> pl.DataFrame:
    """Each row's median and largest error (Wu, Figure 5.12), for the rows after the table's first `start`."""
    ordered = np.sort(np.column_stack(errors), axis=1) if errors else np.empty((0, 0))
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    places = np.flatnonzero(counts)
    counts = counts[places]
    return pl.DataFrame(
        {
            "row": start + places + 1,
            "outputs": counts,
            "median_quantile_error": (ordered[places, (counts - 1) // 2] + ordered[places, counts // 2]) / 2,
            "max_quantile_error": ordered[places, counts - 1],
        }
    )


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
