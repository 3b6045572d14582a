"""JSON lines, and JSON arrays of records. They are decoded a block at a time, so that limits hold as they come."""

import json
import re
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from briareus.errors import BriareusError, LimitExceeded, UnreadableFile
from briareus.table.formats.frames import records_grid
from briareus.table.grid import Grid, numbers_among_text, series_of
from briareus.table.limits import Limits
from briareus.table.rows import Dialect

_Batch = tuple[list[dict[str, Any]], list[int]]

# A block is small enough to stay in the processor's cache, unless its columns would then cost more than its cells.
_BLOCK, _BLOCK_A_COLUMN = 2**19, 2**14
_LONGEST_RECORD = 2**24
_SHAPE = 'Send records like {"qty": 4, "price": 10}, in one array or one a line.'

# A comment or a Markdown fence may come first. A header like `[mm],[kg]` or `{a},{b}` is not JSON.
_LEAD = rb"\s*(?:(?://|```)[^\n]*\n\s*){0,20}"
_START = re.compile(_LEAD + rb'(\{\s*["}]|\[\s*[\[\]{])')
# An array may be the one member of an object, as in {"records": [...]}.
_OPENING = re.compile(_LEAD + rb'(?P<array>(?P<object>\{\s*"[^"]*"\s*:\s*(?=\[\s*\{))?\[\s*)?')
_GAP, _TEXT_GAP = re.compile(rb"\s*,?\s*"), re.compile(r"\s*,?\s*")
_END_OF_ITEM, _END_OF_LINE = re.compile(rb"}(?=\s*,\s*{)"), re.compile(rb"}(?=\r?\n\s*{)")


def is_json(text: bytes) -> bool:
    return _START.match(text) is not None


def read_json(text: bytes, encoding: str, limits: Limits) -> Grid:
    decoder = _Decoder(text)
    parts: dict[str, list[pl.Series]] = {}
    lines, rows = [], 0
    while decoder.at_record:
        records, own_lines = decoder.batch(min(max(_BLOCK, len(parts) * _BLOCK_A_COLUMN), _LONGEST_RECORD // 2))
        if rows + len(records) == 1 and not (decoder.closing or decoder.at_record) and _wraps_a_table(records[0]):
            raise UnreadableFile(f"The JSON is one object with a table inside it. {_SHAPE}")
        names = dict.fromkeys(parts)
        if set().union(*records) - names.keys():  # quicker than keeping their order
            names |= dict.fromkeys(chain.from_iterable(records))
        limits.require_shape(rows + len(records), len(names))
        for name in names:
            if name not in parts:
                parts[name] = [pl.Series(dtype=pl.Int64).extend_constant(None, rows)]
            parts[name].append(series_of(list(map(dict.get, records, repeat(name)))))
        lines.append(np.array(own_lines, np.int64))
        rows += len(records)
    decoder.require_end()
    columns = {name: _joined(parts.pop(name)) for name in list(parts)}
    dialect = Dialect(format="json" if decoder.closing else "jsonl", encoding=encoding)
    return records_grid(columns, dialect, np.concatenate(lines) if lines and not decoder.closing else None)


class _Decoder:
    def __init__(self, text: bytes) -> None:
        self._text, self._position, self._line = text, 0, 1
        opening = _OPENING.match(text)
        assert opening, "the pattern matches an empty text"
        self.closing = b"]}" if opening["object"] else b"]" if opening["array"] else b""
        self._move_to(opening.end())

    @property
    def at_record(self) -> bool:
        return self._text.startswith(b"{", self._position)

    def batch(self, size: int) -> _Batch:
        """The records in about `size` bytes; for JSON lines, with the line that each starts on."""
        text, start = self._text, self._position
        end = (_END_OF_ITEM if self.closing else _END_OF_LINE).search(text, start + size, start + _LONGEST_RECORD)
        stop = end.end() if end else text.rfind(b"}", start, text.rfind(b"]") if self.closing else None) + 1
        # What looks like the end of a record may lie within one, and then the block is not JSON.
        if start < stop < start + _LONGEST_RECORD:
            with suppress(ValueError):
                batch = self._at_once(text[start:stop])
                self._move_to(stop)
                return batch
        return self._one_by_one(size)

    def require_end(self) -> None:
        if b"".join(self._text[self._position : self._position + 1000].split()).removesuffix(b"```") != self.closing:
            raise UnreadableFile(
                f"The JSON is cut short, or holds something other than a record, at line {self._line}. {_SHAPE}"
            )

    def _at_once(self, block: bytes) -> _Batch:
        lines = []
        if not self.closing:
            texts = block.split(b"\n")
            lines = [line for line, text in enumerate(texts, self._line) if text.strip()]
            block = b",".join(text for text in texts if text.strip())
        records = from_json(b"[%b]" % block, cache_strings="keys")
        if set(map(type, records)) != {dict} or not (self.closing or len(records) == len(lines)):
            raise ValueError("The block is not plain records, in an array or one a line.")
        return records, lines

    def _one_by_one(self, size: int) -> _Batch:
        """Several times slower, but it takes records in any layout, and finds the line of a fault."""
        stop = self._position + size + _LONGEST_RECORD
        window = self._text[self._position : stop].decode(errors="ignore")
        decode, records, lines = json.JSONDecoder().raw_decode, [], []
        start, line = 0, self._line
        while start < size and window.startswith("{", start):
            try:
                record, end = decode(window, start)
            except (ValueError, RecursionError) as error:
                raise self._broken(error, line, is_cut=stop < len(self._text)) from None
            records.append(record)
            lines.append(line)
            end = gap.end() if (gap := _TEXT_GAP.match(window, end)) else end
            start, line = end, line + window.count("\n", start, end)
        self._move_to(self._position + len(window[:start].encode()))
        return records, lines

    def _move_to(self, position: int) -> None:
        """And past any gap."""
        gap = _GAP.match(self._text, position)
        position = gap.end() if gap else position
        self._line += self._text.count(b"\n", self._position, position)
        self._position = position

    def _broken(self, error: Exception, line: int, is_cut: bool) -> BriareusError:
        if not isinstance(error, json.JSONDecodeError):
            return UnreadableFile(f"The record at line {line} is nested too deeply, or has an endless number.")
        if is_cut and (error.pos > len(error.doc) - 100 or error.msg.startswith("Unterminated")):
            return LimitExceeded(f"The record at line {line} has more than {_LONGEST_RECORD:,} bytes.")
        line = self._line + error.lineno - 1
        return UnreadableFile(f"The JSON is broken at line {line}: {error.msg.removesuffix(' at')}. Export it again.")


def _wraps_a_table(record: dict[str, Any]) -> bool:
    """As pandas' default `to_json` does, and an API's page of results."""
    return any(isinstance(value, dict | list) and len(value) >= 10 for value in record.values())


def _joined(parts: list[pl.Series]) -> pl.Series:
    kinds = {part.dtype for part in parts}
    if pl.String in kinds:
        parts = [part if part.dtype == pl.String else numbers_among_text(part) for part in parts]
    elif pl.Float64 in kinds:
        parts = [part.cast(pl.Float64) for part in parts]
    return pl.concat(parts, rechunk=True)
