"""Reads a text file with polars, and parses its plain numbers on the way."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_

import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.table.cells.labels import NO_VALUE
from briareus.table.cells.numbers import AMBIGUOUS, parse_number
from briareus.table.columns import DecimalMark
from briareus.table.formats.delimited.carefully import Body, Parsed
from briareus.table.grid import without_blanks

_AMBIGUOUS = re.compile(AMBIGUOUS)
_WHOLE = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,14})\n)+")
_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?\n)+")
_MOST_EXTRA_FIELDS = 4
_BLOCK = 2**20
_QUOTE, _LINE_END = b'"\n'

# A column's type, and its spelling of a gap.
_Kind = tuple[pl.DataType, str]
_TEXT: _Kind = (pl.String(), "")


@dataclass(frozen=True)
class Parsing:
    """What polars may parse each column as, with nothing lost."""

    kinds: list[_Kind]
    decimal: DecimalMark | None = None

    @classmethod
    def as_text(cls, width: int) -> "Parsing":
        return cls([_TEXT] * width)


def plan_parsing(body: Body, rows: list[list[str]], wants_text: list[bool], decimal: DecimalMark | None) -> Parsing:
    """From the first few `rows`. Fractions are parsed only if those leave no doubt about the decimal mark."""
    kinds, fractions = [], []
    whole_rows = [row for row in rows if len(row) >= body.width]
    for is_text, *cells in zip(wants_text, *whole_rows, strict=False):
        gap = min((cell for cell in cells if cell and cell.casefold() in NO_VALUE), default="")
        values = [cell for cell in cells if cell and cell != gap]
        listed = "\n".join(values) + "\n"
        if is_text:
            kinds.append(_TEXT)
        elif _WHOLE.fullmatch(listed):
            # Digits of one width may be a code whose leading zeros come further down.
            one_width = len(set(map(len, values))) == 1 and len(values[0]) > 2
            kinds.append(_TEXT if one_width else (pl.Int64(), gap))
        elif _PLAIN.fullmatch(listed) and ("." in listed or "," in listed):
            fractions += values
            kinds.append((pl.Float64(), gap))
        else:
            kinds.append(_TEXT)
    mark: DecimalMark = decimal or ("," if "," in "".join(fractions) else ".")
    other = "," if mark == "." else "."
    if (
        (decimal or any(mark in cell and not _AMBIGUOUS.match(cell) for cell in fractions))
        and not any(other in cell and parse_number(cell) for row in rows for cell in row)
        # Among decimal commas, polars still takes 1.234 for a fraction.
        and (mark == "." or (body.separator != "," and not _has_point_before_three_digits(body.text)))
    ):
        # Whole numbers too, as fractions may come further down.
        kinds = [_TEXT if kind == pl.String else (pl.Float64(), gap) for kind, gap in kinds]
        return Parsing(kinds, mark)
    return Parsing([_TEXT if kind == pl.Float64 else (kind, gap) for kind, gap in kinds])


def read_quickly(body: Body, parsing: Parsing) -> Parsed | None:
    """None where polars might read otherwise than `csv`."""
    text, separator = body.text, body.separator.encode()
    if (
        separator == b" "
        or re.search(rb"\r(?!\n)", text[:_BLOCK].removesuffix(b"\r"))
        # Polars would take these first bytes for zlib's.
        or text.startswith((b"x\x01", b"x^", b"x\xda"))
        or (b'"' in text and separator + b' "' in text)
        or (text.endswith(b'"') and text.count(b'"') % 2)
    ):
        return None
    cells = _columns(body, parsing)
    if cells and _is_even(body, cells):
        return Parsed(cells)
    fields = _count_fields(body)
    if not _is_well_quoted(body):
        return None
    if 0 < (extra := int(fields.max(initial=0)) - body.width) <= _MOST_EXTRA_FIELDS:
        cells = _columns(body, replace(parsing, kinds=parsing.kinds + [_TEXT] * extra))
    if not cells or len(cells[0]) != len(fields) or len(cells) < body.width + extra:
        return None
    filled = (column.str.strip_chars().fill_null("") != "" for column in cells[body.width :])
    overfull = reduce(or_, filled, pl.repeat(False, len(fields), eager=True))
    return Parsed(cells[: body.width], fields, np.flatnonzero(overfull.to_numpy()))


def read_column(body: Body, place: int) -> pl.Series:
    """As text."""
    return _polars(body, Parsing.as_text(body.width), place)[0]


def count_of(byte: int, text: bytes) -> int:
    """Several times quicker than `bytes.count`."""
    codes = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(codes[i : i + _BLOCK] == byte)) for i in range(0, len(codes), _BLOCK))


def _columns(body: Body, parsing: Parsing) -> list[pl.Series] | None:
    as_text = Parsing.as_text(len(parsing.kinds))
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        try:
            cells = _polars(body, parsing)
        except pl.exceptions.ComputeError as error:
            if "more fields" in str(error):
                return None
            # A stray cell among numbers must not cost the other columns their types.
            cells = _polars(body, as_text)
            for place, kind in enumerate(parsing.kinds):
                cells[place] = _narrowed(cells[place], kind, parsing.decimal)
        # Only text tells a row of NAs from an empty row.
        return _polars(body, as_text) if any(gap for _, gap in parsing.kinds) and _has_row_of_nulls(cells) else cells
    return None


def _polars(body: Body, parsing: Parsing, only: int | None = None) -> list[pl.Series]:
    # Polars gets bytes, never a path: it would expand globs and fetch URLs.
    frame = pl.read_csv(
        body.text,
        has_header=False,
        separator=body.separator,
        skip_lines=body.lines_above,
        schema={str(place): kind for place, (kind, _) in enumerate(parsing.kinds)},
        null_values={str(place): gap for place, (_, gap) in enumerate(parsing.kinds) if gap} or None,
        decimal_comma=parsing.decimal == ",",
        missing_columns="insert",
        columns=None if only is None else [only],
        extra_columns="raise" if only is None else "ignore",
        truncate_ragged_lines=only is not None,
    )
    columns = [column.alias("") for column in frame]
    return [without_blanks(column) for column in columns] if b'"' in body.text else columns


def _narrowed(cells: pl.Series, kind: _Kind, decimal: DecimalMark | None) -> pl.Series:
    dtype, gap = kind
    if dtype == pl.String:
        return cells
    narrow = (cells.str.replace(",", ".", literal=True) if decimal == "," else cells).cast(dtype, strict=False)
    return narrow if narrow.null_count() == cells.null_count() + (gap != "" and (cells == gap).sum()) else cells


def _has_row_of_nulls(cells: list[pl.Series]) -> bool:
    return all(map(pl.Series.has_nulls, cells)) and reduce(and_, map(pl.Series.is_null, cells)).any()


def _is_even(body: Body, cells: list[pl.Series]) -> bool:
    """Polars refuses a long line, but for a last separator. It fills out a short one, which leaves a gap at its end."""
    text, separator = body.text, ord(body.separator)
    if text[-1] == separator:
        return False
    if not cells[-1].has_nulls():
        return True
    start = _start(body)
    separators = count_of(separator, text) - text.count(separator, 0, start)
    return text.find(b'"', start) < 0 and separators == len(cells[0]) * (body.width - 1)


def _count_fields(body: Body) -> Ints:
    """Of each row, from the text with all but its separators, quotes and line ends taken out."""
    others = bytes(set(range(256)) - {ord(body.separator), _QUOTE, _LINE_END})
    outline = body.text.translate(None, others).split(b"\n", body.lines_above)[-1]
    marks = np.frombuffer(outline if body.text.endswith(b"\n") else outline + b"\n", np.uint8)
    if b'"' in outline:
        quotes = marks == _QUOTE
        marks = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    return np.diff(np.flatnonzero(marks == _LINE_END), prepend=-1)


def _is_well_quoted(body: Body) -> bool:
    """Quotes open and close in turn, each at the edge of a cell or beside another."""
    codes, edges = np.frombuffer(body.text, np.uint8), np.zeros(256, bool)
    edges[[ord(body.separator), _QUOTE, *b"\r\n"]] = True
    seen = 0
    for start in range(_start(body), len(codes), _BLOCK):
        quotes = np.flatnonzero(codes[start : start + _BLOCK] == _QUOTE) + start
        outside = np.concatenate([quotes[seen % 2 :: 2] - 1, quotes[1 - seen % 2 :: 2] + 1])
        if not edges[codes.take(outside, mode="clip")].all():
            return False
        seen += len(quotes)
    return seen % 2 == 0


def _has_point_before_three_digits(text: bytes) -> bool:
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _BLOCK):
        points = np.flatnonzero(codes[start : start + _BLOCK] == ord(".")) + start
        third, fourth = (codes.take(points + n, mode="clip") - ord("0") < 10 for n in (3, 4))
        if (third & (~fourth | (points + 4 >= len(codes)))).any():
            return True
    return False


def _start(body: Body) -> int:
    start = 0
    for _ in range(body.lines_above):
        start = body.text.find(b"\n", start) + 1
    return start
