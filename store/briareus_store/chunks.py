"""Rows and their results, to and from chunks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from briareus.arrays import Floats
from briareus.fitted import Applied
from briareus.pipeline.workspace import CHUNK_ROWS
from briareus.row_errors import error_frame, worst_first
from briareus.table.rows import UNREADABLE, Rows
from briareus_store import findings, tables

# A first page of worst errors up to this long needs no scan.
WORST_KEPT = 200

# A table, and one of its rows less the job's id.
Record = tuple[sa.Table, dict[str, Any]]
# Each column's place in the table, by name.
Positions = dict[str, int]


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
    for finding in applied.checked.findings if applied.checked else ():
        yield tables.findings, findings.record(finding, positions[finding.column])
    for name, errors in applied.errors.items():
        for chunk, part in _parts(rows):
            values = {"predicted": applied.predicted[name][part], "quantile_error": errors[part]}
            largest = float(np.fmax.reduce(errors[part], initial=-1))
            yield (
                tables.error_chunks,
                {"chunk": chunk, "position": positions[name], "largest": largest, **values},
            )
        frame = error_frame(rows, applied, name, positions[name])
        worst = worst_first(frame.top_k(WORST_KEPT, by=["quantile_error", "row"], reverse=[False, True]))
        values = {field: worst[field].to_numpy() for field in ("row", "actual", "predicted", "quantile_error")}
        place = {"chunk": rows.start // CHUNK_ROWS, "position": positions[name]}
        yield tables.worst_error_chunks, {**place, "key": worst["key"].to_list(), **values}


def load_rows(connection: sa.Connection, job_id: str, chunks: range, positions: Positions) -> Rows:
    """The given chunks, with the cells of the given columns."""
    found = _select(connection, tables.row_chunks, job_id, chunks)
    cells = _select(connection, tables.cell_chunks, job_id, chunks, positions)
    has_keys = found and found[0].keys is not None
    return Rows(
        cells=_joined(cells, "cells", positions),
        lines=np.concatenate([np.empty(0), *(chunk.lines for chunk in found)]).astype(np.int64),
        keys=pl.Series([key for chunk in found for key in chunk.keys], dtype=pl.String) if has_keys else None,
        unreadable=pl.DataFrame([cell for chunk in found for cell in chunk.unreadable], UNREADABLE, orient="row"),
        start=chunks.start * CHUNK_ROWS,
    )


def load_applied(connection: sa.Connection, job_id: str, chunks: range, positions: Positions) -> Applied:
    found = _select(connection, tables.error_chunks, job_id, chunks, positions)
    return Applied(_joined(found, "predicted", positions), _joined(found, "quantile_error", positions))


def _parts(rows: Rows) -> Iterator[tuple[int, slice]]:
    for start in range(0, len(rows), CHUNK_ROWS):
        yield (rows.start + start) // CHUNK_ROWS, slice(start, start + CHUNK_ROWS)


def _select(
    connection: sa.Connection, table: sa.Table, job_id: str, chunks: range, positions: Positions | None = None
) -> Sequence[sa.Row[Any]]:
    query = table.select().where(table.c.job_id == job_id, table.c.chunk.between(chunks.start, chunks.stop - 1))
    if positions is not None:
        query = query.where(table.c.position.in_(positions.values()))
    return connection.execute(query.order_by(table.c.chunk)).all()


def _joined(found: Sequence[sa.Row[Any]], field: str, positions: Positions) -> dict[str, Floats]:
    pieces = {position: [np.empty(0)] for position in positions.values()}
    for chunk in found:
        pieces[chunk.position].append(getattr(chunk, field))
    return {name: np.concatenate(pieces[position]) for name, position in positions.items()}
