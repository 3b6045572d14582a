"""CSV, TSV and their kin.

Python's `csv` defines what a file means: it reads the head, and any file with uneven lines or loose quotes.
Polars reads all others, many times faster and to the same cells.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, islice
from operator import and_

import numpy as np
import polars as pl

from briareus.documents import Notice
from briareus.errors import LimitExceeded, UnreadableFile
from briareus.table.cells.labels import NO_VALUE
from briareus.table.cells.numbers import AMBIGUOUS, parse_number
from briareus.table.errors import ExtraFields
from briareus.table.formats.separators import NO_SEPARATOR, find_separator, usual_width
from briareus.table.grid import Grid
from briareus.table.layout.header import find_layout, head_rows, named_lines
from briareus.table.layout.trimming import trimmed_grid
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect

_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(?:\r\n?|\n)')
_LONGEST_LINE = 2**24
_BATCH_CELLS = 200_000
# Rows that decide which columns polars is to try as numbers.
_GLANCE = 40

_AMBIGUOUS = re.compile(AMBIGUOUS)
_WHOLE = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,14})\n)+")
_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?\n)+")

# How polars is to parse a column: as which type, and with which spelling of a gap.
_Parsing = tuple[pl.DataType, str]
_TEXT: _Parsing = (pl.String(), "")

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))


def read_delimited(text: bytes, encoding: str, options: ReadingOptions, limits: Limits, all_text: bool) -> Grid:
    separator = options.separator
    # Excel's own way to name the separator. It does not show that line, so neither is it counted here.
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = separator or declared[1].decode(), text[declared.end() :]
    head_lines = _head_lines(text, head_rows(options))
    separator, head, ends = _read_head(head_lines, separator, limits)
    layout = find_layout(head, options)
    rows = [row for row in head[layout.first_row - 1 : options.last_row] if any(row)]
    usual = usual_width(rows)[0] or len(layout.headings)
    width = len(layout.headings) or usual or 1
    if len(text) > min(limits.rows, limits.cells // width):
        # Line ends, some perhaps inside cells, bound the rows before any memory is spent on them.
        limits.require_shape(_count_line_ends(text) - layout.first_row, width)

    body = _Body(text, separator, ends[min(layout.first_row - 1, len(head))], width)
    cells, respell, uneven, blanked = None, None, list[int](), list[int]()
    if rows and body.suits_polars(head_lines):
        cells = body.read_quickly([_TEXT] * width if all_text else _plain_columns(rows[:_GLANCE], width, options))
    if cells is None:
        cells, uneven, blanked = body.read_carefully(layout.first_row, usual, options, limits)
    else:
        respell = body.read_column
    dialect = Dialect(format="csv", encoding=encoding, separator=None if separator == NO_SEPARATOR else separator)
    grid = trimmed_grid(cells, layout, dialect, options, np.array(blanked, np.int64) - layout.first_row, respell)
    faults = {
        "The number of fields differs from the header's on {}. Cells were put in columns from the left.": (
            np.intersect1d(uneven, grid.lines, assume_unique=True).tolist() if uneven else []
        ),
        "There are more fields than columns on {}. Those cells were not read, and are not checked.": blanked,
        "A quoted cell on {} seems to hold whole rows, which are not checked. Look for a stray quote.": (
            body.lines_holding_rows(grid)
        ),
    }
    notices = [Notice(code="uneven_lines", message=say.format(named_lines(on))) for say, on in faults.items() if on]
    return replace(grid, notices=grid.notices + notices)


def _read_head(lines: list[str], separator: str | None, limits: Limits) -> tuple[str, list[list[str]], list[int]]:
    """The separator; the first rows; and how many lines of text come before each."""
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


def _count_line_ends(text: bytes) -> int:
    """Several times quicker than `bytes.count`."""
    codes = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(codes[i : i + 2**20] == ord("\n"))) for i in range(0, len(codes), 2**20))


def _lines(text: bytes) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    for line in iter(partial(stream.readline, _LONGEST_LINE), ""):
        if len(line) == _LONGEST_LINE:
            raise LimitExceeded(f"A line has more than {_LONGEST_LINE:,} characters; check that the file is a table.")
        yield line


def _head_lines(text: bytes, count: int) -> list[str]:
    head, size = [], 0
    for line in islice(_lines(text), count):
        head.append(line)
        if (size := size + len(line)) > _LONGEST_LINE:
            break
    return head


def _plain_columns(rows: list[list[str]], width: int, options: ReadingOptions) -> list[_Parsing]:
    """For each column: the type that polars may parse it as with nothing lost, and its spelling of a gap."""
    kinds: list[_Parsing] = []
    shows_point = options.decimal == "."
    for cells in zip(*(row for row in rows if len(row) == width), strict=True):
        gap = min((cell for cell in cells if cell and cell.casefold() in NO_VALUE), default="")
        values = [cell for cell in cells if cell and cell != gap]
        listed = "\n".join(values) + "\n"
        if _WHOLE.fullmatch(listed):
            # Digits of one width may be a code whose leading zeros come further down.
            one_width = len(set(map(len, values))) == 1 and len(values[0]) > 2
            kinds.append(_TEXT if one_width else (pl.Int64(), gap))
        elif _PLAIN.fullmatch(listed) and "." in listed and options.decimal != ",":
            shows_point = shows_point or any("." in cell and not _AMBIGUOUS.match(cell) for cell in values)
            kinds.append((pl.Float64(), gap))
        else:
            kinds.append(_TEXT)
    if shows_point and not any("," in cell and parse_number(cell) for row in rows for cell in row):
        # Whole numbers too, as fractions may come further down.
        kinds = [_TEXT if kind == pl.String else (pl.Float64(), gap) for kind, gap in kinds]
    else:
        kinds = [_TEXT if kind == pl.Float64 else (kind, gap) for kind, gap in kinds]
    return kinds or [_TEXT] * width


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    text: bytes
    separator: str
    lines_above: int
    width: int

    def suits_polars(self, head_lines: list[str]) -> bool:
        return not (
            self.separator == " "
            or any(line.endswith("\r") for line in head_lines)
            # Polars would take these first bytes for zlib's.
            or self.text.startswith((b"x\x01", b"x^", b"x\xda"))
            or (b'"' in self.text and f'{self.separator} "'.encode() in self.text)
            or (self.text.endswith(b'"') and self.text.count(b'"') % 2)
        )

    def read_quickly(self, kinds: list[_Parsing]) -> list[pl.Series] | None:
        """The columns, or None unless every line is whole and well quoted."""
        try:
            try:
                cells = self._polars(kinds)
            except pl.exceptions.ComputeError:
                # Perhaps a stray cell among numbers, which must not cost the other columns their types.
                cells = self._polars([_TEXT] * self.width)
                for place, (kind, gap) in enumerate(kinds):
                    cells[place] = _narrowed(cells[place], kind, gap)
            if any(gap for _, gap in kinds) and _has_row_of_nulls(cells):
                cells = self._polars([_TEXT] * self.width)  # only text tells a row of NAs from an empty row
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        # Polars silently fills out a short line, which leaves a gap in the last column, and drops a final separator.
        in_doubt = cells[-1].has_nulls() or self.text.endswith(self.separator.encode())
        return None if in_doubt and self._has_uneven_lines(cells[0]) else cells

    def read_column(self, place: int) -> pl.Series:
        return self._polars([_TEXT] * self.width, [place])[0]

    def lines_holding_rows(self, grid: Grid) -> list[int]:
        """Two stray quotes in one column make a well-formed cell of all between them: so many separators a line."""
        found: set[int] = set()
        for cells in grid.columns.values() if self.width > 2 and b'"' in self.text else ():
            if cells.dtype == pl.String and len(rows := cells.str.contains("\n", literal=True).arg_true()):
                ends, marks = (cells[rows].str.count_matches(mark, literal=True) for mark in ("\n", self.separator))
                found.update(grid.lines[rows.filter(marks == ends * (self.width - 1)).to_numpy()].tolist())
        return sorted(found)

    def _polars(self, kinds: list[_Parsing], places: list[int] | None = None) -> list[pl.Series]:
        # Polars gets bytes, never a path: it would expand globs and fetch URLs.
        frame = pl.read_csv(
            self.text,
            has_header=False,
            separator=self.separator,
            skip_lines=self.lines_above,
            schema={str(place): kind for place, (kind, _) in enumerate(kinds)},
            null_values={str(place): gap for place, (_, gap) in enumerate(kinds) if gap} or None,
            columns=places,
        )
        if b'"' in self.text:
            frame = frame.with_columns(pl.col(pl.String).replace("", None))
        return [column.alias("") for column in frame]

    def _has_uneven_lines(self, first: pl.Series) -> bool:
        """Judged on the text with all but its separators and line ends taken out. `first` is the first column."""
        others = bytes(set(range(256)) - set(f'{self.separator}\n"'.encode()))
        outline = np.frombuffer(self.text.translate(None, others).split(b"\n", self.lines_above)[-1] + b"\n", np.uint8)
        quotes = outline == ord('"')
        outline = outline[~(np.logical_xor.accumulate(quotes) | quotes)]
        fields = np.diff(np.flatnonzero(outline == ord("\n")), prepend=-1)[: len(first)]
        if len(fields) < len(first):
            return True
        empty = (fields == 1) & first.is_null().to_numpy()
        return bool(((fields != self.width) & ~empty).any())

    def read_carefully(
        self, first_row: int, usual: int, options: ReadingOptions, limits: Limits
    ) -> tuple[list[pl.Series], list[int], list[int]]:
        """The columns; the lines with an odd number of fields; and the lines that were blanked for having more."""
        parts = [[pl.Series(dtype=pl.String)] for _ in range(self.width)]
        uneven, blanked = [], []
        records = enumerate(islice(self._records(first_row), _count(first_row, options.last_row)), first_row)
        while True:
            batch = []
            for line, record in islice(records, _BATCH_CELLS // self.width + 1):
                if len(record) != self.width:
                    if "".join(record[self.width :]).strip():
                        if options.extra_fields == "refuse":
                            raise ExtraFields(line, len(record), self.width)
                        blanked.append(line)
                        record = []
                    elif record and len(record) != max(usual, self.width):
                        uneven.append(line)
                    record = (record + [""] * self.width)[: self.width]
                batch.append(record)
            if not batch:
                return [pl.concat(column).replace("", None) for column in parts], uneven, blanked
            limits.require_shape(line - first_row + 1, self.width)
            for column, cells in zip(parts, zip(*batch, strict=True), strict=True):
                column.append(pl.Series(cells, dtype=pl.String))

    def _records(self, first_row: int) -> Iterator[list[str]]:
        # An added last line is swallowed if a quote is left open, which `csv` would otherwise let pass.
        lines = chain(islice(_lines(self.text), self.lines_above, None), ["\0"])
        line = first_row
        try:
            for record in csv.reader(lines, delimiter=self.separator, skipinitialspace=True):
                if record == ["\0"]:
                    return
                if record and record[-1].endswith("\0"):
                    break
                yield record
                line += 1
        except csv.Error:
            pass
        raise _open_quote(line)


def _count(first: int, last: int | None) -> int | None:
    return None if last is None else max(0, last - first + 1)


def _has_row_of_nulls(cells: list[pl.Series]) -> bool:
    return all(map(pl.Series.has_nulls, cells)) and reduce(and_, map(pl.Series.is_null, cells)).any()


def _narrowed(cells: pl.Series, kind: pl.DataType, gap: str) -> pl.Series:
    narrow = cells.cast(kind, strict=False)
    return narrow if narrow.null_count() == cells.null_count() + (gap != "" and (cells == gap).sum()) else cells


def _open_quote(line: int) -> UnreadableFile:
    return UnreadableFile(f'Line {line} opens a quote (") that is never closed. Close it, or remove it.')
