"""Per-row quantile errors as data frames: first as the engine holds them, then as users see them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from briareus.arrays import Floats
from briareus.errors import UnknownColumn
from briareus.fitted import Applied
from briareus.table.columns import NEW_LEVEL, Column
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
_DATE_FORMS = {"day": "%Y-%m-%d", "moment": "%Y-%m-%dT%H:%M:%S%.f"}


def output_positions(columns: Sequence[Column], name: str | None) -> dict[str, int]:
    """Of every output, or of the one named."""
    positions = {column.name: position for position, column in enumerate(columns) if column.role == "output"}
    if name is not None and name not in positions:
        raise UnknownColumn(name, positions, "output column")
    return positions if name is None else {name: positions[name]}


def error_frame(rows: Rows, applied: Applied, positions: dict[str, int], part: slice = slice(0, None)) -> pl.DataFrame:
    """The errors of these outputs in a `part` of the rows, in the order of rows and then of positions."""

    def by_row(source: dict[str, Floats]) -> Floats:
        return np.array([source[name][part] for name in positions]).T.ravel()

    errors = by_row(applied.errors)
    seen = np.flatnonzero(~np.isnan(errors))
    places, outputs = np.divmod(seen, max(1, len(positions)))
    places += part.start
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
    positions, values = errors["position"], [errors["actual"], errors["predicted"]]
    if any(_kind(columns[position]) != "number" for position in positions.unique()):
        values = [_as_text(cells, positions, columns) for cells in values]
    names = pl.Series("column", [column.name for column in columns], pl.String)
    return errors.select("row", "key", names.gather(positions), *values, "quantile_error")


def _kind(column: Column) -> str:
    if column.type == "datetime":
        return "day" if column.step >= 1 else "moment"
    return "label" if column.nominal else "number"


def _as_text(cells: pl.Series, positions: pl.Series, columns: Sequence[Column]) -> pl.Series:
    """`Column.value` for cells of many columns at once, in a time that does not depend on how many."""

    kinds = pl.Series(list(map(_kind, columns)), dtype=pl.Enum(["number", "label", *_DATE_FORMS])).gather(positions)
    levels = pl.Series([level for column in columns for level in column.levels], dtype=pl.String)
    firsts = pl.Series(np.cumsum([0, *(len(column.levels) for column in columns)])).gather(positions)
    codes = pl.when(kinds == "label").then(cells).cast(pl.Int64)
    texts = [
        pl.when(kinds == "number").then(cells).cast(pl.String),
        pl.lit(levels).gather(pl.when(codes != NEW_LEVEL).then(firsts + codes)),
    ]
    for kind, form in _DATE_FORMS.items():
        days = pl.when(kinds == kind).then(cells)
        texts.append((days * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms")).dt.to_string(form))
    return pl.select(pl.coalesce(texts).alias(cells.name)).to_series()
