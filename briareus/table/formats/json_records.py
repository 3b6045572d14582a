"""JSON lines, and JSON arrays of records. Records are decoded one by one, so that limits hold as they come."""

import io
import json
import re
from array import array
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from briareus.errors import BriareusError, LimitExceeded, UnreadableFile
from briareus.table.cells.numbers import AMBIGUOUS
from briareus.table.grid import Grid, as_text, lines_under_header, series_of
from briareus.table.limits import Limits
from briareus.table.names import unique_names
from briareus.table.rows import Dialect

_BATCH = 20_000
_LONGEST_RECORD = 2**24
_SHAPE = 'Send records like {"qty": 4, "price": 10}, in one array or one a line.'

# A comment or a Markdown fence may come first. A header like `[mm],[kg]` or `{a},{b}` is not JSON.
_LEAD = r"\s*(?:(?://|```)[^\n]*\n\s*){0,20}"
_START = re.compile(_LEAD.encode() + rb'(\{\s*["}]|\[\s*[\[\]{])')
# An array may be the one member of an object, as in {"records": [...]}.
_OPENING = re.compile(_LEAD + r'(?P<array>(?P<object>\{\s*"[^"]*"\s*:\s*(?=\[\s*\{))?\[\s*)?')
_GAP = re.compile(r"\s*,?\s*")


def is_json(text: bytes) -> bool:
    return _START.match(text) is not None


def read_json(text: bytes, encoding: str, limits: Limits) -> Grid:
    records = _Records(text)
    parts: dict[str, list[pl.Series]] = {}
    lines = array("q")
    for batch in records.batches():
        if len(batch) == 1 and not (lines or records.closing) and _wraps_a_table(batch[0][1]):
            raise UnreadableFile(f"The JSON is one object with a table inside it. {_SHAPE}")
        names = dict.fromkeys(chain(parts, chain.from_iterable(record for _, record in batch)))
        limits.require_shape(len(lines) + len(batch), len(names))
        for name in names:
            if name not in parts:
                parts[name] = [pl.Series(dtype=pl.Int64).extend_constant(None, len(lines))]
            parts[name].append(series_of([record.get(name) for _, record in batch]))
        lines.extend(line for line, _ in batch)
    unique, notices = unique_names(parts)
    return Grid(
        dict(zip(unique, map(_joined, parts.values()), strict=True)),
        lines_under_header(len(lines)) if records.closing else np.array(lines, dtype=np.int64),
        Dialect(format="json" if records.closing else "jsonl", encoding=encoding),
        notices,
    )


class _Records:
    """Decodes from a window on the text, so that no record can take more memory than the window allows."""

    def __init__(self, text: bytes) -> None:
        self._stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
        self._window = self._stream.read(2 * _LONGEST_RECORD)
        self._position, self._line = 0, 1
        opening = self._skip(_OPENING, 0)
        self.closing = "]}" if opening["object"] else "]" if opening["array"] else ""

    def batches(self) -> Iterator[list[tuple[int, dict[str, Any]]]]:
        """Records, each with the line that it starts on."""
        decode, batch = json.JSONDecoder().raw_decode, []
        while self._window.startswith("{", self._position):
            try:
                record, end = decode(self._window, self._position)
            except (ValueError, RecursionError) as error:
                raise self._broken(error) from None
            batch.append((self._line, record))
            self._skip(_GAP, end)
            if len(batch) == _BATCH or self._position > _LONGEST_RECORD:
                yield batch
                batch = []
            if self._position > _LONGEST_RECORD:
                self._window, self._position = self._window[self._position :] + self._stream.read(self._position), 0
                self._skip(_GAP, 0)
        yield batch
        if "".join(self._window[self._position :][:1000].split()).removesuffix("```") != self.closing:
            raise UnreadableFile(
                f"The JSON is cut short, or holds something other than a record, at line {self._line}. {_SHAPE}"
            )

    def _skip(self, pattern: re.Pattern[str], start: int) -> re.Match[str]:
        match = pattern.match(self._window, start)
        assert match, "both patterns match an empty text"
        self._line += self._window.count("\n", self._position, match.end())
        self._position = match.end()
        return match

    def _broken(self, error: Exception) -> BriareusError:
        if not isinstance(error, json.JSONDecodeError):
            return UnreadableFile(f"The record at line {self._line} is nested too deeply, or has an endless number.")
        if self._stream.read(1) and (error.pos > len(self._window) - 100 or error.msg.startswith("Unterminated")):
            return LimitExceeded(f"The record at line {self._line} has more than {_LONGEST_RECORD:,} characters.")
        line = self._line + self._window.count("\n", self._position, error.pos)
        return UnreadableFile(f"The JSON is broken at line {line}: {error.msg.removesuffix(' at')}. Export it again.")


def _wraps_a_table(record: dict[str, Any]) -> bool:
    """As pandas' default `to_json` does, and an API's page of results."""
    return any(isinstance(value, dict | list) and len(value) >= 10 for value in record.values())


def _joined(parts: list[pl.Series]) -> pl.Series:
    kinds = {part.dtype for part in parts}
    if pl.String in kinds:
        return pl.concat(p if p.dtype == pl.String else as_text(p).str.replace(AMBIGUOUS, "${0}0") for p in parts)
    return pl.concat(part.cast(pl.Float64) if pl.Float64 in kinds else part for part in parts)
