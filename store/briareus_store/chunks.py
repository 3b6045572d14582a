"""Rows and their results, to and from chunks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVarTuple

import numpy as np
import polars as pl
import sqlalchemy as sa

from briareus.arrays import Floats
from briareus.fitted import Applied
from briareus.pipeline.workspace import CHUNK_ROWS
from briareus.table.rows import UNREADABLE, Rows
from briareus_store import tables
from briareus_store.inserting import Positions, Record

Ts = TypeVarTuple("Ts")


def of_rows(rows: Rows, positions: Positions) -> Iterator[Record]:
    unreadable = defaultdict(list)
    for cell in rows.unreadable.iter_rows():
        unreadable[(cell[0] - 1) // CHUNK_ROWS].append(cell)
    for chunk, part in _parts(rows):
        keys = None if rows.keys is None else rows.keys[part].to_list()
        yield (
            tables.row_chunks,
            {"chunk": chunk, "lines": rows.lines[part], "keys": keys, "unreadable": unreadable[chunk]},
        )
        for name, cells in rows.cells.items():
            yield tables.cell_chunks, {"chunk": chunk, "position": positions[name], "cells": cells[part]}


def of_applied(rows: Rows, applied: Applied, positions: Positions) -> Iterator[Record]:
    for name, errors in applied.errors.items():
        for chunk, part in _parts(rows):
            values = {"predicted": applied.predicted[name][part], "quantile_error": errors[part]}
            largest = float(np.fmax.reduce(errors[part], initial=-1))
            yield tables.error_chunks, {"chunk": chunk, "position": positions[name], "largest": largest, **values}


def load_rows(connection: sa.Connection, job_id: str, chunks: range, positions: Positions) -> Rows:
    """The given chunks, with the cells of the given columns."""
    table = tables.row_chunks
    found = connection.execute(_within(table.select(), table, job_id, chunks)).all()
    has_keys = found and found[0].keys is not None
    return Rows(
        cells=_load(connection, tables.cell_chunks.c.cells, job_id, chunks, positions),
        lines=np.concatenate([np.empty(0), *(chunk.lines for chunk in found)]).astype(np.int64),
        keys=pl.Series([key for chunk in found for key in chunk.keys], dtype=pl.String) if has_keys else None,
        unreadable=pl.DataFrame([cell for chunk in found for cell in chunk.unreadable], UNREADABLE, orient="row"),
        start=chunks.start * CHUNK_ROWS,
    )


def load_applied(connection: sa.Connection, job_id: str, chunks: range, positions: Positions) -> Applied:
    predicted = _load(connection, tables.error_chunks.c.predicted, job_id, chunks, positions)
    return Applied(predicted, load_errors(connection, job_id, chunks, positions))


def load_errors(connection: sa.Connection, job_id: str, chunks: range, positions: Positions) -> dict[str, Floats]:
    return _load(connection, tables.error_chunks.c.quantile_error, job_id, chunks, positions)


def load_keys(connection: sa.Connection, job_id: str, numbers: list[int]) -> pl.Series:
    """Of the rows with these numbers."""
    table, by_chunk = tables.row_chunks, defaultdict(list)
    keys: dict[int, str | None] = {}
    for number in numbers:
        by_chunk[(number - 1) // CHUNK_ROWS].append(number)
    query = sa.select(table.c["keys"]).where(table.c.job_id == job_id, table.c.chunk == sa.bindparam("chunk"))
    for chunk, own in by_chunk.items():
        if (stored := connection.scalar(query, {"chunk": chunk})) is None:
            break
        keys |= {number: stored[(number - 1) % CHUNK_ROWS] for number in own}
    return pl.Series("key", [keys.get(number) for number in numbers], pl.String)


def _parts(rows: Rows) -> Iterator[tuple[int, slice]]:
    for start in range(0, len(rows), CHUNK_ROWS):
        yield (rows.start + start) // CHUNK_ROWS, slice(start, start + CHUNK_ROWS)


def _within(query: sa.Select[*Ts], table: sa.Table, job_id: str, chunks: range) -> sa.Select[*Ts]:
    among = table.c.chunk.between(chunks.start, chunks.stop - 1)
    return query.where(table.c.job_id == job_id, among).order_by(table.c.chunk)


def _load(
    connection: sa.Connection, field: sa.Column[Floats], job_id: str, chunks: range, positions: Positions
) -> dict[str, Floats]:
    table = field.table
    query = sa.select(table.c.position, field).where(table.c.position.in_(positions.values()))
    pieces = {position: [np.empty(0)] for position in positions.values()}
    for position, values in connection.execute(_within(query, table, job_id, chunks)):
        pieces[position].append(values)
    return {name: np.concatenate(pieces[position]) for name, position in positions.items()}
