"""What a cell's number format makes of its number, so that a sheet reads as its CSV does, but with every digit."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from briareus.table.cells.dates import DAY_MS
from briareus.table.cells.numbers import CURRENCY, parse_number
from briareus.table.columns import FIRST_DAY, LAST_DAY, SECONDS_A_DAY
from briareus.table.grid import numbers_among_text

# The formats that a workbook names by number alone. Those from 27 to 58 are East Asian.
BUILT_IN = (
    dict.fromkeys([9, 10], "0%")
    | dict.fromkeys([*range(14, 18), 22, *range(27, 37), *range(50, 59)], "yyyy-mm-dd")
    | dict.fromkeys([18, 20, 32], "h:mm")
    | dict.fromkeys([19, 21, 33, 46], "h:mm:ss")
    | dict.fromkeys([45, 47], "mm:ss")
)
# Quoted and escaped text, padding, colours, locales and fractions of a second; but not the [h] of a duration.
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+])[^\[\]]*]|am/pm|a/p|general|standard|(?<=s)\.0+')
_UNIT = re.compile(r'[0#]((?:"[^"]*"|\\.| )+)(?:;|$)')
# The numbers that workbooks give to 1 January 1970.
_EPOCH, _MAC_EPOCH = 25_569, 24_107
# A time has at most four digits of hours.
_LONGEST_DAYS = 400


@dataclass(frozen=True)
class Look:
    kind: Literal["number", "percent", "padded", "date", "h:mm", "h:mm:ss", "mm:ss"] = "number"
    unit: str = ""
    digits: int = 0

    def spelled(self, numbers: pl.Series, from_1904: bool) -> pl.Series:
        if self.kind == "percent":
            # 0.07 × 100 is not quite 7.
            return numbers_among_text((numbers * 100).round_sig_figs(15)) + "%"
        texts = numbers_among_text(numbers)
        if self.kind == "number":
            return texts + self.unit if self.unit else texts
        if self.kind == "padded":
            return texts.str.zfill(self.digits)
        number = pl.first()
        is_time = number.is_between(0, 1 if self.kind == "date" else _LONGEST_DAYS, closed="left")
        spelling = pl.when(is_time).then(_time(number, self.kind)).otherwise(_date(number, from_1904))
        return numbers.to_frame().select(spelling.fill_null(texts)).to_series()


def look_of(code: str) -> Look:
    """`code` is a number format, like `0.0%` or `d-mmm-yy`."""
    bare = _DECORATION.sub("", code.lower()).partition(";")[0]
    if "%" in bare:
        return Look("percent")
    # Beside places for digits, letters are a unit that some writer left unquoted.
    letters = set() if "0" in bare or "#" in bare else set(bare)
    if letters & {"h", "s"} and not letters & {"d", "y"}:
        return Look("mm:ss" if "h" not in letters else "h:mm:ss" if "s" in letters else "h:mm")
    if letters & {"d", "m", "y"}:
        return Look("date")
    if re.fullmatch("0{2,20}", code):
        return Look("padded", digits=len(code))
    # A sum of money fits any column of numbers as it is.
    unit = re.sub(r'["\\]', "", match[1]).rstrip() if (match := _UNIT.search(code)) else ""
    number = parse_number(f"1{unit}")
    return Look(unit=unit) if number and number.unit and not CURRENCY.fullmatch(number.unit) else Look()


def _date(number: pl.Expr, from_1904: bool) -> pl.Expr:
    # Excel counts a 29 February 1900.
    days = number - _MAC_EPOCH if from_1904 else number - _EPOCH + (number < 60)
    moment = (pl.when(days.is_between(FIRST_DAY, LAST_DAY + 1, closed="left")).then(days) * DAY_MS).round()
    return (
        moment.cast(pl.Int64)
        .cast(pl.Datetime("ms"))
        .cast(pl.String)
        .str.strip_suffix(".000")
        .str.strip_suffix(" 00:00:00")
    )


def _time(number: pl.Expr, kind: str) -> pl.Expr:
    milliseconds = (number.clip(0, _LONGEST_DAYS) * SECONDS_A_DAY * 1000).round().cast(pl.Int64, strict=False)
    hours, minutes = milliseconds // 3_600_000, milliseconds // 60_000
    fraction = (milliseconds % 1000).cast(pl.String).str.zfill(3)
    seconds = pl.format("{}.{}", _two_digits(milliseconds // 1000 % 60), fraction).str.strip_suffix(".000")
    if kind == "mm:ss":
        return pl.format("{}:{}", minutes, seconds)
    clock = pl.format("{}:{}", _two_digits(hours), _two_digits(minutes % 60))
    return clock if kind == "h:mm" else pl.format("{}:{}", clock, seconds)


def _two_digits(number: pl.Expr) -> pl.Expr:
    return number.cast(pl.String).str.zfill(2)
