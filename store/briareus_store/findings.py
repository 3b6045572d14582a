"""Findings, to and from their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from briareus.checks.findings import Finding
from briareus.errors import UnknownColumn
from briareus.table.rows import Rows
from briareus_store import tables
from briareus_store.database import Database, insert_many
from briareus_store.inserting import Positions
from briareus_store.jobs import Job
from briareus_store.paging import RANK_CURSOR, from_cursor, to_cursor

BATCH = 10_000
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


def _finding(stored: Sequence[Any]) -> Finding:
    _, row, _, line, key, column, *cells, score, flagged, alternatives, slip, reason = stored
    value, expected, low, high = (
        text if number is None else number for number, text in zip(cells[:4], cells[5:], strict=True)
    )
    rivals = from_json(alternatives)
    return Finding(row, line, key, column, value, expected, low, high, cells[4], score, flagged, rivals, slip, reason)


# JSON comes as text, since the driver takes longer over it than over all the rest of a finding.
_SELECT = sa.select(*(sa.cast(own, sa.Text) if own.name == "alternatives" else own for own in _table.c))


@dataclass(frozen=True)
class FindingQuery:
    """Highest score first."""

    database: Database
    job: Job
    min_score: float | None
    """None takes every finding that is stored."""
    column: str | None = None
    row: int | None = None
    min_deviations: dict[str, float] = field(default_factory=dict)

    def require_known_columns(self) -> None:
        if names := {*self.min_deviations, *([] if self.column is None else [self.column])}:
            query = sa.select(tables.columns.c.column_name).where(tables.columns.c.job_id == self.job.id)
            with self.database.read() as connection:
                known = connection.scalars(query).all()
            for name in names.difference(known):
                raise UnknownColumn(name, known)

    def page(self, limit: int, cursor: str | None) -> tuple[list[Finding], str | None]:
        query = _SELECT.where(*self._conditions())
        if cursor is not None:
            score, row, position = from_cursor(cursor, RANK_CURSOR)
            later = sa.tuple_(_table.c.row_number, _table.c.position) > (row, position)
            query = query.where(_table.c.score <= score, (_table.c.score < score) | later)
        query = query.order_by(_table.c.score.desc(), _table.c.row_number, _table.c.position).limit(limit + 1)
        with self.database.read() as connection:
            rows = connection.execute(query).all()
        last = rows[limit - 1] if len(rows) > limit else None
        following = to_cursor((last.score, last.row_number, last.position)) if last else None
        return list(map(_finding, rows[:limit])), following

    def total(self) -> int:
        summary = self.job.summary
        if summary and self.min_score == summary.threshold and self.row is None and not self.min_deviations:
            return sum(count for name, count in summary.flagged_cells.items() if self.column in (None, name))
        with self.database.read() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(*self._conditions())) or 0

    def batches(self) -> Iterator[Sequence[Finding]]:
        """Every match; at least one batch."""
        batch, cursor = self.page(BATCH, None)
        yield batch
        while cursor:
            batch, cursor = self.page(BATCH, cursor)
            yield batch

    def _conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        yield _table.c.job_id == self.job.id
        if self.min_score is not None:
            yield _table.c.score >= self.min_score
        if self.column is not None:
            yield _table.c.column_name == self.column
        if self.row is not None:
            yield _table.c.row_number == self.row
        for name, least in self.min_deviations.items():
            yield (_table.c.column_name != name) | _table.c.deviation.is_(None) | (_table.c.deviation >= least)


def flagged(database: Database, job: Job) -> Iterator[Finding]:
    assert job.summary is not None
    return chain.from_iterable(FindingQuery(database, job, job.summary.threshold).batches())
