"""Files in chunks, and those that workers build on demand for a job that has succeeded."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import sqlalchemy as sa

from briareus.documents import Document
from briareus_store import ledger, tables
from briareus_store.database import Database, give_way
from briareus_store.tables import file_chunks, files

CHUNK_BYTES = 2**20
CHUNKS_PER_WRITE = 8


class Failure(Document):
    code: str
    detail: str


class BuiltFile(Document):
    """The outcome of a step run on demand: the file's size, or why there is none."""

    bytes: int | None
    error: Failure | None


def batches(file: BinaryIO) -> Iterator[tuple[list[dict[str, Any]], bool]]:
    """A file's chunks, a transaction's worth at a time, and whether they are the last."""
    count = _chunk_count(file.seek(0, 2))
    file.seek(0)
    for start in range(0, count, CHUNKS_PER_WRITE):
        stop = min(start + CHUNKS_PER_WRITE, count)
        yield [{"chunk": chunk, "content": file.read(CHUNK_BYTES)} for chunk in range(start, stop)], stop == count


def read(database: Database, table: sa.Table, size: int, **key: str) -> Iterator[bytes]:
    """A file's chunks in order, with no connection held between them. It raises if the file goes meanwhile."""
    query = sa.select(table.c.content).filter_by(**key).where(table.c.chunk == sa.bindparam("chunk"))
    for chunk in range(_chunk_count(size)):
        with database.read() as connection:
            content = connection.execute(query, {"chunk": chunk}).scalar_one()
        yield content


def built(connection: sa.Connection, job_id: str, name: ledger.Task) -> BuiltFile | None:
    row = connection.execute(files.select().filter_by(job_id=job_id, name=name)).first()
    return BuiltFile.model_validate(row._mapping) if row else None


def order(connection: sa.Connection, job_id: str, name: ledger.Task) -> int:
    """Have a locked job's file built, unless it is built or under way. Returns the number of new steps."""
    connection.execute(files.delete().filter_by(job_id=job_id, name=name).where(files.c.error.is_not(None)))
    return 0 if built(connection, job_id, name) else ledger.add_on_demand(connection, job_id, name)


def write_ahead(database: Database, claim: ledger.Claim, file: BinaryIO) -> tuple[sa.Table, dict[str, Any]]:
    """Store a step's file, and return the record that publishes it."""
    key = {"job_id": claim.job_id, "name": claim.stage}
    for chunks, _ in batches(file):
        with database.write() as connection:
            if chunks[0]["chunk"] == 0:
                # A workbook holds the time of its making, so an earlier attempt's chunks are no use.
                connection.execute(file_chunks.delete().filter_by(**key))
            connection.execute(file_chunks.insert().values(key), chunks)
            ledger.hold(connection, claim)
        give_way()
    return tables.files, {"name": claim.stage, "bytes": file.tell()}


def _chunk_count(size: int) -> int:
    return -(-size // CHUNK_BYTES)
