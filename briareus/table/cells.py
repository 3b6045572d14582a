"""One cell by its column's rules. Surveys read many cells at once, to the same values."""

import math
from collections.abc import Iterable

from briareus.table.columns import NEW_LEVEL, STRAY, Column
from briareus.table.dates import parse_date
from briareus.table.labels import NO_LABEL, NO_VALUE, folded
from briareus.table.numbers import parse_number, unit_fits


def label_cell(text: str, column: Column) -> float:
    key = text if column.exact_labels else folded(text)
    if is_coded(text, column.missing_codes):
        return math.nan
    return column.level_codes.get(key, math.nan if folded(text) in NO_LABEL else NEW_LEVEL)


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


def coded_numbers(codes: Iterable[str]) -> list[float]:
    """A code like -999 also stands for -999.0 and -999,00."""
    return [number.value for number in map(parse_number, codes) if number and not number.unit]


def missing_words(codes: Iterable[str]) -> frozenset[str]:
    return NO_VALUE | {code.strip().lower() for code in codes}


def _is_missing(text: str, column: Column) -> bool:
    return text.strip().lower() in (missing_words(column.missing_codes) if column.missing_codes else NO_VALUE)
