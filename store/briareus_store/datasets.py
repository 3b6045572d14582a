"""Uploaded files. They live in the database, so that workers need share no disk."""

from datetime import datetime
from typing import Annotated, BinaryIO

import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from briareus.documents import Document
from briareus.errors import UnreadableFile
from briareus_store import ledger, tables
from briareus_store.column_types import now
from briareus_store.database import Database
from briareus_store.errors import NotFound
from briareus_store.paging import Page, new_id, page_of_rows

CHUNK_BYTES = 2**20
ID = TypeAdapter[str](Annotated[str, Field(pattern="^[0-9a-f]{32}$")])


class Dataset(Document):
    id: str
    filename: str
    bytes: int
    created_at: datetime


def add(connection: sa.Connection, filename: str, file: BinaryIO) -> Dataset:
    size = file.seek(0, 2)
    if not size:
        raise UnreadableFile("The file is empty. Send a table with a header and some rows.")
    printable = "".join(filter(str.isprintable, filename))[:255]
    dataset = Dataset(id=new_id(), filename=printable, bytes=size, created_at=now())
    connection.execute(tables.datasets.insert(), dataset.model_dump())
    file.seek(0)
    for chunk, content in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
        connection.execute(
            tables.upload_chunks.insert(), {"dataset_id": dataset.id, "chunk": chunk, "content": content}
        )
    return dataset


def get(connection: sa.Connection, dataset_id: str, lock: bool = False) -> Dataset:
    query = tables.datasets.select().where(tables.datasets.c.id == dataset_id)
    row = connection.execute(query.with_for_update() if lock else query).first() if dataset_id.isalnum() else None
    if row is None:
        raise NotFound(f"There is no dataset {dataset_id!r}.")
    return Dataset.model_validate(row._mapping)


def page(connection: sa.Connection, limit: int, cursor: str | None) -> Page[Dataset]:
    table = tables.datasets
    rows, total, following = page_of_rows(connection, table.select(), table.c.id, ID, limit, cursor, descending=True)
    return Page(items=[Dataset.model_validate(row._mapping) for row in rows], total=total, next_cursor=following)


def content(database: Database, dataset_id: str) -> bytes:
    chunks = tables.upload_chunks
    with database.read() as connection:
        count = -(-get(connection, dataset_id).bytes // CHUNK_BYTES)
        query = sa.select(chunks.c.content).where(chunks.c.dataset_id == dataset_id)
        return b"".join(connection.execute(query.where(chunks.c.chunk == i)).scalar_one() for i in range(count))


def delete(connection: sa.Connection, dataset_id: str) -> None:
    """Remove the upload and its jobs' per-row results; cancel unfinished jobs; keep the models."""
    get(connection, dataset_id, lock=True)
    of_dataset = sa.select(tables.jobs.c.id).where(tables.jobs.c.dataset_id == dataset_id)
    for job_id in connection.scalars(of_dataset.order_by(tables.jobs.c.id).with_for_update()).all():
        ledger.end(connection, job_id, "cancelled")
    for table in tables.PER_ROW:
        connection.execute(table.delete().where(table.c.job_id.in_(of_dataset)))
    connection.execute(tables.datasets.delete().where(tables.datasets.c.id == dataset_id))
