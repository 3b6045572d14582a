"""One cell by its column's rules. Surveys read many cells at once, to the same values."""

import math
from collections.abc import Iterable
from typing import Literal

from briareus.table.cells.dates import parse_date
from briareus.table.cells.labels import NO_LABEL, NO_VALUE, folded
from briareus.table.cells.numbers import parse_number, unit_fits
from briareus.table.columns import NEW_LEVEL, STRAY, Column

Kind = Literal["blank", "number", "date", "word"]


def kind_of(cell: str) -> Kind:
    """What a cell looks like, whatever its column."""
    if cell.removeprefix("-").replace(",", ".", 1).replace(".", "", 1).isdecimal():
        return "number"
    # A formula's error, like #DIV/0!, stands where a value belongs.
    if cell.strip().lower() in NO_VALUE or (cell.startswith("#") and cell.endswith(("!", "?"))):
        return "blank"
    return "number" if parse_number(cell) else "date" if parse_date(cell) else "word"


def label_cell(text: str, column: Column) -> float:
    if is_coded(text, column.missing_codes):
        return math.nan
    if text in column.level_codes:
        return column.level_codes[text]
    key = folded(text)
    if key in column.level_codes and not column.exact_labels:
        return column.level_codes[key]
    return math.nan if key in NO_LABEL else NEW_LEVEL


def number_cell(text: str, column: Column) -> float:
    if _is_missing(text, column):
        return math.nan
    number = parse_number(text)
    if number is None or not unit_fits(number.unit, column.unit):
        return STRAY
    if not number.ambiguous or number.mark == (column.decimal or "."):
        return number.value
    return float(round(number.value * 1000)) if column.decimal else STRAY


def date_cell(text: str, column: Column) -> float:
    if _is_missing(text, column):
        return math.nan
    readings = parse_date(text)
    if column.date_order:
        return readings.get(column.date_order, STRAY)
    days = set(readings.values())
    return days.pop() if len(days) == 1 else STRAY


def is_coded(text: str, codes: list[str]) -> bool:
    return bool(codes) and folded(text) in map(folded, codes)


def coded_values(column: Column) -> list[float]:
    """The cells that the column's missing-value codes stand for, so that -999 covers -999.0 and -999,00."""
    if column.type == "datetime":
        return [day for code in column.missing_codes for day in parse_date(code).values()]
    return [number.value for number in map(parse_number, column.missing_codes) if number and not number.unit]


def missing_words(codes: Iterable[str]) -> frozenset[str]:
    return NO_VALUE | {code.strip().lower() for code in codes}


def _is_missing(text: str, column: Column) -> bool:
    return text.strip().lower() in (missing_words(column.missing_codes) if column.missing_codes else NO_VALUE)
