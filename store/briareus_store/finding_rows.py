"""A finding as a row of its table."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from briareus.checks.reasons import Finding
from briareus.table.rows import Rows
from briareus_store import tables
from briareus_store.database import insert_many
from briareus_store.inserting import Positions

_table = tables.findings


def add(connection: sa.Connection, job_id: str, positions: Positions, findings: Sequence[Finding]) -> None:
    insert_many(connection, _table, [(job_id, own.row, positions[own.column], *_fields(own)) for own in findings])


def remove(connection: sa.Connection, job_id: str, rows: Rows) -> None:
    among = _table.c.row_number.between(rows.start + 1, rows.start + len(rows))
    connection.execute(_table.delete().where(_table.c.job_id == job_id, among))


def _fields(own: Finding) -> tuple[Any, ...]:
    """In the order of the table's columns, after its key. A cell is stored either as a number or as text."""
    cells = own.value, own.expected, own.low, own.high
    numbers, texts = cells, (None,) * 4
    if isinstance(own.value, str) or isinstance(own.expected, str):
        numbers, texts = zip(*((None, cell) if isinstance(cell, str) else (cell, None) for cell in cells), strict=True)
    verdict = own.score, own.flagged, to_json(own.alternatives).decode(), own.slip, own.reason
    return own.line, own.key, own.column, *numbers, own.deviation, *texts, *verdict


def finding(stored: Sequence[Any]) -> Finding:
    _, row, _, line, key, column, *cells, score, flagged, alternatives, slip, reason = stored
    value, expected, low, high = (
        text if number is None else number for number, text in zip(cells[:4], cells[5:], strict=True)
    )
    rivals = from_json(alternatives)
    return Finding(row, line, key, column, value, expected, low, high, cells[4], score, flagged, rivals, slip, reason)


# JSON comes as text, since the driver takes longer over it than over all the rest of a finding.
SELECT = sa.select(*(sa.cast(own, sa.Text) if own.name == "alternatives" else own for own in _table.c))
