"""A step's workspace in the database."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Any, BinaryIO, cast

import sqlalchemy as sa

from briareus.documents import Document
from briareus.fitted import Applied
from briareus.pipeline import slots
from briareus.pipeline.plan import Plan
from briareus.pipeline.workspace import CHUNK_ROWS, D, Slot
from briareus.results import Results
from briareus.table.limits import Limits
from briareus.table.rows import Rows
from briareus_store import chunks, datasets, files, jobs, ledger, results, tables
from briareus_store.database import Database
from briareus_store.inserting import insert_records

# Bulk is written ahead in transactions of about this many chunks (8 MB), so that none holds a lock for long.
RECORDS_PER_WRITE = 250
# So many findings take about as long to write as one chunk.
FINDINGS_PER_CHUNK = 20
# Threads that write it while the step goes on. Reading a table is one step, and would leave other cores idle.
WRITERS = 2


class StoredWorkspace:
    """Keeps what a step puts until `commit`, which writes it and finishes the step in one transaction."""

    def __init__(self, database: Database, claim: ledger.Claim, limits: Limits) -> None:
        self._database, self._claim = database, claim
        with database.read() as connection:
            self.job = jobs.of_claim(connection, claim)
        self.options, self.limits = self.job.options, limits
        self._documents = _documents_of(self.job.id)
        self._records: list[chunks.Record] = []
        self._job_fields: dict[str, Any] = {}
        self._writers = ThreadPoolExecutor(WRITERS, "write-ahead")
        self._writes: list[Future[None]] = []

    def source(self) -> bytes:
        return datasets.content(self._database, jobs.require_rows(self.job).dataset_id or "")

    def put(self, slot: Slot[D], document: D, part: int = 0) -> None:
        self._documents[slot.name, part] = document
        if isinstance(document, Results):
            self._job_fields |= document.model_dump(mode="json", include={"summary", "notices"})
            self._records += results.records(document)
            return
        if isinstance(document, Plan):
            self._job_fields["plan"] = document.model_dump(mode="json")
        self._records.append(document_record(slot, document, part))

    def get(self, slot: Slot[D], part: int = 0) -> D:
        if (slot.name, part) not in self._documents:
            with self._database.read() as connection:
                self._documents[slot.name, part] = load_document(connection, self.job.id, slot, part)
        return cast(D, self._documents[slot.name, part])

    def put_rows(self, rows: Rows) -> None:
        self._write_ahead(chunks.of_rows(rows, self._positions()))

    def rows(self, start: int, stop: int) -> Rows:
        wanted, positions = range(start // CHUNK_ROWS, -(-stop // CHUNK_ROWS)), self._positions()
        with self._database.read() as connection:
            return chunks.load_rows(connection, self.job.id, wanted, positions)

    def put_applied(self, rows: Rows, applied: Applied) -> None:
        self._write_ahead(chunks.of_applied(rows, applied, self._positions()))

    def put_file(self, file: BinaryIO) -> None:
        """The result of a step on demand."""
        self._records.append(files.write_ahead(self._database, self._claim, file))

    def commit(self, seconds: float) -> int:
        """Finish the step, which took so long, and return the number of steps that it sets free."""
        self._await_writes(leaving=0)
        with self._database.write() as connection:
            insert_records(connection, self.job.id, self._records)
            if self._job_fields:
                connection.execute(tables.jobs.update().where(tables.jobs.c.id == self.job.id), self._job_fields)
            return ledger.finish(connection, self._claim, seconds)

    def _positions(self) -> chunks.Positions:
        return {column.name: i for i, column in enumerate(self.get(slots.PROFILE).columns) if column.usable}

    def _write_ahead(self, records: Iterable[chunks.Record]) -> None:
        size = 0.0
        for record in records:
            self._records.append(record)
            size += 1 / FINDINGS_PER_CHUNK if record[0] is tables.findings else 1
            if size >= RECORDS_PER_WRITE:
                size = 0
                self._await_writes(leaving=WRITERS)
                self._writes.append(self._writers.submit(self._write, self._records))
                self._records = []

    def _write(self, records: list[chunks.Record]) -> None:
        with self._database.write() as connection:
            insert_records(connection, self.job.id, records)
            ledger.hold(connection, self._claim)

    def _await_writes(self, leaving: int) -> None:
        while len(self._writes) > leaving:
            self._writes.pop(0).result()


def document_record(slot: Slot[D], document: D, part: int = 0) -> chunks.Record:
    content = document.__pydantic_serializer__.to_json(document)
    return tables.documents, {"slot": slot.name, "part": part, "content": content}


def load_document(connection: sa.Connection, job_id: str, slot: Slot[D], part: int = 0) -> D:
    table = tables.documents
    query = sa.select(table.c.content).where(table.c.job_id == job_id, table.c.slot == slot.name, table.c.part == part)
    return slot.kind.model_validate_json(connection.execute(query).scalar_one())


@lru_cache(maxsize=2)
def _documents_of(_job_id: str) -> dict[tuple[str, int], Document]:
    """Documents never change, so a process keeps those of the jobs it last worked on."""
    return {}
