"""Where a job's steps find their inputs and leave their results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar, cast

import polars as pl

from briareus.documents import Document
from briareus.fitted import Applied
from briareus.options import Options
from briareus.table.limits import Limits
from briareus.table.rows import Rows

D = TypeVar("D", bound=Document)

# Blocks of rows begin at multiples of this, so that a store can keep rows in chunks of that size.
CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Slot(Generic[D]):
    """The name and type of a document that one stage leaves for later ones; one for each of its parts."""

    name: str
    kind: type[D]


class Workspace(Protocol):
    """Steps are deterministic, so whatever is put twice is the same both times."""

    options: Options
    limits: Limits

    def source(self) -> bytes | pl.DataFrame: ...

    def put(self, slot: Slot[D], document: D, part: int = 0) -> None: ...

    def get(self, slot: Slot[D], part: int = 0) -> D: ...

    def put_rows(self, rows: Rows) -> None:
        """The whole typed table."""

    def rows(self, start: int, stop: int) -> Rows: ...

    def put_applied(self, rows: Rows, applied: Applied) -> None: ...


@dataclass
class MemoryWorkspace:
    table: bytes | pl.DataFrame | Rows
    options: Options
    limits: Limits
    _documents: dict[tuple[str, int], Document] = field(default_factory=dict)
    _applied: dict[int, tuple[Rows, Applied]] = field(default_factory=dict)

    def source(self) -> bytes | pl.DataFrame:
        assert not isinstance(self.table, Rows)
        return self.table

    def put(self, slot: Slot[D], document: D, part: int = 0) -> None:
        self._documents[slot.name, part] = document

    def get(self, slot: Slot[D], part: int = 0) -> D:
        return cast(D, self._documents[slot.name, part])

    def put_rows(self, rows: Rows) -> None:
        self.table = rows

    def rows(self, start: int, stop: int) -> Rows:
        assert isinstance(self.table, Rows)
        return self.table.block(start, stop)

    def put_applied(self, rows: Rows, applied: Applied) -> None:
        self._applied[rows.start] = rows, applied

    def blocks(self) -> Iterator[tuple[Rows, Applied]]:
        return (self._applied[start] for start in sorted(self._applied))
