"""What a column's cells come to as numbers or as dates, before the file's conventions settle the doubtful ones."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from briareus.arrays import Bools, Floats
from briareus.table.cells.dates import DAY_MS
from briareus.table.cells.in_bulk import parse_dates, parse_numbers
from briareus.table.cells.numbers import CURRENCY, LARGEST, unit_fits
from briareus.table.cells.values import coded_values, missing_words
from briareus.table.columns import STRAY, Column
from briareus.table.inference.spellings import Spellings


@dataclass
class Evidence:
    """What a column shows about a convention: its decimal mark, or its order of day and month."""

    votes: Counter[str] = field(default_factory=Counter)
    """Cells that can be read in only one way, by that way."""
    doubtful: int = 0
    """Cells that read differently under each."""
    example: str = ""
    presumed: str | None = None
    """What is safe to take if nothing else settles it."""


class Native:
    """Numbers or dates that the source holds as such, or that were parsed with the `decimal` mark."""

    unit = None

    def __init__(self, cells: pl.Series, decimal: str | None = None) -> None:
        self._cells = cells
        self.dated = cells.dtype.is_temporal()
        self.evidence = Evidence(Counter({decimal: cells.count()} if decimal and cells.dtype == pl.Float64 else {}))

    def cells(self, column: Column) -> Floats:
        values = self._cells.to_physical().cast(pl.Float64).to_numpy(writable=True)
        return _bounded(values / DAY_MS if self._cells.dtype == pl.Datetime else values, column)


class WrittenNumbers:
    dated = False

    def __init__(self, spellings: Spellings, codes: list[str], point_is_usual: bool) -> None:
        self.spellings = spellings
        self.blank = spellings.among(missing_words(codes))
        self._numbers = parse_numbers(spellings.texts, ~self.blank)
        self.unit = self._usual_unit()
        self.readable = self._readable(self.unit)
        self.evidence = self._evidence(point_is_usual)

    def cells(self, column: Column) -> Floats:
        thousands = self._numbers.ambiguous & (self._numbers.point if column.decimal == "," else self._numbers.comma)
        values = self._numbers.values.copy()
        values[thousands] = np.rint(values[thousands] * 1000)
        values[~self._readable(column.unit)] = STRAY
        values[_missing(self, column)] = np.nan
        return self.spellings.spread(_bounded(values, column))

    def _readable(self, unit: str | None) -> Bools:
        readable: Bools = ~np.isnan(self._numbers.values) & ~self.blank
        for own, places in self._numbers.units.items():
            if not unit_fits(own, unit):
                readable[places] = False
        return readable

    def _usual_unit(self) -> str | None:
        """The unit of most cells; or the commonest currency, which people often leave off."""
        units = sorted(self._numbers.units.items())
        counts = {unit: int(self.spellings.counts[places].sum()) for unit, places in units}
        most = self.spellings.count(~np.isnan(self._numbers.values) & ~self.blank) / 2
        fit = [unit for unit, count in counts.items() if count > most or CURRENCY.fullmatch(unit)]
        return max(fit, key=counts.__getitem__, default=None)

    def _evidence(self, point_is_usual: bool) -> Evidence:
        count, (values, point, comma, ambiguous, _) = self.spellings.count, self._numbers
        doubtful, sure = ambiguous & self.readable, ~ambiguous & self.readable
        votes = +Counter({".": count(sure & point), ",": count(sure & comma)})
        if not doubtful.any():
            return Evidence(votes)
        # Programs write 1.234 for a fraction. But beside 987, or as money, it looks like a thousand.
        whole = count(sure & ~point & ~comma & (values != 0) & (np.abs(values) < 1000))
        money = CURRENCY.fullmatch(self.unit or "")
        presumed = point_is_usual and not (whole or money or (doubtful & comma).any())
        return Evidence(votes, count(doubtful), self.spellings.example(doubtful), "." if presumed else None)


class WrittenDates:
    dated, unit = True, None

    def __init__(self, spellings: Spellings, codes: list[str]) -> None:
        self.spellings = spellings
        self.blank = spellings.among(missing_words(codes))
        self._days = parse_dates(spellings.texts, ~self.blank)
        self._valid = {order: ~np.isnan(days) & ~self.blank for order, days in self._days.items()}
        self.readable = self._valid["dmy"] | self._valid["mdy"] | self._valid["ymd"]
        self.evidence = Evidence() if self._days["dmy"] is self._days["mdy"] else self._evidence()

    def cells(self, column: Column) -> Floats:
        if column.date_order:
            days = self._days[column.date_order].copy()
        else:
            low, high = (pick.reduce(list(self._days.values())) for pick in (np.fmin, np.fmax))
            days = np.where(low == high, low, np.nan)
        days[np.isnan(days)] = STRAY
        days[_missing(self, column)] = np.nan
        return self.spellings.spread(_without_codes(days, column))

    def _evidence(self) -> Evidence:
        count, (dmy, mdy, ymd) = self.spellings.count, self._valid.values()
        doubtful = dmy & mdy & (self._days["dmy"] != self._days["mdy"])
        votes = Counter({"dmy": count(dmy & ~mdy), "mdy": count(mdy & ~dmy), "ymd": count(ymd & ~dmy & ~mdy)})
        # Nearly any 25-03-14 could have its year first. That is credible only if it brings the dates closer together.
        short = dmy & ymd & (self._days["dmy"] != self._days["ymd"])
        if count(short) > 0.9 * count(self.readable):
            spans = {order: np.ptp(days[short]) for order, days in self._days.items()}
            if spans["ymd"] < spans["dmy"] and not spans["mdy"] < spans["ymd"]:
                return Evidence(+Counter(ymd=votes["ymd"]), count(short), self.spellings.example(short))
        if not (doubtful := doubtful | short).any():
            return Evidence(+votes)
        # No country writes the month first with dots.
        example = self.spellings.example(doubtful)
        return Evidence(+votes, count(doubtful), example, "dmy" if "." in example.strip()[:3] else None)


Survey = Native | WrittenNumbers | WrittenDates


def _missing(survey: WrittenNumbers | WrittenDates, column: Column) -> Bools:
    """The column may have gained codes since the survey."""
    return survey.spellings.among(missing_words(column.missing_codes)) if column.missing_codes else survey.blank


def _bounded(values: Floats, column: Column) -> Floats:
    if len(values) and not -LARGEST <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= LARGEST:
        values[np.abs(values) > LARGEST] = STRAY
    values += 0.0  # no negative zero
    return _without_codes(values, column)


def _without_codes(values: Floats, column: Column) -> Floats:
    for code in coded_values(column):
        values[values == code] = np.nan
    return values
