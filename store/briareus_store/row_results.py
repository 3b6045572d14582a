"""Queries on per-row errors. They work through a bounded batch of chunks at a time."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import sqlalchemy as sa

from briareus.arrays import Floats
from briareus.pipeline.workspace import CHUNK_ROWS
from briareus.row_errors import HELD, across_outputs, error_frame, output_positions, worst_first
from briareus.table.columns import Column
from briareus_store import chunks, results, tables, worst_errors
from briareus_store.database import Database
from briareus_store.inserting import Positions
from briareus_store.jobs import Job
from briareus_store.paging import RANK_CURSOR, from_cursor, to_cursor

Order = Literal["worst", "row"]
CELLS_PER_BATCH = 250_000

# A page's entries, how many all the pages have, and the next cursor.
Found = tuple[pl.DataFrame, int, str | None]


@dataclass(frozen=True)
class ErrorQuery:
    database: Database
    job: Job
    columns: list[Column]
    outputs: Positions
    row: int | None
    min_error: float

    @classmethod
    def of(
        cls,
        database: Database,
        job: Job,
        column: str | None = None,
        row: int | None = None,
        min_error: float = 0,
    ) -> "ErrorQuery":
        with database.read() as connection:
            columns = results.every(connection, tables.columns, Column, job.id)
        outputs = output_positions(columns, column)
        return cls(database, job, columns, outputs, row, min_error)

    def page(self, order: Order, limit: int, cursor: str | None) -> Found:
        worst, whole = self._worst()
        found, following = _page([worst], "quantile_error", order, limit, cursor)
        if not whole and (order == "row" or not following):
            batches = self._batches(_first_row(order, cursor))
            found, following = _page(batches, "quantile_error", order, limit, cursor)
        return found, len(worst) if whole else self._count(), following

    def page_of_rows(self, order: Order, by: str, limit: int, cursor: str | None) -> Found:
        """Rows with their median and largest error; `by` names the one that ranks them."""
        batches = (batch.with_columns(position=0) for batch in self._summaries(_first_row(order, cursor)))
        found, following = _page(batches, by, order, limit, cursor)
        with self.database.read() as connection:
            keys = chunks.load_keys(connection, self.job.id, found["row"].to_list())
        assert self.job.summary is not None
        every_row_has_one = self.row is None and self.job.summary.rows in self._sizes()
        total = self.job.summary.rows if every_row_has_one else sum(map(len, self._summaries()))
        return found.with_columns(keys), total, following

    def everything(self, order: Order) -> Iterator[pl.DataFrame]:
        batches = self._batches()
        if order == "row":
            return batches
        models = tables.models
        with self.database.read() as connection:
            found = connection.scalars(sa.select(models.c.document).where(self._in(models))).all()
        percentiles = [error for model in found for error in model["error_percentiles"]] or [0.0]
        buckets = sum(model["rows"] for model in found) // CELLS_PER_BATCH + 1
        return _sorted_on_disk(batches, np.unique(np.quantile(percentiles, np.linspace(0, 1, buckets + 1))))

    def _in(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.job_id == self.job.id) & table.c.position.in_(self.outputs.values())

    def _sizes(self) -> Sequence[int]:
        """How many errors each output has."""
        with self.database.read() as connection:
            return connection.scalars(sa.select(tables.models.c.rows).where(self._in(tables.models))).all()

    def _count(self) -> int:
        if self.min_error == 0:
            return sum(self._sizes())
        return sum(int(np.count_nonzero(own >= self.min_error)) for _, errors in self._errors() for own in errors)

    def _worst(self) -> tuple[pl.DataFrame, bool]:
        """The worst of the matches, found without a scan, and whether there are no others."""
        if self.row is not None:
            return pl.concat(self._batches()), True
        with self.database.read() as connection:
            worst, whole = worst_errors.load(connection, self.job.id, self.outputs)
        matches = self._matching(worst)
        return matches, whole or len(matches) < len(worst)

    def _wanted(self, first_row: int) -> Iterator[range]:
        """The chunks that may hold a match, a bounded batch at a time."""
        table = tables.error_chunks
        query = sa.select(table.c.chunk).distinct().where(self._in(table), table.c.largest >= self.min_error)
        query = query.where(table.c.chunk >= (first_row - 1) // CHUNK_ROWS)
        if self.row is not None:
            query = query.where(table.c.chunk == (self.row - 1) // CHUNK_ROWS)
        with self.database.read() as connection:
            wanted = connection.scalars(query.order_by(table.c.chunk)).all()
        return _runs(wanted, max(1, CELLS_PER_BATCH // (CHUNK_ROWS * len(self.outputs) or 1)))

    def _batches(self, first_row: int = 1) -> Iterator[pl.DataFrame]:
        """Matching errors, in the order of rows and then of positions; at least one batch."""
        yield pl.DataFrame(schema=HELD)
        for run in self._wanted(first_row):
            with self.database.read() as connection:
                rows = chunks.load_rows(connection, self.job.id, run, self.outputs)
                applied = chunks.load_applied(connection, self.job.id, run, self.outputs)
            # In a wide table, even one chunk is many batches.
            size = max(1, CELLS_PER_BATCH // len(self.outputs))
            for start in range(0, len(rows), size):
                yield self._matching(error_frame(rows, applied, self.outputs, slice(start, start + size)))

    def _errors(self, first_row: int = 1) -> Iterator[tuple[int, list[Floats]]]:
        """Only the errors, which are a quarter of what `_batches` reads; with how many rows come before them."""
        for run in self._wanted(first_row):
            with self.database.read() as connection:
                errors = chunks.load_errors(connection, self.job.id, run, self.outputs)
            yield run.start * CHUNK_ROWS, list(errors.values())

    def _summaries(self, first_row: int = 1) -> Iterator[pl.DataFrame]:
        yield across_outputs(0, [])
        for start, errors in self._errors(first_row):
            summaries = across_outputs(start, errors)
            yield summaries if self.row is None else summaries.filter(row=self.row)

    def _matching(self, errors: pl.DataFrame) -> pl.DataFrame:
        errors = errors.filter(pl.col("quantile_error") >= self.min_error)
        return errors if self.row is None else errors.filter(row=self.row)


def _first_row(order: Order, cursor: str | None) -> int:
    return from_cursor(cursor, RANK_CURSOR)[1] if cursor is not None and order == "row" else 1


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
        error, row, position = from_cursor(cursor, RANK_CURSOR)
        after = (pl.col("row") > row) | ((pl.col("row") == row) & (pl.col("position") > position))
        if order == "worst":
            after = (pl.col(by) < error) | ((pl.col(by) == error) & after)
    keys = [-pl.col(by), pl.col("row"), pl.col("position")][order == "row" :]
    kept: list[pl.DataFrame] = []
    for batch in batches:
        if order == "worst" and kept and len(kept[0]) > limit:
            batch = batch.filter(pl.col(by) >= kept[0][by].min())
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
