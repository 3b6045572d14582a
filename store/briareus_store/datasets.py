"""Uploaded files. They live in the database, so that workers need share no disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, BinaryIO

import sqlalchemy as sa

from briareus.documents import Document
from briareus.errors import UnreadableFile
from briareus_store import files, tables
from briareus_store.column_types import now
from briareus_store.database import Database, clock, give_way
from briareus_store.errors import NotFound, Unavailable
from briareus_store.paging import ID_CURSOR, Page, new_id, page_of_rows
from briareus_store.tables import datasets

# An upload that has stored nothing for this long was cut short, and is purged.
ABANDONED_SECONDS = 300


class Dataset(Document):
    """An uploaded table."""

    id: str
    filename: str
    bytes: int
    created_at: datetime


@contextmanager
def adding(database: Database, owner: str, filename: str, file: BinaryIO) -> Iterator[tuple[sa.Connection, Dataset]]:
    """Store a file, in as many short transactions as it needs, and yield inside the last.

    The dataset has no owner before that one, so nobody sees it unless the caller's own writes succeed too.
    """
    size = file.seek(0, 2)
    if not size:
        raise UnreadableFile("The file is empty. Send a table with a header and some rows.")
    dataset = Dataset(id=new_id(), filename=printable(filename), bytes=size, created_at=now())
    try:
        for chunks, last in files.batches(file):
            with database.write() as connection:
                _store(connection, dataset, chunks, owner if last else None)
                if last:
                    yield connection, dataset
                    return
            give_way()
    except Exception:
        # Its room is wanted at once if the disk is full.
        with suppress(Unavailable), database.write() as connection:
            connection.execute(datasets.update().filter_by(id=dataset.id, owner=None).values(purge_at=0))
        raise


def _store(connection: sa.Connection, dataset: Dataset, chunks: list[dict[str, Any]], owner: str | None) -> None:
    state = {"owner": owner, "purge_at": None if owner else clock(connection) + ABANDONED_SECONDS}
    alive = datasets.update().where(datasets.c.id == dataset.id, datasets.c.purge_at > clock(connection))
    if chunks[0]["chunk"] == 0:
        connection.execute(datasets.insert().values(state), dataset.model_dump())
    elif not connection.execute(alive.values(state)).rowcount:
        raise Unavailable("Storing the upload stalled; send it again.")
    connection.execute(tables.upload_chunks.insert().values(dataset_id=dataset.id), chunks)


def printable(filename: str) -> str:
    return "".join(filter(str.isprintable, filename))[:255]


def get(connection: sa.Connection, owner: str, dataset_id: str, lock: bool = False) -> Dataset:
    query = datasets.select().where(datasets.c.id == dataset_id, datasets.c.owner == owner)
    row = connection.execute(query.with_for_update() if lock else query).first() if dataset_id.isalnum() else None
    if row is None:
        raise NotFound(f"There is no dataset {dataset_id!r}.")
    return Dataset.model_validate(row._mapping)


def page(connection: sa.Connection, owner: str, limit: int, cursor: str | None) -> Page[Dataset]:
    query = datasets.select().where(datasets.c.owner == owner)
    rows, total, following = page_of_rows(connection, query, datasets.c.id, ID_CURSOR, limit, cursor, descending=True)
    return Page(items=[Dataset.model_validate(row._mapping) for row in rows], total=total, next_cursor=following)


def content(database: Database, dataset_id: str) -> bytes:
    with database.read() as connection:
        size = connection.execute(sa.select(datasets.c.bytes).where(datasets.c.id == dataset_id)).scalar_one()
    # Joining a list would hold the file twice; a BytesIO gives up its buffer without a copy.
    whole = io.BytesIO()
    whole.writelines(files.read(database, tables.upload_chunks, size, dataset_id=dataset_id))
    return whole.getvalue()
