"""Records sent for scoring, read by a job's columns. Plain Python, as polars costs more than a record does."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from briareus.documents import Notice
from briareus.errors import suggestion
from briareus.table.cells.numbers import LARGEST
from briareus.table.cells.values import coded_values, date_cell, label_cell, number_cell
from briareus.table.columns import NEW_LEVEL, STRAY, Column
from briareus.table.grid import spelled
from briareus.table.names import bare_name, column_name
from briareus.table.rows import NO_CELLS, UNREADABLE, Rows

Record = Mapping[str, object]

_QUOTED_LENGTH = 40


def read_records(records: Sequence[Record], columns: list[Column]) -> tuple[Rows, list[list[Notice]]]:
    """The rows, whose lines count from 1, and each record's notices. No record affects another."""
    notices: list[list[Notice]] = [[] for _ in records]
    known = {column.name for column in columns}
    records = [
        record if record.keys() <= known else _renamed(record, tuple(sorted(known)), own)
        for record, own in zip(records, notices, strict=True)
    ]
    cells, keys = {}, None
    unreadable: list[tuple[int, str, str]] = []
    new_labels: list[tuple[int, str, str]] = []
    for column in columns:
        name = column.name
        if column.role == "key":
            keys = pl.Series([spelled(record.get(name)) or None for record in records], dtype=pl.String)
        elif column.usable:
            values = _cells([record.get(name) for record in records], column)
            mark, listed = (NEW_LEVEL, new_labels) if column.nominal else (STRAY, unreadable)
            for row in [row for row, value in enumerate(values) if value == mark] if mark in values else ():
                text = spelled(records[row][name]) or ""
                listed.append((row + 1, name, text))
                notices[row].append(_bad_cell_notice(column, text))
                values[row] = NEW_LEVEL if column.nominal else math.nan
            cells[name] = np.array(values, dtype=np.float64)
    lines = np.arange(1, len(records) + 1)
    return Rows(cells, lines, keys, _frame(unreadable), new_labels=_frame(new_labels)), notices


def _cells(values: list[object], column: Column) -> list[float]:
    if column.nominal:
        codes = {} if column.missing_codes else column.level_codes
        return [codes[v] if type(v) is str and v in codes else _cell(v, column) for v in values]
    if column.type == "datetime":
        cells = [_cell(value, column) for value in values]
    else:
        cells = [
            v + 0.0 if (type(v) is float or type(v) is int) and -LARGEST <= v <= LARGEST else _cell(v, column)
            for v in values
        ]
    coded = coded_values(column)
    return [math.nan if cell in coded else cell for cell in cells] if coded else cells


def _cell(value: object, column: Column) -> float:
    if (text := spelled(value)) is None:
        return math.nan
    if column.nominal:
        return label_cell(text, column)
    if column.type == "datetime":
        return date_cell(text, column)
    number = float(value) if isinstance(value, np.floating) else number_cell(text, column)
    return STRAY if abs(number) > LARGEST else number + 0.0


def _renamed(record: Record, known: tuple[str, ...], notices: list[Notice]) -> Record:
    """The record under the columns' own names, which a field may miss by letter case, spaces or underscores."""
    renamed = dict(record)
    for field in sorted(record.keys() - known):
        name, notice = _column_for(field[:200], known)
        if name is None or name in renamed:
            notices.append(notice)
        else:
            renamed[name] = record[field]
    return renamed


# A misspelt field is usually misspelt in every record, and finding the nearest name is slow.
@lru_cache(maxsize=256)
def _column_for(field: str, known: tuple[str, ...]) -> tuple[str | None, Notice]:
    field = column_name(field)
    message = f"There is no column named {field!r}, so that field is not checked.{suggestion(field, known)}"
    name = next((name for name in known if bare_name(name) == bare_name(field)), None)
    return name, Notice(code="unknown_field", column=field, message=message)


def _bad_cell_notice(column: Column, text: str) -> Notice:
    quoted = repr(text[:_QUOTED_LENGTH])
    if column.nominal:
        return Notice(code="new_label", column=column.name, message=f"{quoted} is a new label for {column.name}.")
    kind, cure = ("one date", " Write it like 2026-03-10.") if column.type == "datetime" else ("a number", "")
    message = f"{quoted} cannot be read as {kind} for {column.name}.{cure}"
    return Notice(code="unreadable_value", column=column.name, message=message)


def _frame(cells: list[tuple[int, str, str]]) -> pl.DataFrame:
    return pl.DataFrame(sorted(cells), UNREADABLE, orient="row") if cells else NO_CELLS
