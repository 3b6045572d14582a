"""Gives each column its type, and reads its cells by it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from briareus import words
from briareus.arrays import Floats
from briareus.table.cells.labels import NO_VALUE
from briareus.table.cells.numbers import CLOCKS, parse_number
from briareus.table.cells.values import Kind, coded_values, kind_of
from briareus.table.columns import STRAY, Column
from briareus.table.errors import AmbiguousDates, AmbiguousNumbers
from briareus.table.grid import Grid
from briareus.table.inference.conventions import Conventions
from briareus.table.inference.levels import type_as_labels
from briareus.table.inference.missing_codes import find_coded_dates, find_coded_numbers, find_coded_words
from briareus.table.inference.rounding import date_step, rounding_step
from briareus.table.inference.spellings import Spellings
from briareus.table.inference.surveys import Native, Survey, WrittenDates, WrittenNumbers
from briareus.table.inference.typed import TYPE_GIVEN, Typed
from briareus.table.names import is_named_as_code
from briareus.table.options import ColumnOptions

# Numbers or dates may have this share of stray text among them.
_MOST_STRAY = 0.2
# A scale like 1, 2, 3, "4 or more" has no more steps than this.
_LONGEST_SCALE = 10
# So many random cells, half of them different and none a number, rule out numbers: the odds are 0.2 to the 24th.
_GLANCE = 48
# Up to here, float64 holds every whole number.
_EXACT_WHOLE = 2**53


def survey_column(grid: Grid, name: str, given: ColumnOptions) -> Survey | Spellings:
    """The column as numbers or as dates, if it holds those; else its spellings."""
    codes = given.missing or []
    if given.type in ("nominal", "text") or (given.role == "key" and not given.type):
        return Spellings(grid.text(name))
    if given.type or grid.columns[name].dtype != pl.String:
        dated = given.type == "datetime" if given.type else grid.columns[name].dtype.is_temporal()
        return survey_as(grid, name, dated, codes)
    spellings = Spellings(grid.text(name))
    glance = spellings.texts.to_list() if len(spellings) <= _GLANCE else spellings.sample(_GLANCE)
    for kind in _possible_kinds(glance, is_all=len(spellings) <= _GLANCE):
        survey = WrittenDates(spellings, codes) if kind == "date" else _written_numbers(grid, spellings, codes)
        if _holds(survey):
            return survey
    return spellings


def survey_as(grid: Grid, name: str, dated: bool, codes: list[str]) -> Survey:
    """As dates, or else as numbers."""
    cells = grid.columns[name]
    if cells.dtype.is_temporal() if dated else cells.dtype.is_numeric():
        return Native(cells, grid.dialect.decimal)
    spellings = Spellings(grid.text(name))
    return WrittenDates(spellings, codes) if dated else _written_numbers(grid, spellings, codes)


def type_column(
    grid: Grid, name: str, survey: Survey | Spellings, given: ColumnOptions, conventions: Conventions
) -> Typed:
    column = Column(name=name, type="text", role=given.role, reason="", missing_codes=given.missing or [])
    if isinstance(survey, Spellings):
        return type_as_labels(column, survey, given)
    typed, convention = Typed(column), conventions.settle(survey)
    unsettled = survey.evidence.doubtful and not convention
    if unsettled and isinstance(survey, WrittenDates):
        return _as_ambiguous_dates(column, survey, given)
    if survey.dated:
        typed.change(type="datetime", date_order=convention)
    else:
        if unsettled and given.role not in ("key", "ignore"):
            raise AmbiguousNumbers(name, survey.evidence.example)
        typed.change(type="continuous", decimal=convention, unit=survey.unit)
    if given.missing is None and not isinstance(survey, Native) and survey.readable.any():
        typed.change(missing_codes=find_coded_words(survey.spellings, ~survey.readable & ~survey.blank))
    typed.cells = cells = survey.cells(typed.column)
    ordered = np.sort(cells)
    ordered = ordered[: np.searchsorted(ordered, STRAY)]
    if typed.column.type == "continuous" and (why := _why_codes(grid, name, survey, ordered, given)):
        return type_as_labels(column, Spellings(grid.text(name)), given, f"its digits are {why}, so they are codes")
    if given.missing is None:
        ordered = _without_missing_codes(typed, cells, ordered)
    _describe(typed, cells, ordered, given)
    return typed


def _written_numbers(grid: Grid, spellings: Spellings, codes: list[str]) -> WrittenNumbers:
    # Semicolons are how spreadsheets save where the decimal mark is a comma.
    return WrittenNumbers(spellings, codes, point_is_usual=grid.dialect.separator != ";")


def _possible_kinds(glance: list[str], is_all: bool) -> Iterator[Kind]:
    """What a glance cannot rule out, numbers first. It spares free text the cost of being parsed."""
    filled = sum(text.strip().lower() not in NO_VALUE and not text.startswith("#") for text in glance)
    too_few = not is_all and filled < _GLANCE / 2
    if too_few or any(map(parse_number, glance)):
        yield "number"
    if too_few or any(kind_of(text) == "date" for text in glance):
        yield "date"


def _holds(survey: WrittenNumbers | WrittenDates) -> bool:
    """Whether the column is of the surveyed type, but for a few cells."""
    spellings, readable = survey.spellings, survey.readable
    stray = ~readable & ~survey.blank
    if not (readable.any() and stray.any()):
        return bool(readable.any())
    # A formula's errors, however many, stand where values belong.
    stray &= ~spellings.texts.str.contains(r"^\s*#").to_numpy()
    if np.count_nonzero(readable) > _LONGEST_SCALE:
        stray &= ~spellings.among([word.lower() for word in find_coded_words(spellings, stray)])
    elif (spellings.counts[stray] >= max(5, spellings.counts.sum() / 50)).any():
        return False
    return spellings.count(stray) <= _MOST_STRAY * spellings.count(readable | stray)


def _are_whole(ordered: Floats) -> bool:
    # A few values settle most columns.
    return all(np.array_equal(part, np.rint(part)) for part in (ordered[::97], ordered))


def _why_codes(grid: Grid, name: str, survey: Survey, ordered: Floats, given: ColumnOptions) -> str | None:
    """Why these numbers measure nothing, if they do not."""
    if given.type or given.role in ("input", "output") or not len(ordered) or not _are_whole(ordered):
        return None
    only_digits = grid.columns[name].dtype == pl.Int64
    if isinstance(survey, WrittenNumbers):
        texts = survey.spellings.texts.filter(survey.readable).str.strip_chars()
        counts = survey.spellings.counts[survey.readable]
        only_digits = texts.str.contains("^[0-9]+$").all()
        # Two digits are a month or an hour.
        padded = counts[texts.str.contains("^0[0-9]{2}").to_numpy()].sum() / counts.sum()
        if only_digits and padded > (0 if texts.str.len_bytes().n_unique() == 1 else 0.5):
            return "padded with zeros"
    if only_digits and ordered[len(ordered) // 2] > _EXACT_WHOLE:
        return "too long for a measurement"
    return "named like an id" if is_named_as_code(name) else None


def _without_missing_codes(typed: Typed, cells: Floats, ordered: Floats) -> Floats:
    """Finds the codes and makes their cells missing. Returns what is left of `ordered`."""
    find = find_coded_dates if typed.column.type == "datetime" else find_coded_numbers
    if codes := find(ordered):
        typed.change(missing_codes=typed.column.missing_codes + codes)
        values = coded_values(typed.column)
        cells[np.isin(cells, values)] = np.nan
        ordered = ordered[~np.isin(ordered, values)]
    if codes := typed.column.missing_codes:
        typed.note(
            "missing_value_code",
            f"{typed.column.name} seems to use {words.listing([code[:40] for code in codes])} for a missing value, so "
            "those cells count as missing. If they are real, set the column's option missing to [].",
        )
    return ordered


def _describe(typed: Typed, cells: Floats, ordered: Floats, given: ColumnOptions) -> None:
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered
    unit = typed.column.unit
    if given.type:
        typed.change(type=given.type, reason=TYPE_GIVEN)
    elif typed.column.type == "datetime":
        typed.change(reason="its cells are dates")
    elif unit in CLOCKS:
        typed.change(reason="its cells are times, so that 1:30 counts as 1.5")
    else:
        kind, what = ("integer", "whole numbers") if _are_whole(distinct) else ("continuous", "numbers")
        typed.change(type=kind, reason=f"its cells are {what}" + (f", written with {unit}" if unit else ""))
    unreadable = int(np.count_nonzero(cells == STRAY)) if len(ordered) < len(cells) else 0
    typed.change(missing=len(cells) - len(ordered) - unreadable, unreadable=unreadable, distinct=len(distinct))
    if len(distinct):
        typed.change(step=date_step(distinct) if typed.column.type == "datetime" else rounding_step(distinct))
        typed.change(minimum=typed.column.value(distinct[0]), maximum=typed.column.value(distinct[-1]))


def _as_ambiguous_dates(column: Column, survey: WrittenDates, given: ColumnOptions) -> Typed:
    error = AmbiguousDates(column.name, survey.evidence.example)
    if given.role in ("input", "output") or (given.type and given.role == "auto"):
        raise error
    typed = type_as_labels(column, survey.spellings, ColumnOptions(type="text"))
    typed.change(reason="its dates can be read in more than one order")
    if given.role == "auto":
        typed.change(role="ignore")
        typed.note(error.code, f"{column.name} is set aside. {error}")
    return typed
