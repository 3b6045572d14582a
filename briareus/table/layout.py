"""Where the table begins in a text file or a sheet: below any titles, with its header and any units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from briareus import words
from briareus.documents import Notice
from briareus.errors import UnreadableFile
from briareus.table.dates import parse_date
from briareus.table.labels import NO_VALUE
from briareus.table.numbers import parse_number
from briareus.table.options import ReadingOptions

Record = Sequence[str]
Kind = Literal["blank", "number", "date", "word"]

# The layout is judged from this many rows, and what the columns hold from the last few of those.
HEAD_ROWS = 200
_BODY_ROWS = 16

RULER = re.compile(r"\s*:?[-=_*]{3,}:?\s*")
_BRACKETED = re.compile(r"\s*[(\[].*[)\]]\s*")


@dataclass(frozen=True)
class Layout:
    header_row: int
    """Counted from 1, or 0 if there is none."""
    first_row: int
    headings: Record
    notices: list[Notice]


def head_rows(options: ReadingOptions) -> int:
    return HEAD_ROWS + (options.first_row or options.header_row or 0)


def find_layout(head: Sequence[Record], options: ReadingOptions) -> Layout:
    head = head[: options.last_row]
    filled = {line: row for line, row in enumerate(head, 1) if "".join(row).strip() and not _is_ruler(row)}
    if not filled:
        raise UnreadableFile("The file is empty. Send a table with a header and some rows.")
    if options.header_row and options.header_row not in filled:
        raise UnreadableFile(f"Row {options.header_row} holds no column names; check reading.header_row.")
    body = _Body(list(filled.values()))
    wide = [line for line, row in filled.items() if body.spanned_by(row)] or list(filled)
    header = options.header_row
    if header is None:
        header = _find_header(filled, [line for line in wide if line < (options.first_row or len(head) + 1)], body)
    first = options.first_row or (header + 1 if header else wide[0])
    notices = []
    if options.header_row is None and not header:
        message = f"Row {first} looks like data, so the columns are named by their places. If it is the header, set "
        notices.append(Notice(code="no_header", message=f"{message}reading.header_row to {first}."))
    if titles := [line for line in filled if line < (header or first) and options.header_row is None]:
        notices.append(left_out(titles, "a title above the table", "header_row"))
    if header and not options.first_row:
        below = [line for line in filled if line > header][:2]
        units = [line for count, line in enumerate(below, 1) if all(body.is_units(filled[k]) for k in below[:count])]
        if units:
            first = units[-1] + 1
            notices.append(left_out(units, "units or more of the header", "first_row"))
    return Layout(header, first, filled[header] if header else [], notices)


def left_out(lines: Sequence[int], what: str, option: str | None = None) -> Notice:
    cure = f" Set reading.{option} if that is wrong." if option else ""
    return Notice(code="lines_left_out", message=f"Left out as {what}: {named_lines(lines)}.{cure}")


def named_lines(lines: Sequence[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {words.listing([str(line) for line in lines])}"


def kind_of(cell: str) -> Kind:
    if cell.replace(".", "", 1).isdigit():
        return "number"
    # A formula's error, like #DIV/0!, stands where a value belongs.
    if cell.strip().casefold() in NO_VALUE or (cell.startswith("#") and cell.endswith(("!", "?"))):
        return "blank"
    return "number" if parse_number(cell) else "date" if parse_date(cell) else "word"


class _Body:
    """What the rows of data look like."""

    def __init__(self, rows: list[Record]) -> None:
        self.rows = rows
        sample = rows[-min(_BODY_ROWS, (len(rows) + 1) // 2) :]
        self.filled = sorted(map(_count_filled, sample))[len(sample) // 2]
        self.kinds: dict[int, Kind] = {}
        for place in range(max(map(len, sample))):
            kinds = Counter(kind_of(row[place]) for row in sample if place < len(row))
            del kinds["blank"]
            if kinds:
                self.kinds[place] = kinds.most_common(1)[0][0]

    def spanned_by(self, row: Record) -> bool:
        """Titles and notes are narrower than the table, or are written like `# note` or `Author:`."""
        filled, first = _count_filled(row), row[0].strip()
        if first.startswith("#") and first != "#" and (filled < self.filled or len(row) != len(self.rows[-1])):
            return False
        if first.endswith(":") and filled <= 2:
            return False
        # A frame's export leaves the heading of its index blank.
        return filled + (not first and len(row) == 2) > self.filled / 2

    def _over_values(self, row: Record) -> list[tuple[str, bool]]:
        """The row's cells in columns of numbers or dates, each with whether it is one too."""
        cells = [(row[place], kind) for place, kind in self.kinds.items() if kind != "word" and place < len(row)]
        return [(cell, own == kind) for cell, kind in cells if (own := kind_of(cell)) != "blank"]

    def is_data(self, row: Record) -> bool:
        if not (cells := self._over_values(row)):
            # With no numbers to go by: a label comes again further down its column, and a heading does not.
            below = [other for other in self.rows if other is not row and len(other) == len(row)]
            again = sum(any(other[place] == cell for other in below) for place, cell in enumerate(row) if cell)
            return again > _count_filled(row) / 2 and (row not in below or again == 1 or below.count(row) > 2)
        values = [cell.strip() for cell, fits in cells if fits]
        if 2 * len(values) <= len(cells):
            return False
        if len(values) < 2 or not all(value.isdecimal() and len(value) < 10 for value in values):
            return True
        # Numbers can be headings too: years, a frame's 0, 1, 2, or rising ones beside a word.
        numbers = list(map(int, values))
        steps = {after - before for before, after in pairwise(numbers)}
        years = min(numbers) >= 1900 and max(numbers) <= 2100 and steps in ({1}, {-1}, {5}, {10})
        counted = numbers == list(range(_count_filled(row))) and sum(row == other for other in self.rows) == 1
        return not (years or counted or (len(values) < len(cells) and min(steps) > 0))

    def is_units(self, row: Record) -> bool:
        cells = self._over_values(row)
        if not cells or any(fits for _, fits in cells):
            return False
        labels = [(p, row[p]) for p, kind in self.kinds.items() if kind == "word" and p < len(row) and row[p].strip()]
        if any(other is not row and other[p : p + 1] == [cell] for p, cell in labels for other in self.rows):
            return False
        # One word in a row that is otherwise like the others is a stray cell, and must be found as such.
        return len(cells) > 1 or (not labels and len(self.kinds) > 1) or bool(_BRACKETED.fullmatch(cells[0][0]))


def _find_header(rows: dict[int, Record], wide: list[int], body: _Body) -> int:
    if len(rows) == 1:
        return wide[0] if wide else 0
    if all(kind == "word" for kind in body.kinds.values()):
        return wide[0] if wide and not body.is_data(rows[wide[0]]) else 0
    # Settings like `Year,2026` above the header pass for data, so data begins where it goes on.
    above: list[int] = []
    for place, line in enumerate(wide):
        if not body.is_data(rows[line]):
            above.append(line)
        elif not any(_outranks(rows[later], rows, above, line, body) for later in wide[place + 1 : place + 9]):
            break
    if not above:
        return 0
    # The fullest row; of equals, the first in the last run without a gap.
    fullness = {line: len({cell.strip() for cell in rows[line]} - {""}) for line in above}
    best = [line for line in above if fullness[line] == max(fullness.values())]
    return max(line for line in best if line - 1 not in best and rows[line] not in [rows[k] for k in best if k < line])


def _outranks(later: Record, rows: dict[int, Record], above: list[int], line: int, body: _Body) -> bool:
    """Whether a later row is a better header than any so far: fuller, or set off by an empty row."""
    fullest = max(_count_filled(rows[earlier]) for earlier in (*above, line))
    set_off = any(
        rows[number] is later and number - 1 not in rows for number in range(line, line + 12) if number in rows
    )
    return _count_filled(later) + set_off > fullest and body.is_units(later)


def _count_filled(row: Record) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_ruler(row: Record) -> bool:
    return all(not cell.strip() or RULER.fullmatch(cell) for cell in row)
