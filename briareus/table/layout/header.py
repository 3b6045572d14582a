"""Where the table begins in a text file or a sheet: below any titles, with its header and any units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from briareus import words
from briareus.arrays import Ints
from briareus.documents import Notice
from briareus.errors import UnreadableFile
from briareus.table.cells.numbers import parse_number
from briareus.table.cells.values import Kind, kind_of
from briareus.table.options import ReadingOptions

Record = Sequence[str]

# The layout is judged from this many rows, and what the columns hold from the last few of those.
HEAD_ROWS = 200
_BODY_ROWS = 16
_MOST_SETTINGS = 10

# A line drawn across a table, or the fence around one copied from Markdown, or the mark that ends a DOS file.
RULER = re.compile(r"\s*(?::?[-=_]{3,}:?|```\w*|\x1a)\s*")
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
    elif options.header_row is None and len(filled) > 1 and any(body.fits(filled[header]).values()):
        message = f"Row {header} is taken as the header, numbers and all. If it is data, set reading.header_row to 0."
        notices.append(Notice(code="numbers_as_header", message=message))
    if titles := [line for line in filled if line < (header or first) and options.header_row is None]:
        notices.append(left_out(titles, "a title above the table", "header_row"))
    if header and not options.first_row:
        below = [line for line in filled if line > header][:2]
        units = [line for count, line in enumerate(below, 1) if all(body.is_units(filled[k]) for k in below[:count])]
        if units:
            first = units[-1] + 1
            notices.append(left_out(units, "units or more of the header", "first_row"))
    return Layout(header, first, filled[header] if header else [], notices)


def left_out(
    lines: Sequence[int] | Ints, what: str, option: str | None = None, why: str = "if that is wrong"
) -> Notice:
    cure = f" Set reading.{option} {why}." if option else ""
    return Notice(code="lines_left_out", message=f"Left out as {what}: {named_lines(lines)}.{cure}")


def named_lines(lines: Sequence[int] | Ints) -> str:
    return f"line{'s' * (len(lines) > 1)} {words.listing([str(line) for line in lines])}"


class _Body:
    """What the rows of data look like."""

    def __init__(self, rows: list[Record]) -> None:
        self.rows = rows
        self.sample = rows[-min(_BODY_ROWS, (len(rows) + 1) // 2) :]
        self.filled = sorted(map(_count_filled, self.sample))[len(self.sample) // 2]
        self.kinds: dict[int, Kind] = {}
        for place in range(max(map(len, self.sample))):
            kinds = Counter(map(kind_of, self._column(place)))
            del kinds["blank"]
            if kinds:
                self.kinds[place] = kinds.most_common(1)[0][0]
        self.has_values = bool(set(self.kinds.values()) - {"word"})

    def spanned_by(self, row: Record) -> bool:
        """Titles and notes are narrower than the table, or are written like `# note` or `Author:`."""
        filled, first = _count_filled(row), row[0].strip()
        if first.startswith("#") and first != "#" and (filled < self.filled or len(row) != len(self.rows[-1])):
            return False
        if first.endswith(":") and filled <= 2:
            return False
        # A frame's export leaves the heading of its index blank.
        return filled + (not first and len(row) == 2) > self.filled / 2

    def is_data(self, row: Record) -> bool:
        if not (fits := self.fits(row)):
            # With no numbers to go by: a label comes again in its column, and a heading does not.
            again = sum(self._recurs(place, cell) for place, cell in enumerate(row) if cell)
            return again > _count_filled(row) / 2 and (again == 1 or self.rows.count(row) not in (2, 3))
        return 2 * sum(fits.values()) > len(fits) and not self._has_numbers_as_headings(row, fits)

    def is_heading(self, row: Record) -> bool:
        """It has words where the others have values, and none of their keys or labels."""
        fits = self.fits(row)
        return bool(fits) and not any(fits.values()) and not self._has_key_or_label(row)

    def is_units(self, row: Record) -> bool:
        if not (fits := self.fits(row)):
            return self.has_values and {cell.strip() for cell in row} <= {"", "-"}
        # One word in a row that is otherwise like the others is a stray cell, and must be found as such.
        alone = not self._words(row) and len(self.kinds) > 1
        return self.is_heading(row) and (len(fits) > 1 or alone or bool(_BRACKETED.fullmatch(row[min(fits)])))

    def fits(self, row: Record) -> dict[int, bool]:
        """By place: whether each filled cell in a column of numbers or dates is one too."""
        return {
            place: own == kind and not self._has_own_unit(place, row[place])
            for place, kind in self.kinds.items()
            if kind != "word" and place < len(row) and (own := kind_of(row[place])) != "blank"
        }

    def _has_own_unit(self, place: int, cell: str) -> bool:
        """As headings like `2B` and `3 months` have."""
        number = parse_number(cell)
        return bool(number and number.unit.isalpha() and not any(number.unit in c for c in self._column(place)))

    def _has_numbers_as_headings(self, row: Record, fits: dict[int, bool]) -> bool:
        """Years; a frame's 0, 1, 2; or rising numbers beside a word, unlike the numbers below them."""
        numbers = {place: number.value for place in fits if fits[place] and (number := parse_number(row[place]))}
        values = list(numbers.values())
        steps = {after - before for before, after in pairwise(values)}
        years = bool(values) and all(value.is_integer() and 1900 <= value <= 2100 for value in values)
        if years and steps in ({1}, {-1}, {5}, {10}):
            return True
        if len(values) > 1 and values == list(range(_count_filled(row))):
            return self.rows.count(row) == 1
        if not (min(steps) > 0 if steps else years):
            return False
        has_word = bool(self._words(row)) and not self._has_key_or_label(row)
        return not all(fits.values()) or (has_word and all(self._stands_out(*item) for item in numbers.items()))

    def _stands_out(self, place: int, value: float) -> bool:
        others = [number.value for number in map(parse_number, self._column(place)) if number] or [value]
        low, high = min(others), max(others)
        return not 2 * low - high <= value <= 2 * high - low or (
            value.is_integer() and sum(other.is_integer() for other in others) < len(others) / 4
        )

    def _has_key_or_label(self, row: Record) -> bool:
        return any(re.search(r"\d", cell) or self._recurs(place, cell) for place, cell in self._words(row))

    def _recurs(self, place: int, cell: str) -> bool:
        return sum(other[place : place + 1] == [cell] for other in self.rows) > 1

    def _words(self, row: Record) -> list[tuple[int, str]]:
        return [(place, cell) for place, cell in enumerate(row) if self.kinds.get(place) == "word" and cell.strip()]

    def _column(self, place: int) -> list[str]:
        return [row[place] for row in self.sample if place < len(row)]


def _find_header(rows: dict[int, Record], wide: list[int], body: _Body) -> int:
    if len(rows) == 1:
        return wide[0] if wide else 0
    if not body.has_values:
        return wide[0] if wide and not body.is_data(rows[wide[0]]) else 0
    above: list[int] = []
    for place, line in enumerate(wide):
        if not body.is_data(rows[line]):
            above.append(line)
            continue
        # A setting like `Year,2026` passes for data, but a row of words follows that is fuller or set off by a gap.
        fullest = max(_count_filled(rows[earlier]) for earlier in (*above, line))
        following = wide[place + 1 : place + 1 + _MOST_SETTINGS]
        if not any(
            _count_filled(rows[k]) + (k - 1 not in rows) > fullest and body.is_heading(rows[k]) for k in following
        ):
            break
    # The fullest row. Of equals, the first after the last gap, as units come below names.
    fullness = {line: len({cell.strip() for cell in rows[line]} - {""}) for line in above}
    best = [line for line in above if fullness[line] == max(fullness.values())]
    return max((line for line in best if line - 1 not in best), default=0)


def _count_filled(row: Record) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_ruler(row: Record) -> bool:
    return all(not cell.strip() or RULER.fullmatch(cell) for cell in row)
