"""Finds the separator of a text file from its first lines."""

import csv
from collections import Counter
from collections.abc import Sequence

from briareus.table.cells.numbers import parse_number
from briareus.table.cells.values import kind_of
from briareus.table.layout.header import Record

# Stands for the separator of a file with one column.
NO_SEPARATOR = "\x1f"
# A comma comes last, as it may be a decimal mark in a file that another of these separates.
_SEPARATORS = "\t;|,"


def usual_width(rows: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def find_separator(lines: list[str]) -> str:
    """The one that splits the most lines into the same number of fields."""
    lines = [line[:500_000] for line in lines if line.strip()]
    whole = "".join(lines)

    def split(separator: str) -> list[list[str]]:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))

    scores = {}
    for separator in filter(whole.__contains__, _SEPARATORS):
        rows = split(separator)
        several = [row for row in rows if len(row) > 1]
        # It must split most lines: of all, or of the last ones where many titles come first.
        if 2 * len(several) >= len(rows) or sum(len(row) > 1 for row in rows[-20:]) > 10:
            scores[separator] = usual_width(several)[1]
    # One heading over numbers like 12,5 is a single column, and not a title over two.
    if list(scores) == [","] and "," not in lines[0] and all(map(parse_number, lines[1:])):
        return NO_SEPARATOR
    if scores:
        return max(scores, key=scores.__getitem__)
    rows = [[cell for cell in row if cell] for row in split(" ")]
    width, count = usual_width(rows)
    if width > 1 and count >= 0.9 * len(rows) and sum(kind_of(cell) == "number" for cell in rows[-1]) > 1:
        return " " if len(rows[0]) > 1 or not parse_number(lines[-1]) else NO_SEPARATOR
    return NO_SEPARATOR
