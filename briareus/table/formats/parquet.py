"""Parquet files. Polars does not tell how large one will be once read, so that is first worked out from its headers."""

import io
from collections.abc import Iterator
from typing import Any

import polars as pl

from briareus.errors import UnreadableFile
from briareus.table.formats.frames import frame_grid
from briareus.table.grid import Grid
from briareus.table.limits import Limits
from briareus.table.rows import Dialect

_Struct = dict[int, Any]

# Field numbers in the format's Thrift definition: of the footer, a field, a row group, a column chunk and a page.
_SCHEMA, _ALL_ROWS, _ROW_GROUPS = 2, 3, 4
_TYPE, _WIDTH = 1, 2
_CHUNKS, _ROWS = 1, 3
_METADATA, _PATH, _CHUNK_SIZE, _DATA_START, _DICTIONARY_START = 3, 3, 7, 9, 11
_UNPACKED, _PACKED, _DATA, _DICTIONARY, _DATA_V2, _VALUES = 2, 3, 5, 7, 8, 1
_ENCODING = {_DATA: 2, _DATA_V2: 4}
_FIXED_WIDTH = 7
# In this encoding a text may repeat all of the one before, so each could be as long as its page.
_PREFIXED = 7
_MEASURED_AT_ONCE = 2**27


def read_parquet(content: bytes, limits: Limits) -> Grid:
    try:
        # Polars gets bytes, never a path: it would expand globs and fetch URLs.
        schema = pl.read_parquet_schema(content)
        limits.require("columns", len(schema))
        # A list column can hold any number of values in one row, so it is not even loaded.
        flat = {name: place for place, (name, kind) in enumerate(schema.items()) if not kind.is_nested()}
        _require_room(content, flat, limits)
        frame = pl.read_parquet(content, columns=list(flat.values())) if flat else pl.DataFrame()
    except (pl.exceptions.PolarsError, OSError, LookupError, TypeError, ValueError, OverflowError):
        raise UnreadableFile("The Parquet file is damaged or cut short; write it again.") from None
    # Cells that a dictionary filled share their text until something changes it.
    limits.require("decompressed_bytes", sum(map(_text_bytes, frame)))
    return frame_grid(frame, Dialect(format="parquet"), limits, [name for name in schema if name not in flat])


def _require_room(content: bytes, flat: dict[str, int], limits: Limits) -> None:
    """By each page's own header, which is what polars goes by. The footer's totals could say anything."""
    file = io.BytesIO(content)
    file.seek(len(content) - 8 - int.from_bytes(content[-8:-4], "little"))
    footer = _struct(file)
    groups = footer.get(_ROW_GROUPS, [])
    rows = max(footer[_ALL_ROWS], sum(group[_ROWS] for group in groups))
    limits.require_shape(rows, len(flat))
    size, longest = 0, dict[str, int]()
    for group in groups:
        for chunk in (chunk[_METADATA] for chunk in group[_CHUNKS]):
            if (name := chunk[_PATH][0].decode()) not in flat:
                continue
            values = 0
            for page in _pages(file, chunk):
                size += page[_UNPACKED] + page.get(_DICTIONARY, {}).get(_VALUES, 0)
                for kind in _ENCODING.keys() & page.keys():
                    values += page[kind][_VALUES]
                    if page[kind][_ENCODING[kind]] == _PREFIXED:
                        longest[name] = max(longest.get(name, 1), page[_UNPACKED])
            if values > group[_ROWS]:
                raise ValueError("A column has more values than there are rows.")
        limits.require_expansion(len(content), size)
    widths = sum(field[_WIDTH] for field in footer[_SCHEMA] if field.get(_TYPE) == _FIXED_WIDTH)
    limits.require("decompressed_bytes", size := size + rows * widths)
    for name, length in longest.items():
        column, step = pl.scan_parquet(content).select(pl.nth(flat[name])), max(1, _MEASURED_AT_ONCE // length)
        for start in range(0, rows, step):
            size += _text_bytes(column.slice(start, step).collect().to_series())
            limits.require_expansion(len(content), size)


def _pages(file: io.BytesIO, chunk: _Struct) -> Iterator[_Struct]:
    start = file.seek(chunk.get(_DICTIONARY_START) or chunk[_DATA_START])
    while file.tell() < start + chunk[_CHUNK_SIZE]:
        page = _struct(file)
        file.seek(page[_PACKED], io.SEEK_CUR)
        yield page


def _text_bytes(cells: pl.Series) -> int:
    if cells.dtype in (pl.Categorical, pl.Enum):
        return int(cells.cat.len_bytes().cast(pl.Int64).sum())
    return int(cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum()) if cells.dtype in (pl.String, pl.Binary) else 0


def _struct(file: io.BytesIO) -> _Struct:
    """A struct in Thrift's compact protocol, with its whole numbers, texts, lists and structs by field number."""
    fields, number = {}, 0
    while header := file.read(1)[0]:
        number = number + (header >> 4) if header >> 4 else _varint(file) >> 1
        if header & 15 > 2:  # booleans are held in the header itself
            fields[number] = _value(file, header & 15)
    return fields


def _value(file: io.BytesIO, kind: int) -> Any:
    match kind:
        case 4 | 5 | 6:
            return _varint(file) >> 1  # the lowest bit is the sign, and sizes have none
        case 8:
            return file.read(_varint(file))
        case 9 | 10:
            header = file.read(1)[0]
            return [_value(file, header & 15) for _ in range(_varint(file) if header >> 4 == 15 else header >> 4)]
        case 12:
            return _struct(file)
        case _:
            return file.read(8 if kind == 7 else 1)[0]


def _varint(file: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        value |= ((byte := file.read(1)[0]) & 127) << shift
        if byte < 128:
            return value
    raise ValueError("A number has more than 64 bits.")
