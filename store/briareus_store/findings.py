"""Queries on findings, which are kept in two ways: as worded rows, and as blocks of runners-up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import sqlalchemy as sa

from briareus.arrays import Ints
from briareus.checks.checker import Checker
from briareus.checks.reasons import Finding
from briareus.checks.runners_up import RunnersUp
from briareus.errors import UnknownColumn
from briareus.pipeline import slots
from briareus_store import finding_rows, runners_up, tables
from briareus_store.database import Database
from briareus_store.jobs import Job
from briareus_store.paging import RANK_CURSOR, from_cursor, to_cursor
from briareus_store.workspace import load_document

BATCH = 10_000
_table = tables.findings
# A score, a row and a position.
Rank = tuple[float, int, int]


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
        after = None if cursor is None else from_cursor(cursor, RANK_CURSOR)
        ranked = self._worded(limit + 1, after) + (self._unworded.first(limit + 1, after) if self._unworded else [])
        ranked.sort(key=lambda entry: (-entry[0].score, entry[0].row, entry[1]))
        last, position = ranked[limit - 1] if len(ranked) > limit else (None, None)
        return [finding for finding, _ in ranked[:limit]], to_cursor((last.score, last.row, position)) if last else None

    def total(self) -> int:
        summary = self.job.summary
        if summary and self.min_score == summary.threshold and self.row is None and not self.min_deviations:
            return sum(count for name, count in summary.flagged_cells.items() if self.column in (None, name))
        with self.database.read() as connection:
            worded = connection.scalar(sa.select(sa.func.count()).where(*self._conditions())) or 0
        return worded + (len(self._unworded.places) if self._unworded else 0)

    def batches(self) -> Iterator[Sequence[Finding]]:
        """Every match; at least one batch."""
        batch, cursor = self.page(BATCH, None)
        yield batch
        while cursor:
            batch, cursor = self.page(BATCH, cursor)
            yield batch

    def _worded(self, count: int, after: Rank | None) -> list[tuple[Finding, int]]:
        query = finding_rows.SELECT.where(*self._conditions())
        if after:
            score, row, position = after
            later = sa.tuple_(_table.c.row_number, _table.c.position) > (row, position)
            query = query.where(_table.c.score <= score, (_table.c.score < score) | later)
        query = query.order_by(_table.c.score.desc(), _table.c.row_number, _table.c.position).limit(count)
        with self.database.read() as connection:
            return [(finding_rows.finding(row), row.position) for row in connection.execute(query)]

    @cached_property
    def _unworded(self) -> "_Unworded | None":
        summary = self.job.summary
        if not summary or summary.threshold is None or self._least >= summary.threshold:
            return None
        with self.database.read() as connection:
            kept = runners_up.load(connection, self.job.id, self.row)
            fitted = load_document(connection, self.job.id, slots.FITTED)
        assert fitted.checker is not None
        columns, suspects = fitted.checker.columns, kept.suspects
        wanted = np.array([self.column in (None, column.name) for column in columns])[suspects["column"]]
        nearest = np.array([0 if column.nominal else self.min_deviations.get(column.name, 0) for column in columns])
        wanted &= (suspects["score"] >= self._least) & (kept.distances >= nearest[suspects["column"]])
        wanted &= self.row is None or suspects["row"] + 1 == self.row
        names = [column.name for column in fitted.columns]
        positions = np.array([names.index(column.name) for column in columns])
        return _Unworded(fitted.checker, kept, np.flatnonzero(wanted), positions)

    @property
    def _least(self) -> float:
        return -np.inf if self.min_score is None else self.min_score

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


@dataclass(frozen=True)
class _Unworded:
    """The runners-up that match a query."""

    checker: Checker
    kept: RunnersUp
    places: Ints
    positions: Ints
    """In the table, of each of the checker's columns."""

    def first(self, count: int, after: Rank | None) -> list[tuple[Finding, int]]:
        score, row, column = (self.kept.suspects[name][self.places] for name in ("score", "row", "column"))
        row, position, later = row + 1, self.positions[column], np.ones(len(row), bool)
        if after:
            later = (row > after[1]) | ((row == after[1]) & (position > after[2]))
            later = (score < after[0]) | ((score == after[0]) & later)
        if later.sum() > count:
            later &= score >= np.partition(score[later], -count)[-count]
        chosen = np.flatnonzero(later)
        chosen = chosen[np.lexsort((position[chosen], row[chosen], -score[chosen]))[:count]]
        return list(zip(self.kept.findings(self.checker, self.places[chosen]), position[chosen].tolist(), strict=True))


def flagged(database: Database, job: Job) -> Iterator[Finding]:
    assert job.summary is not None
    return chain.from_iterable(FindingQuery(database, job, job.summary.threshold).batches())
