"""Stable names for jobs. Each owner has names of its own."""

import re
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from briareus.documents import Document
from briareus.errors import InvalidOptions
from briareus_store import jobs
from briareus_store.column_types import now
from briareus_store.database import insert
from briareus_store.errors import NotFound
from briareus_store.paging import ID, Page, page_of_rows
from briareus_store.tables import aliases

_NAME = TypeAdapter[str](Annotated[str, Field(pattern=f"^{jobs.NAME}$")])


class Alias(Document):
    """A stable name for a job."""

    name: str = Field(examples=["orders"])
    job_id: str
    updated_at: datetime


def put(connection: sa.Connection, owner: str, name: str, job_name: str) -> Alias:
    """Create or move an alias. Locking the job keeps it from being deleted meanwhile."""
    if re.fullmatch(ID, name):
        raise InvalidOptions("An alias cannot have the form of a job's id; choose a word.")
    job = jobs.require_results(jobs.get(connection, owner, job_name, lock=True))
    alias = Alias(name=name, job_id=job.id, updated_at=now())
    creating = insert(connection, aliases).values(owner=owner, **dict(alias))
    connection.execute(creating.on_conflict_do_update(index_elements=aliases.primary_key, set_=dict(alias)))
    return alias


def get(connection: sa.Connection, owner: str, name: str) -> Alias:
    row = connection.execute(aliases.select().where(aliases.c.owner == owner, aliases.c.name == name)).first()
    if row is None:
        raise NotFound(f"There is no alias {name!r}.")
    return Alias.model_validate(row._mapping)


def page(connection: sa.Connection, owner: str, limit: int, cursor: str | None) -> Page[Alias]:
    query = aliases.select().where(aliases.c.owner == owner)
    rows, total, following = page_of_rows(connection, query, aliases.c.name, _NAME, limit, cursor)
    return Page(items=[Alias.model_validate(row._mapping) for row in rows], total=total, next_cursor=following)


def delete(connection: sa.Connection, owner: str, name: str) -> None:
    get(connection, owner, name)
    connection.execute(aliases.delete().where(aliases.c.owner == owner, aliases.c.name == name))
