"""Reads a text file with Python's `csv`."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.errors import LimitExceeded, UnreadableFile
from briareus.table.formats.delimited.separators import find_separator
from briareus.table.grid import without_blanks
from briareus.table.limits import Limits

_LONGEST_LINE = 2**24
_BATCH_CELLS = 200_000

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))


@dataclass(frozen=True)
class Body:
    """Where a file's rows of data are."""

    text: bytes
    separator: str
    lines_above: int
    width: int


@dataclass(frozen=True)
class Parsed:
    cells: list[pl.Series]
    fields: Ints | None = None
    """How many each row has. None if all have the table's width."""
    overfull: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows, from 0, that have a filled cell beyond that width."""


def read_head(text: bytes, rows: int, separator: str | None, limits: Limits) -> tuple[str, list[list[str]], list[int]]:
    """The separator; the first rows; and how many lines of text come before each."""
    lines, size = [], 0
    for line in islice(_lines(text), rows):
        lines.append(line)
        if (size := size + len(line)) > _LONGEST_LINE:
            break
    head, ends = [], [0]
    try:
        separator = separator or find_separator(lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for record in reader:
            limits.require("columns", len(record) - 1)  # less one, for a trailing separator
            head.append(record)
            ends.append(reader.line_num)
    except csv.Error:
        raise _open_quote(len(head) + 1) from None
    return separator, head, ends


def read_carefully(body: Body, first_row: int, last_row: int | None, limits: Limits) -> Parsed:
    parts = [[pl.Series(dtype=pl.String)] for _ in range(body.width)]
    fields, overfull, rows = [np.empty(0, np.int64)], [], 0
    records = islice(_records(body, first_row), last_row and max(0, last_row - first_row + 1))
    while True:
        # In one flat list, as the garbage collector would go over a list for each row again and again.
        flat, counts = [], []
        for record in islice(records, _BATCH_CELLS // body.width + 1):
            counts.append(len(record))
            if len(record) != body.width:
                if "".join(record[body.width :]).strip():
                    overfull.append(rows + len(counts) - 1)
                record = (record + [""] * body.width)[: body.width]
            flat += record
        if not counts:
            cells = [without_blanks(pl.concat(parts.pop(0), rechunk=True)) for _ in range(body.width)]
            return Parsed(cells, np.concatenate(fields), np.array(overfull, np.int64))
        limits.require_shape(rows := rows + len(counts), body.width)
        fields.append(np.array(counts))
        for place, column in enumerate(parts):
            column.append(pl.Series(flat[place :: body.width], dtype=pl.String))


def _records(body: Body, line: int) -> Iterator[list[str]]:
    # An added last line is swallowed if a quote is left open, which `csv` would otherwise let pass.
    lines = chain(islice(_lines(body.text), body.lines_above, None), ["\0"])
    try:
        for record in csv.reader(lines, delimiter=body.separator, skipinitialspace=True):
            if record and record[-1].endswith("\0"):
                if record == ["\0"]:
                    return
                break
            yield record
            line += 1
    except csv.Error:
        pass
    raise _open_quote(line)


def _lines(text: bytes) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    for line in iter(partial(stream.readline, _LONGEST_LINE), ""):
        if len(line) == _LONGEST_LINE:
            raise LimitExceeded(f"A line has more than {_LONGEST_LINE:,} characters; check that the file is a table.")
        yield line


def _open_quote(line: int) -> UnreadableFile:
    return UnreadableFile(f'Line {line} opens a quote (") that is never closed. Close it, or remove it.')
