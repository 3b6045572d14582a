"""A step's workspace in the database."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import islice
from typing import Any, BinaryIO, TypeVar, cast

import sqlalchemy as sa

from briareus.documents import Document
from briareus.fitted import Applied
from briareus.pipeline import slots
from briareus.pipeline.plan import Plan
from briareus.pipeline.workspace import CHUNK_ROWS, D, Slot
from briareus.results import Results
from briareus.table.limits import Limits
from briareus.table.rows import Rows
from briareus_store import (
    chunks,
    datasets,
    files,
    finding_rows,
    jobs,
    ledger,
    results,
    runners_up,
    tables,
    worst_errors,
)
from briareus_store.database import Database
from briareus_store.inserting import Positions, Record, insert_records

# Bulk is written ahead in transactions of about 4 MB, so that none holds a lock for long.
CHUNKS_PER_WRITE, FINDINGS_PER_WRITE = 100, 5000
# Threads that write it while the step goes on. Reading a table is one step, and would leave other cores idle.
WRITERS = 2

T = TypeVar("T")
Write = Callable[[sa.Connection], None]


class StoredWorkspace:
    """Keeps what a step puts until `commit`, which writes it and finishes the step in one transaction."""

    def __init__(self, database: Database, claim: ledger.Claim, limits: Limits) -> None:
        self._database, self._claim = database, claim
        with database.read() as connection:
            self.job = jobs.of_claim(connection, claim)
        self.options, self.limits = self.job.options, limits
        if self.job.ended:
            # A step on demand needs none of them, and needs their room.
            forget_documents()
        self._documents = _documents_of(self.job.id)
        self._records: list[Record] = []
        self._last_writes: list[Write] = []
        self._job_fields: dict[str, Any] = {}
        self._writers = ThreadPoolExecutor(WRITERS, "write-ahead")
        self._writes: list[Future[None]] = []

    def source(self) -> bytes:
        return datasets.content(self._database, jobs.require_rows(self.job).dataset_id or "")

    def put(self, slot: Slot[D], document: D, part: int = 0) -> None:
        self._documents[slot.name, part] = document
        if isinstance(document, Results):
            self._put_results(document)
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
        self._put_chunks(chunks.of_rows(rows, self._positions()))

    def rows(self, start: int, stop: int) -> Rows:
        wanted, positions = range(start // CHUNK_ROWS, -(-stop // CHUNK_ROWS)), self._positions()
        with self._database.read() as connection:
            return chunks.load_rows(connection, self.job.id, wanted, positions)

    def put_applied(self, rows: Rows, applied: Applied) -> None:
        positions = self._positions()
        self._put_chunks(chunks.of_applied(rows, applied, positions))
        self._records += worst_errors.of_block(rows, applied, positions)
        if applied.checked and applied.checked.runners_up:
            self._records.append(runners_up.record(rows.start, applied.checked.runners_up))
        if self._claim.attempt > 1:
            with self._database.write() as connection:
                # The lock comes first, so that an earlier attempt's last write is either seen or refused.
                ledger.hold(connection, self._claim)
                finding_rows.remove(connection, self.job.id, rows)
        found = applied.checked.findings if applied.checked else []
        add = partial(finding_rows.add, job_id=self.job.id, positions=positions)
        self._write_ahead(partial(add, findings=batch) for batch in _batches(found, FINDINGS_PER_WRITE))

    def put_file(self, file: BinaryIO) -> None:
        """The result of a step on demand."""
        self._records.append(files.write_ahead(self._database, self._claim, file))

    def commit(self, seconds: float) -> int:
        """Finish the step, which took so long, and return the number of steps that it sets free."""
        for write in self._writes:
            write.result()
        with self._database.write() as connection:
            for last in self._last_writes:
                last(connection)
            insert_records(connection, self.job.id, self._records)
            if self._job_fields:
                connection.execute(tables.jobs.update().where(tables.jobs.c.id == self.job.id), self._job_fields)
            return ledger.finish(connection, self._claim, seconds)

    def close(self) -> None:
        """Drop the writes that a failed step has left waiting."""
        self._writers.shutdown(cancel_futures=True)

    def _positions(self) -> Positions:
        return {column.name: i for i, column in enumerate(self.get(slots.PROFILE).columns) if column.usable}

    def _put_results(self, found: Results) -> None:
        self._job_fields |= found.model_dump(mode="json", include={"summary", "notices"})
        self._records += results.records(found)
        positions = self._positions()
        counts = {positions[model.column]: model.rows for model in found.models}
        with self._database.read() as connection:
            self._records += worst_errors.merged(connection, self.job.id, counts)

    def _put_chunks(self, records: Iterable[Record]) -> None:
        batches = _batches(records, CHUNKS_PER_WRITE)
        self._write_ahead(partial(insert_records, job_id=self.job.id, records=batch) for batch in batches)

    def _write_ahead(self, writes: Iterable[Write]) -> None:
        """The last goes with the commit, which spares a small job any further transaction."""
        last: list[Write] = []
        for write in writes:
            self._writes += [self._writers.submit(self._write, earlier) for earlier in last]
            last = [write]
        self._last_writes += last

    def _write(self, write: Write) -> None:
        with self._database.write() as connection:
            write(connection)
            ledger.hold(connection, self._claim)


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def document_record(slot: Slot[D], document: D, part: int = 0) -> Record:
    content = document.__pydantic_serializer__.to_json(document)
    return tables.documents, {"slot": slot.name, "part": part, "content": content}


def load_document(connection: sa.Connection, job_id: str, slot: Slot[D], part: int = 0) -> D:
    table = tables.documents
    query = sa.select(table.c.content).where(table.c.job_id == job_id, table.c.slot == slot.name, table.c.part == part)
    return slot.kind.model_validate_json(connection.execute(query).scalar_one())


def forget_documents() -> None:
    _documents_of.cache_clear()


@lru_cache(maxsize=2)
def _documents_of(_job_id: str) -> dict[tuple[str, int], Document]:
    """Documents never change, so a process keeps those of the jobs it last worked on."""
    return {}
