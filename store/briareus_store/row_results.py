"""Queries on per-row errors. They work through a bounded batch of chunks at a time."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from briareus.arrays import Floats
from briareus.pipeline.workspace import CHUNK_ROWS
from briareus.row_errors import HELD, across_outputs, error_frame, output_positions, worst_first
from briareus.table.columns import Column
from briareus_store import chunks, results, tables
from briareus_store.database import Database
from briareus_store.paging import from_cursor, to_cursor

Order = Literal["worst", "row"]
CELLS_PER_BATCH = 250_000

_Count = Annotated[int, Field(ge=0, lt=2**31)]
_PLACE = TypeAdapter(tuple[Annotated[float, Field(allow_inf_nan=False)], _Count, _Count])


@dataclass(frozen=True)
class ErrorQuery:
    database: Database
    job_id: str
    columns: list[Column]
    outputs: chunks.Positions
    row: int | None
    min_error: float

    @classmethod
    def of(
        cls,
        database: Database,
        job_id: str,
        column: str | None = None,
        row: int | None = None,
        min_error: float = 0,
    ) -> "ErrorQuery":
        with database.read() as connection:
            columns = results.every(connection, tables.columns, Column, job_id)
        outputs = {columns[position].name: position for position in output_positions(columns, column)}
        return cls(database, job_id, columns, outputs, row, min_error)

    def page(self, order: Order, limit: int, cursor: str | None) -> tuple[pl.DataFrame, str | None]:
        if order == "worst" and cursor is None and self.row is None and limit < chunks.WORST_KEPT:
            return _page([self._worst_kept()], "quantile_error", order, limit, None)
        first_row = from_cursor(cursor, _PLACE)[1] if cursor is not None and order == "row" else 1
        return _page(self._batches(first_row), "quantile_error", order, limit, cursor)

    def page_of_rows(self, order: Order, by: str, limit: int, cursor: str | None) -> tuple[pl.DataFrame, str | None]:
        """Rows with their median and largest error; `by` names the one that ranks them."""
        first_row = from_cursor(cursor, _PLACE)[1] if cursor is not None and order == "row" else 1
        batches = (across_outputs(batch).with_columns(position=0) for batch in self._batches(first_row))
        return _page(batches, by, order, limit, cursor)

    def total(self) -> int:
        if self.row is not None or self.min_error > 0:
            return sum(map(len, self._batches()))
        models = tables.models
        with self.database.read() as connection:
            return int(connection.scalar(sa.select(sa.func.sum(models.c.rows)).where(self._in(models))) or 0)

    def total_rows(self) -> int:
        return sum(batch["row"].n_unique() for batch in self._batches())

    def everything(self, order: Order) -> Iterator[pl.DataFrame]:
        batches = (batch.sort("row", "position") for batch in self._batches())
        if order == "row":
            return batches
        models = tables.models
        with self.database.read() as connection:
            found = connection.scalars(sa.select(models.c.document).where(self._in(models))).all()
        percentiles = [error for model in found for error in model["error_percentiles"]] or [0.0]
        buckets = sum(model["rows"] for model in found) // CELLS_PER_BATCH + 1
        return _sorted_on_disk(batches, np.unique(np.quantile(percentiles, np.linspace(0, 1, buckets + 1))))

    def _in(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.job_id == self.job_id) & table.c.position.in_(self.outputs.values())

    def _batches(self, first_row: int = 1) -> Iterator[pl.DataFrame]:
        """Matching errors, in batches of consecutive rows; at least one batch."""
        table = tables.error_chunks
        query = sa.select(table.c.chunk).distinct().where(self._in(table), table.c.largest >= self.min_error)
        query = query.where(table.c.chunk >= (first_row - 1) // CHUNK_ROWS)
        if self.row is not None:
            query = query.where(table.c.chunk == (self.row - 1) // CHUNK_ROWS)
        with self.database.read() as connection:
            wanted = connection.scalars(query.order_by(table.c.chunk)).all()
        yield pl.DataFrame(schema=HELD)
        for run in _runs(wanted, max(1, CELLS_PER_BATCH // (CHUNK_ROWS * len(self.outputs) or 1))):
            with self.database.read() as connection:
                rows = chunks.load_rows(connection, self.job_id, run, self.outputs)
                applied = chunks.load_applied(connection, self.job_id, run, self.outputs)
            frames = [error_frame(rows, applied, name, position) for name, position in self.outputs.items()]
            yield self._matching(pl.concat(frames))

    def _worst_kept(self) -> pl.DataFrame:
        table = tables.worst_error_chunks
        with self.database.read() as connection:
            found = connection.execute(table.select().where(self._in(table))).all()
        frame: dict[str, Any] = {
            field: np.concatenate([np.empty(0), *(getattr(kept, field) for kept in found)])
            for field in ("row", "actual", "predicted", "quantile_error")
        }
        frame["key"] = pl.Series([key for kept in found for key in kept.key], dtype=pl.String)
        frame["position"] = np.repeat([kept.position for kept in found], [len(kept.key) for kept in found] or 0)
        return self._matching(pl.DataFrame(frame).select(HELD.names()).cast(HELD))

    def _matching(self, errors: pl.DataFrame) -> pl.DataFrame:
        errors = errors.filter(pl.col("quantile_error") >= self.min_error)
        return errors if self.row is None else errors.filter(row=self.row)


def _runs(numbers: Iterable[int], longest: int) -> Iterator[range]:
    run = range(0)
    for number in numbers:
        if run and (number != run.stop or len(run) == longest):
            yield run
            run = range(0)
        run = range(run.start if run else number, number + 1)
    if run:
        yield run


def _page(
    batches: Iterable[pl.DataFrame], by: str, order: Order, limit: int, cursor: str | None
) -> tuple[pl.DataFrame, str | None]:
    """The first `limit` entries after the cursor, and the next cursor."""
    after = pl.lit(True)
    if cursor is not None:
        error, row, position = from_cursor(cursor, _PLACE)
        after = (pl.col("row") > row) | ((pl.col("row") == row) & (pl.col("position") > position))
        if order == "worst":
            after = (pl.col(by) < error) | ((pl.col(by) == error) & after)
    keys = [-pl.col(by), pl.col("row"), pl.col("position")][order == "row" :]
    kept: list[pl.DataFrame] = []
    for batch in batches:
        kept = [pl.concat([*kept, batch.filter(after)]).bottom_k(limit + 1, by=keys)]
        if order == "row" and len(kept[0]) > limit:
            break
    entries = kept[0].sort(keys)
    following = to_cursor(entries.select(by, "row", "position").row(limit - 1)) if len(entries) > limit else None
    return entries.head(limit), following


def _sorted_on_disk(batches: Iterable[pl.DataFrame], edges: Floats) -> Iterator[pl.DataFrame]:
    """Worst first, in flat memory: spill into buckets between `edges`, then sort one bucket at a time."""
    pieces = defaultdict(list)
    with tempfile.TemporaryFile() as spill:
        for batch in batches:
            errors = batch["quantile_error"].to_numpy()
            # Errors equal to an edge get an odd bucket of their own: they may be many, but are in order already.
            buckets = np.searchsorted(edges, errors) + np.searchsorted(edges, errors, side="right")
            for (bucket,), piece in batch.with_columns(bucket=buckets).partition_by("bucket", as_dict=True).items():
                pieces[bucket].append((spill.tell(), spill.write(piece.drop("bucket").write_ipc(None).getvalue())))

        def load(offset: int, size: int) -> pl.DataFrame:
            spill.seek(offset)
            return pl.read_ipc(io.BytesIO(spill.read(size)))

        yield pl.DataFrame(schema=HELD)
        for bucket in sorted(pieces, reverse=True):
            loaded = (load(*piece) for piece in pieces[bucket])
            yield from loaded if bucket % 2 else [worst_first(pl.concat(loaded))]
