"""Dates and times as people write them. A moment with an offset is moved to UTC; any other is taken as it is."""

import re
from datetime import date

from briareus.table.columns import DateOrder

DAY_MS = 86_400_000
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")

_MONTH_NAMES = [
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
]
_MONTHS = {
    name[:length]: str(month)
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}

# In the syntax that `re` and polars share.
_WORD = "[a-zäçéû]{3,10}"
_PART = rf"([0-9]{{1,4}}|{_WORD})(?:st|nd|rd|th)?"
_WRITTEN = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"{_PART}([-/.年]|[.,]? ){_PART}(?:(?:[-/.月]|[.,]? ){_PART}日?)?"
    r"(?:(?:t|,? +)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:([+-])([0-9]{2}):?([0-9]{2})?)?)?$"
)
# 20260304; a spreadsheet's count of days; seconds or milliseconds since 1970. A column of these alone is taken as
# numbers unless its type is given.
_COUNTED = r"^(?:([12][0-9]{7})|([2-7][0-9]{4}(?:\.[0-9]+)?)|([0-9]{9,10}(?:\.[0-9]+)?)|([0-9]{12,13}))$"
DATE = f"{_WRITTEN}|{_COUNTED}"

_DATE, _COUNT = re.compile(_WRITTEN), re.compile(_COUNTED)
_SPREADSHEET_EPOCH = 25_569
_EPOCH = date(1970, 1, 1).toordinal()
# Two-digit years run from 1969 to 2068, as in POSIX.
_FIRST_SHORT_YEAR = 69


def parse_date(text: str) -> dict[DateOrder, float]:
    """Days since 1970 under each order that gives a real date. A spelling that shows its order suits all three."""
    if not (match := _DATE.match(" ".join(text.split()))):
        return {} if (counted := _counted_day(text.strip())) is None else dict.fromkeys(ORDERS, counted)
    first, mark, second, third, *clock = match.groups()
    if (time := _milliseconds(*clock)) is None:
        return {}
    readings = _readings(first.lower(), mark, second.lower(), third)
    days = {parts: _day(*parts) for parts in set(readings.values())}
    return {order: (day * DAY_MS + time) / DAY_MS for order, p in readings.items() if (day := days[p]) is not None}


def _counted_day(text: str) -> float | None:
    if not (match := _COUNT.match(text)):
        return None
    compact, days, seconds, milliseconds = match.groups()
    if compact:
        return _day(compact[:4], compact[4:6], compact[6:])
    moment = (float(days) - _SPREADSHEET_EPOCH) * DAY_MS if days else float(milliseconds or float(seconds) * 1000)
    return round(moment) / DAY_MS


def _readings(first: str, mark: str, second: str, third: str | None) -> dict[DateOrder, tuple[str, str, str]]:
    """Year, month and day under each order."""
    year_first = len(first) == 4 and first.isdigit()
    if first in _MONTHS:
        if third is None and len(second) != 4:
            return {}
        return dict.fromkeys(ORDERS, (third, _MONTHS[first], second) if third else (second, _MONTHS[first], "1"))
    if second in _MONTHS:
        day_first = (third or "", _MONTHS[second], first)
        return dict.fromkeys(ORDERS, (first, _MONTHS[second], third or "1") if year_first else day_first)
    if " " in mark and mark != ". ":
        return {}
    if third is None:
        if year_first and mark in "-/" and len(second) == 2:
            return dict.fromkeys(ORDERS, (first, second, "1"))
        return dict.fromkeys(ORDERS, (second, first, "1")) if mark == "/" and second[:-2] in ("19", "20") else {}
    if year_first:
        return dict.fromkeys(ORDERS, (first, second, third))
    if mark == "." and len(first + second + third) < 6:
        return {}  # a version, like 1.2.10
    return {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}


def _day(year: str, month: str, day: str) -> int | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) >= _FIRST_SHORT_YEAR else 2000
        return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return None


def _milliseconds(*clock: str | None) -> int | None:
    if clock[0] is None:
        return 0
    hour, minute, second, offset_hours, offset_minutes = (int(part or 0) for part in (*clock[:3], *clock[6:]))
    fraction, half, sign = clock[3:6]
    if hour > (12 if half else 23) or minute > 59 or second > 60:
        return None
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    offset = (offset_hours * 60 + offset_minutes) * (-1 if sign == "-" else 1)
    return ((hour * 60 + minute - offset) * 60 + second) * 1000 + int((fraction or "").ljust(3, "0")[:3])
