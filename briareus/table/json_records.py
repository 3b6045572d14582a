"""JSON lines, and JSON arrays of records. Records are decoded one by one, so that limits hold as they come."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from briareus.errors import UnreadableFile
from briareus.table.grid import Grid, as_text, lines_under_header, series_of, unique_names
from briareus.table.limits import Limits
from briareus.table.numbers import AMBIGUOUS
from briareus.table.rows import Dialect

# A header like `[mm],[kg]` or `{a},{b}` is not JSON.
JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[\]{])')

_BATCH = 20_000
# The start of an array, alone or as the one member of an object like {"records": [...]}.
_ARRAY = re.compile(r'\s*(\{\s*"[^"]*"\s*:\s*(?=\[\s*\{))?\[\s*')
_SPACE, _COMMA = re.compile(r"\s*"), re.compile(r"\s*,?\s*")


def read_json(text: str, encoding: str, limits: Limits) -> Grid:
    array = _ARRAY.match(text)
    records = _records(text, array)
    parts: dict[str, list[pl.Series]] = {}
    lines: list[int] = []
    while batch := list(islice(records, _BATCH)):
        names = dict.fromkeys(chain(parts, chain.from_iterable(record for _, record in batch)))
        limits.require_shape(len(lines) + len(batch), len(names))
        for name in names:
            if name not in parts:
                parts[name] = [pl.Series(dtype=pl.Int64).extend_constant(None, len(lines))]
            parts[name].append(series_of([record.get(name) for _, record in batch]))
        lines += [line for line, _ in batch]
    unique, notices = unique_names(parts)
    return Grid(
        dict(zip(unique, map(_joined, parts.values()), strict=True)),
        lines_under_header(len(lines)) if array else np.array(lines, dtype=np.int64),
        Dialect(format="json" if array else "jsonl", encoding=encoding),
        notices,
    )


def _records(text: str, array: re.Match[str] | None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record, with the line that it starts on."""
    decode, gap = json.JSONDecoder().raw_decode, _COMMA if array else _SPACE
    position = array.end() if array else _after(gap, text, 0)
    line = 1 + text.count("\n", 0, position)
    while text.startswith("{", position):
        try:
            record, end = decode(text, position)
        except json.JSONDecodeError as error:
            raise UnreadableFile(
                f"The JSON is broken at line {error.lineno}, character {error.colno}: {error.msg}. Export it again."
            ) from None
        except (RecursionError, ValueError):
            raise UnreadableFile(f"The record at line {line} is nested too deeply, or has an endless number.") from None
        yield line, record
        end = _after(gap, text, end)
        line, position = line + text.count("\n", position, end), end
    closing = "" if not array else "]}" if array[1] else "]"
    if "".join(text[position : position + 1000].split()) != closing:
        raise UnreadableFile(
            f"The JSON is cut short, or holds something other than a record, at line {line}. "
            'Send records like {"qty": 4, "price": 10}, in one array or one a line.'
        )


def _after(gap: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := gap.match(text, position)) else position


def _joined(parts: list[pl.Series]) -> pl.Series:
    kinds = {part.dtype for part in parts}
    if pl.String in kinds:
        return pl.concat(p if p.dtype == pl.String else as_text(p).str.replace(AMBIGUOUS, "${0}0") for p in parts)
    return pl.concat(part.cast(pl.Float64) if pl.Float64 in kinds else part for part in parts)
