"""Findings, to and from their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from briareus.checks.findings import Finding
from briareus.errors import UnknownColumn
from briareus_store import tables
from briareus_store.database import Database
from briareus_store.paging import from_cursor, to_cursor

BATCH = 10_000
# Each is stored as a number or, for labels, dates and unreadable cells, as text in a field of its own.
_CELLS = ("value", "expected", "low", "high")

_Count = Annotated[int, Field(ge=0, lt=2**31)]
_PLACE = TypeAdapter(tuple[Annotated[float, Field(allow_inf_nan=False)], _Count, _Count])
_table = tables.findings


def record(finding: Finding, position: int) -> dict[str, Any]:
    row = finding._asdict()
    row["position"], row["row_number"], row["column_name"] = position, row.pop("row"), row.pop("column")
    for name in _CELLS:
        row[name], row[f"{name}_text"] = (None, row[name]) if isinstance(row[name], str) else (row[name], None)
    return row


def _finding(row: sa.Row[Any]) -> Finding:
    fields = row._asdict()
    fields["row"], fields["column"] = row.row_number, row.column_name
    for name in _CELLS:
        fields[name] = fields[f"{name}_text"] if fields[name] is None else fields[name]
    return Finding._make(fields[name] for name in Finding._fields)


@dataclass(frozen=True)
class FindingQuery:
    """Highest score first."""

    database: Database
    job_id: str
    min_score: float | None
    """None takes every finding that is stored."""
    column: str | None = None
    row: int | None = None
    min_deviations: dict[str, float] = field(default_factory=dict)

    def require_known_columns(self) -> None:
        if names := {*self.min_deviations, *([] if self.column is None else [self.column])}:
            query = sa.select(tables.columns.c.column_name).where(tables.columns.c.job_id == self.job_id)
            with self.database.read() as connection:
                known = connection.scalars(query).all()
            for name in names.difference(known):
                raise UnknownColumn(name, known)

    def page(self, limit: int, cursor: str | None) -> tuple[list[Finding], str | None]:
        query = _table.select().where(*self._conditions())
        if cursor is not None:
            score, row, position = from_cursor(cursor, _PLACE)
            later = sa.tuple_(_table.c.row_number, _table.c.position) > (row, position)
            query = query.where(_table.c.score <= score, (_table.c.score < score) | later)
        query = query.order_by(_table.c.score.desc(), _table.c.row_number, _table.c.position).limit(limit + 1)
        with self.database.read() as connection:
            rows = connection.execute(query).all()
        last = rows[limit - 1] if len(rows) > limit else None
        return list(map(_finding, rows[:limit])), to_cursor(
            (last.score, last.row_number, last.position)
        ) if last else None

    def total(self) -> int:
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
        yield _table.c.job_id == self.job_id
        if self.min_score is not None:
            yield _table.c.score >= self.min_score
        if self.column is not None:
            yield _table.c.column_name == self.column
        if self.row is not None:
            yield _table.c.row_number == self.row
        for name, least in self.min_deviations.items():
            yield (_table.c.column_name != name) | _table.c.deviation.is_(None) | (_table.c.deviation >= least)
