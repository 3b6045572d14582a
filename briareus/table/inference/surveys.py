"""What a column's cells come to as numbers or as dates, before the file's conventions settle the doubtful ones."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from briareus.arrays import Bools, Floats
from briareus.table.cells.dates import DATE, DAY_MS, ORDERS, parse_date
from briareus.table.cells.numbers import AMBIGUOUS, CURRENCY, LARGEST, NUMBER, parse_number, unit_fits
from briareus.table.cells.values import coded_values, missing_words
from briareus.table.columns import STRAY, Column
from briareus.table.inference.spellings import Spellings

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?(?:Z|\+00:00)?)?$"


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


class NativeNumbers:
    """Numbers that the source holds as such."""

    def __init__(self, cells: pl.Series, written_with_point: bool) -> None:
        self._cells = cells
        self.unit = None
        self.evidence = Evidence(Counter({".": cells.count()} if written_with_point else {}))

    def cells(self, column: Column) -> Floats:
        return _bounded(self._cells.cast(pl.Float64).to_numpy(writable=True), column)


class WrittenNumbers:
    def __init__(self, spellings: Spellings, codes: list[str], point_is_usual: bool) -> None:
        self.spellings = spellings
        self.blank = spellings.among(missing_words(codes))
        # Polars takes the spellings with no more than a sign and a decimal mark; `parse_number` takes the rest.
        texts = spellings.stripped
        self._values = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy(writable=True)
        plain = np.isfinite(self._values)
        self._point, self._comma, self._ambiguous = (plain.copy() for _ in range(3))
        if plain.any():
            self._point &= texts.str.contains(".", literal=True).to_numpy()
            self._comma &= texts.str.contains(",", literal=True).to_numpy()
            self._ambiguous &= texts.str.contains(AMBIGUOUS).to_numpy()
        self._units: dict[str, list[int]] = {}
        for place, text in spellings.each(spellings.like(NUMBER, ~plain & ~self.blank)):
            if number := parse_number(text):
                self._values[place], self._ambiguous[place] = number.value, number.ambiguous
                self._point[place], self._comma[place] = number.mark == ".", number.mark == ","
                if number.unit:
                    self._units.setdefault(number.unit, []).append(place)
        self.unit = self._usual_unit()
        self.readable = self._readable(self.unit)
        self.evidence = self._evidence(point_is_usual)

    def cells(self, column: Column) -> Floats:
        thousands = self._ambiguous & (self._point if column.decimal == "," else self._comma)
        values = self._values.copy()
        values[thousands] = np.rint(values[thousands] * 1000)
        values[~self._readable(column.unit)] = STRAY
        values[_missing(self, column)] = np.nan
        return self.spellings.spread(_bounded(values, column))

    def _readable(self, unit: str | None) -> Bools:
        readable: Bools = ~np.isnan(self._values) & ~self.blank
        for own, places in self._units.items():
            readable[places] &= unit_fits(own, unit)
        return readable

    def _usual_unit(self) -> str | None:
        """The unit of most cells; or the commonest currency, which people often leave off."""
        counts = {unit: int(self.spellings.counts[places].sum()) for unit, places in sorted(self._units.items())}
        most = self.spellings.count(~np.isnan(self._values) & ~self.blank) / 2
        fit = [unit for unit, count in counts.items() if count > most or CURRENCY.fullmatch(unit)]
        return max(fit, key=counts.__getitem__, default=None)

    def _evidence(self, point_is_usual: bool) -> Evidence:
        count = self.spellings.count
        doubtful, sure = self._ambiguous & self.readable, ~self._ambiguous & self.readable
        votes = +Counter({".": count(sure & self._point), ",": count(sure & self._comma)})
        if not doubtful.any():
            return Evidence(votes)
        # Programs write 1.234 for a fraction. But beside 987, or as money, it looks like a thousand.
        whole = count(sure & ~self._point & ~self._comma & (self._values != 0) & (np.abs(self._values) < 1000))
        money = CURRENCY.fullmatch(self.unit or "")
        presumed = point_is_usual and not (whole or money or (doubtful & self._comma).any())
        return Evidence(votes, count(doubtful), self.spellings.example(doubtful), "." if presumed else None)


class WrittenDates:
    def __init__(self, spellings: Spellings, codes: list[str]) -> None:
        self.spellings = spellings
        self.blank = spellings.among(missing_words(codes))
        iso = _iso_days(spellings.stripped)
        rest = spellings.like(DATE, np.isnan(iso) & ~self.blank)
        self._days = {order: iso.copy() if rest.any() else iso for order in ORDERS}
        for place, text in spellings.each(rest):
            for order, day in parse_date(text).items():
                self._days[order][place] = day
        self._valid = {order: ~np.isnan(days) & ~self.blank for order, days in self._days.items()}
        self.readable = self._valid["dmy"] | self._valid["mdy"] | self._valid["ymd"]
        self.evidence = self._evidence() if rest.any() else Evidence()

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


Survey = NativeNumbers | WrittenNumbers | WrittenDates


def _missing(survey: WrittenNumbers | WrittenDates, column: Column) -> Bools:
    """The column may have gained codes since the survey."""
    return survey.spellings.among(missing_words(column.missing_codes)) if column.missing_codes else survey.blank


def _iso_days(texts: pl.Series) -> Floats:
    """The usual ISO spellings, which polars reads far faster than `parse_date`; NaN for any other."""
    days = np.full(len(texts), np.nan)
    if (iso := texts.str.contains(_ISO)).any():
        text = pl.first()
        clock = text.str.slice(11).str.strip_suffix("Z").str.strip_suffix("+00:00").replace("", "00:00:00")
        moment = (text.str.slice(0, 10) + clock).str.to_datetime("%Y-%m-%d%H:%M:%S%.f", time_unit="ms", strict=False)
        moments = texts.filter(iso).to_frame().select(moment.dt.epoch("ms")).to_series()
        days[iso.to_numpy()] = moments.to_numpy() / DAY_MS
    return days


def _bounded(values: Floats, column: Column) -> Floats:
    if len(values) and not -LARGEST <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= LARGEST:
        values[np.abs(values) > LARGEST] = STRAY
    values += 0.0  # no negative zero
    return _without_codes(values, column)


def _without_codes(values: Floats, column: Column) -> Floats:
    for code in coded_values(column):
        values[values == code] = np.nan
    return values
