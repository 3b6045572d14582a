"""A finished job's subset searches and studies."""

from collections.abc import Sequence
from typing import TypeVar

import sqlalchemy as sa

from briareus.errors import UnknownColumn
from briareus.learners.subsets.search import SubsetSearch
from briareus.learners.subsets.study import Study
from briareus.pipeline import slots
from briareus_store import tables
from briareus_store.paging import POSITION_CURSOR, Page, from_cursor, to_cursor
from briareus_store.workspace import load_document

Item = TypeVar("Item", SubsetSearch, Study)


def load(connection: sa.Connection, job_id: str) -> slots.Searches:
    table = tables.documents
    query = sa.select(table.c.part).where(table.c.job_id == job_id, table.c.slot == slots.SEARCHES.name)
    parts = connection.scalars(query).all()
    return slots.Searches.merged([load_document(connection, job_id, slots.SEARCHES, part) for part in parts])


def page(items: Sequence[Item], column: str | None, limit: int, cursor: str | None) -> Page[Item]:
    if column is not None:
        names = [item.column for item in items]
        if column not in names:
            raise UnknownColumn(column, names, "searched output")
        items = [items[names.index(column)]]
    start = 0 if cursor is None else from_cursor(cursor, POSITION_CURSOR)
    following = to_cursor(start + limit) if start + limit < len(items) else None
    return Page(items=list(items[start : start + limit]), total=len(items), next_cursor=following)
