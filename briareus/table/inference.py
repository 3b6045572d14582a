"""Gives each column its type, and reads its cells by it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Notice
from briareus.errors import InvalidOptions
from briareus.table.cells import is_coded, label_cell
from briareus.table.columns import STRAY, Column
from briareus.table.conventions import Conventions
from briareus.table.errors import AmbiguousDates, AmbiguousNumbers
from briareus.table.grid import EXACT_WHOLE, Grid
from briareus.table.labels import NO_LABEL, folded
from briareus.table.missing_codes import find_coded_numbers, find_coded_words
from briareus.table.options import ColumnOptions
from briareus.table.rounding import date_step, rounding_step
from briareus.table.spellings import Spellings
from briareus.table.surveys import NativeNumbers, Survey, WrittenDates, WrittenNumbers

MAX_LEVELS = 1000
# Numbers or dates may have this share of stray text among them.
_MOST_STRAY = 0.2
# A scale like 1, 2, 3, "4 or more" has no more steps than this.
_LONGEST_SCALE = 10

_CODE_NAME = re.compile(r"(?:^|(?<!\bof) )(?:id|uuid|key|code|zip|zipcode|postcode|plz|phone|sku|isbn|ean|ssn)$")


@dataclass
class Typed:
    """A column with its type, but not yet its role."""

    column: Column
    cells: Floats | None = None
    """None if the column cannot be modelled. Stray text is still `STRAY`."""
    notices: list[Notice] = field(default_factory=list)

    def change(self, **fields: Any) -> None:
        self.column = self.column.model_copy(update=fields)

    def note(self, code: str, message: str) -> None:
        self.notices.append(Notice(code=code, column=self.column.name, message=message))


def name_words(name: str) -> str:
    """`customerID` and `Customer_Id` both give `customer id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named_as_code(name: str) -> bool:
    return _CODE_NAME.search(name_words(name)) is not None


def survey_numbers(grid: Grid, name: str, codes: list[str], spellings: Spellings | None = None) -> Survey:
    cells = grid.columns[name]
    if cells.dtype != pl.String:
        return NativeNumbers(cells, written_with_point=cells.dtype == pl.Float64 and grid.dialect.format == "csv")
    # Semicolons are how spreadsheets save where the decimal mark is a comma.
    return WrittenNumbers(spellings or Spellings(cells), codes, point_is_usual=grid.dialect.separator != ";")


def survey_column(grid: Grid, name: str, given: ColumnOptions) -> Survey | Spellings:
    """The column as numbers or as dates, if it holds those; else its spellings."""
    codes, numeric = given.missing or [], given.type in ("continuous", "integer")
    if given.type in ("nominal", "text") or (given.role == "key" and not given.type):
        return Spellings(grid.text(name))
    if numeric or (grid.columns[name].dtype != pl.String and not given.type):
        return survey_numbers(grid, name, codes)
    spellings = Spellings(grid.text(name))
    if given.type == "datetime":
        return WrittenDates(spellings, codes)
    if _holds(numbers := survey_numbers(grid, name, codes, spellings)):
        return numbers
    return dates if _holds(dates := WrittenDates(spellings, codes)) else spellings


def type_column(
    grid: Grid, name: str, survey: Survey | Spellings, given: ColumnOptions, conventions: Conventions
) -> Typed:
    column = Column(name=name, type="text", role=given.role, reason="", missing_codes=given.missing or [])
    if isinstance(survey, Spellings):
        return _as_labels(column, survey, given, "its cells are")
    typed = Typed(column)
    if given.missing is None and not isinstance(survey, NativeNumbers):
        typed.change(missing_codes=find_coded_words(survey.spellings, ~survey.readable & ~survey.blank))
    convention = conventions.settle(survey)
    unsettled = survey.evidence.doubtful and not convention
    if isinstance(survey, WrittenDates):
        if unsettled:
            return _as_ambiguous_dates(column, survey, given)
        typed.change(type="datetime", date_order=convention, reason="its cells are dates")
    else:
        if unsettled and given.role not in ("key", "ignore"):
            raise AmbiguousNumbers(name, survey.evidence.example)
        typed.change(type="continuous", decimal=convention, unit=survey.unit, reason="its cells are numbers")
    typed.cells = cells = survey.cells(typed.column)
    ordered = np.sort(cells)
    ordered = ordered[: np.searchsorted(ordered, STRAY)]
    if typed.column.type == "continuous":
        is_whole = all(np.array_equal(part, np.rint(part)) for part in (ordered[::97], ordered))
        if is_whole and len(ordered) and not given.type and (why := _why_a_code(grid, name, survey, ordered, given)):
            return _as_labels(column, Spellings(grid.text(name)), given, f"its digits are {why}, so they are")
        if given.missing is None and (codes := find_coded_numbers(ordered)):
            typed.change(missing_codes=typed.column.missing_codes + list(map(words.exact, codes)))
            cells[np.isin(cells, codes)] = np.nan
            ordered = ordered[~np.isin(ordered, codes)]
            is_whole = np.array_equal(ordered, np.rint(ordered))
        if is_whole:
            typed.change(type="integer", reason="its cells are whole numbers")
    if given.type:
        typed.change(type=given.type, reason="its type was given")
    _describe(typed, cells, ordered)
    if given.missing is None and typed.column.missing_codes:
        typed.note(
            "missing_value_code",
            f"{name} seems to use {words.listing(typed.column.missing_codes)} for a missing value, so those cells "
            f"count as missing. If they are real, set the column's option `missing` to [].",
        )
    return typed


def _holds(survey: Survey) -> bool:
    if isinstance(survey, NativeNumbers):
        return True
    spellings, readable = survey.spellings, survey.readable
    if not readable.any():
        return False
    if not (stray := ~readable & ~survey.blank).any():
        return True
    stray &= ~spellings.stripped.str.starts_with("#").to_numpy()
    recurring = stray & (spellings.counts >= 5)
    if np.count_nonzero(readable) <= _LONGEST_SCALE:
        if recurring.any():
            return False
    else:
        stray &= ~spellings.among([word.lower() for word in find_coded_words(spellings, stray)])
    return spellings.count(stray) <= _MOST_STRAY * spellings.count(readable | stray)


def _why_a_code(grid: Grid, name: str, survey: Survey, ordered: Floats, given: ColumnOptions) -> str | None:
    """Whole numbers that measure nothing."""
    if given.role in ("input", "output") or ordered[-1] < 0:
        return None
    only_digits = grid.columns[name].dtype == pl.Int64
    if isinstance(survey, WrittenNumbers):
        texts, counts = survey.spellings.stripped.filter(survey.readable), survey.spellings.counts[survey.readable]
        only_digits = texts.str.contains("^[0-9]+$").all()
        # Two digits are a month or an hour.
        padded = texts.str.contains("^0[0-9]{2}").to_numpy()
        if (
            only_digits
            and padded.any()
            and (texts.str.len_bytes().n_unique() == 1 or padded @ counts > counts.sum() / 2)
        ):
            return "padded with zeros"
    if only_digits and ordered[len(ordered) // 2] > EXACT_WHOLE:
        return "too long for a measurement"
    return "named as a code" if is_named_as_code(name) else None


def _describe(typed: Typed, cells: Floats, ordered: Floats) -> None:
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered
    unreadable = np.count_nonzero(cells == STRAY) if len(ordered) < len(cells) else 0
    typed.change(
        missing=int(len(cells) - len(ordered) - unreadable), unreadable=int(unreadable), distinct=len(distinct)
    )
    if len(distinct):
        step = date_step(distinct) if typed.column.type == "datetime" else rounding_step(distinct)
        typed.change(step=step)
        typed.change(minimum=typed.column.value(distinct[0]), maximum=typed.column.value(distinct[-1]))


def _as_ambiguous_dates(column: Column, survey: WrittenDates, given: ColumnOptions) -> Typed:
    error = AmbiguousDates(column.name, survey.evidence.example)
    if given.role in ("input", "output") or (given.type and given.role == "auto"):
        raise error
    typed = _as_labels(column, survey.spellings, ColumnOptions(type="text"), "")
    typed.change(reason="its dates can be read in more than one order")
    if given.role == "auto":
        typed.change(role="ignore")
        typed.note(error.code, f"{column.name} is set aside. {error}")
    return typed


def _as_labels(column: Column, spellings: Spellings, given: ColumnOptions, because: str) -> Typed:
    typed, rows = Typed(column), len(spellings.cells)
    present = ~spellings.among(NO_LABEL | {code.strip().lower() for code in column.missing_codes})
    filled, distinct = spellings.count(present), int(np.count_nonzero(present))
    typed.change(missing=rows - filled, distinct=distinct, exact_labels=given.exact_labels)
    typed.change(reason="its type was given" if given.type else f"{because} names or free text, too varied to model")
    # Folding is not worth trying on far more spellings than there can be levels.
    variants = _variants(spellings, typed.column) if distinct <= 20 * MAX_LEVELS and given.type != "text" else None
    wanted = given.type == "nominal" or (given.role in ("input", "output") and not given.type)
    if wanted and (variants is None or len(variants) > MAX_LEVELS):
        raise InvalidOptions(
            f"The column {column.name!r} has more than {MAX_LEVELS:,} different labels, which is too many to model. "
            "Leave its type and role to be found, or group the labels."
        )
    # A label must recur if anything is to be learned about it.
    if variants is None or not (wanted or len(variants) <= min(MAX_LEVELS, max(filled / 3, min(10, filled / 2)))):
        return typed
    levels = [min(group, key=lambda text: (-group[text], text)) for _, group in sorted(variants.items())]
    typed.change(type="nominal", levels=levels, distinct=len(levels))
    typed.change(reason="its type was given" if given.type else f"{because} labels")
    typed.cells = label_cells(spellings, typed.column)
    typed.change(missing=int(np.count_nonzero(np.isnan(typed.cells))))
    if merged := sorted(sorted(group) for group in variants.values() if len(group) > 1):
        typed.note(
            "labels_merged",
            f"In {column.name}, spellings like {words.listing([repr(text[:40]) for text in merged[0]])} count as "
            "one label. To keep them apart, set the column's option `exact_labels`.",
        )
    return typed


def label_cells(spellings: Spellings, column: Column) -> Floats:
    return spellings.spread(np.array([label_cell(text, column) for text in spellings.texts], dtype=np.float64))


def _variants(spellings: Spellings, column: Column) -> dict[str, Counter[str]]:
    """Each label's spellings, with their counts."""
    variants: dict[str, Counter[str]] = {}
    for text, count in zip(spellings.texts.to_list(), spellings.counts.tolist(), strict=True):
        if text.strip() and not is_coded(text, column.missing_codes):
            key, shown = (text, text) if column.exact_labels else (folded(text), text.strip())
            if key not in variants:
                variants[key] = Counter()
            variants[key][shown] += count
    if column.exact_labels:
        return variants
    # Among codes like EU and AS, NA is North America or Namibia; among elements, Na is sodium.
    others = variants.keys() - NO_LABEL
    is_code = others and all(len(key) <= 2 and key.isalpha() for key in others) and max(map(len, others)) == 2
    return {key: group for key, group in variants.items() if key in others or (key == "na" and is_code)}
