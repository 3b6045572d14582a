"""Parquet files."""

import io
from typing import Any

import polars as pl

from briareus.errors import UnreadableFile
from briareus.table.formats.frames import frame_grid, nested_notice
from briareus.table.grid import Grid
from briareus.table.limits import Limits
from briareus.table.names import column_name
from briareus.table.rows import Dialect

# Field numbers in the format's Thrift definition.
_ROW_GROUPS, _CHUNKS, _ROWS, _CHUNK_METADATA, _UNCOMPRESSED_SIZE = 4, 1, 3, 3, 6


def read_parquet(content: bytes, limits: Limits) -> Grid:
    try:
        # Polars gets bytes, never a path: it would expand globs and fetch URLs.
        schema = pl.read_parquet_schema(content)
        limits.require("columns", len(schema))
        # Polars does not tell how large a file will be once decompressed, but the file's footer does.
        length = int.from_bytes(content[-8:-4], "little")
        groups = _struct(io.BytesIO(content[-8 - length : -8])).get(_ROW_GROUPS, [])
        limits.require_shape(sum(group[_ROWS] for group in groups), len(schema))
        sizes = (chunk[_CHUNK_METADATA][_UNCOMPRESSED_SIZE] for group in groups for chunk in group[_CHUNKS])
        limits.require_expansion(len(content), sum(sizes))
        # A list column can hold any number of values in one row, so it is not even loaded.
        flat = [place for place, kind in enumerate(schema.values()) if not kind.is_nested()]
        frame = pl.read_parquet(content, columns=flat) if flat else pl.DataFrame()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, LookupError, TypeError):
        raise UnreadableFile("The Parquet file is damaged or cut short; write it again.") from None
    grid = frame_grid(frame, Dialect(format="parquet"), limits)
    grid.notices.extend(nested_notice(column_name(name)) for name, kind in schema.items() if kind.is_nested())
    return grid


def _struct(footer: io.BytesIO) -> dict[int, Any]:
    """A struct in Thrift's compact protocol, with its whole numbers, lists and structs by field number."""
    fields, number = {}, 0
    while header := footer.read(1)[0]:
        number = number + (header >> 4) if header >> 4 else _varint(footer) >> 1
        if header & 15 > 2:  # booleans are held in the header itself
            fields[number] = _value(footer, header & 15)
    return fields


def _value(footer: io.BytesIO, kind: int) -> Any:
    match kind:
        case 4 | 5 | 6:
            return _varint(footer) >> 1  # the lowest bit is the sign, and sizes have none
        case 8:
            return footer.read(_varint(footer))
        case 9 | 10:
            header = footer.read(1)[0]
            return [_value(footer, header & 15) for _ in range(_varint(footer) if header >> 4 == 15 else header >> 4)]
        case 12:
            return _struct(footer)
        case _:
            return footer.read(8 if kind == 7 else 1)[0]


def _varint(footer: io.BytesIO) -> int:
    value = shift = 0
    while (byte := footer.read(1)[0]) >= 128:
        value, shift = value | (byte - 128) << shift, shift + 7
    return value | byte << shift
