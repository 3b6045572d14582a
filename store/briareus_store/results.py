"""A finished job's results about columns: written once, and read a page at a time."""

from collections.abc import Iterator
from typing import TypeVar

import sqlalchemy as sa

from briareus.documents import Document
from briareus.errors import UnknownColumn
from briareus.results import Results
from briareus.selection.result import Selection
from briareus_store import tables
from briareus_store.inserting import Record
from briareus_store.paging import POSITION_CURSOR, Page, page_of_rows

D = TypeVar("D", bound=Document)


def records(results: Results) -> Iterator[Record]:
    positions = {column.name: position for position, column in enumerate(results.columns)}

    def record(table: sa.Table, name: str, item: Document, *sources: Document) -> Record:
        """The table's plain fields repeat the item's, for the sake of SQL users."""
        row = {"position": positions[name], "column_name": name, "document": item.model_dump(mode="json")}
        for source in (item, *sources):
            row |= {field: value for field, value in source if field in table.c}
        return table, row

    yield tables.selections, {"document": results.selection.model_dump(mode="json")}
    yield from (record(tables.columns, column.name, column) for column in results.columns)
    yield from (record(tables.scalings, scaling.column, scaling, scaling.chosen) for scaling in results.scalings)
    yield from (record(tables.models, model.column, model) for model in results.models)
    for position, relation in enumerate(results.relations):
        fields = relation.model_dump(include={"kind", "text", "share"})
        yield tables.relations, {"position": position, "document": relation.model_dump(mode="json"), **fields}


def every(connection: sa.Connection, table: sa.Table, kind: type[D], job_id: str) -> list[D]:
    query = sa.select(table.c.document).where(table.c.job_id == job_id).order_by(table.c.position)
    return [kind.model_validate(document) for document in connection.scalars(query)]


def page(
    connection: sa.Connection,
    table: sa.Table,
    kind: type[D],
    job_id: str,
    column: str | None,
    limit: int,
    cursor: str | None,
) -> Page[D]:
    query = sa.select(table.c.position, table.c.document).where(table.c.job_id == job_id)
    if column is not None:
        names = connection.scalars(query.with_only_columns(table.c.column_name)).all()
        if column not in names:
            raise UnknownColumn(column, names, f"column in {table.name}")
        query = query.where(table.c.column_name == column)
    rows, total, following = page_of_rows(connection, query, table.c.position, POSITION_CURSOR, limit, cursor)
    return Page(items=[kind.model_validate(row.document) for row in rows], total=total, next_cursor=following)


def selection(connection: sa.Connection, job_id: str) -> Selection:
    table = tables.selections
    return Selection.model_validate(connection.scalar(sa.select(table.c.document).where(table.c.job_id == job_id)))
