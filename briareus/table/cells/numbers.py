"""Numbers as people write them: with either decimal mark, thousands marks, signs, currencies and units; and times."""

import re
import unicodedata
from typing import NamedTuple

# Squares and products of larger numbers would overflow.
LARGEST = 1e100

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
_CURRENCY = rf"[A-Z]{{0,2}}\$|[€£¥₹₩₽₺₪฿]|{_CODES}"
CURRENCY = re.compile(_CURRENCY)

# These patterns are in the syntax that `re` and polars share.
# One mark before three digits, which may as well set off thousands as decimals.
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_DIGITS = (
    rf"^(\()?([+-])? ?({_CURRENCY})? ?(\()?([+-])?"
    r"([.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)([eE][+-]?[0-9]+)?"
    r"(\))? ?([%‰°$€£¥₹₩₽₺₪฿A-Za-zμΩłčá][%°/A-Za-zμΩłčá]{0,11}[23.]?)?(\))?(-)?$"
)
_TIME = r"^([0-9]{1,4}):([0-5][0-9](?:\.[0-9]+)?)(?::([0-5][0-9](?:\.[0-9]+)?))?(?: ?([AaPp])[Mm])?$"
# A spreadsheet's accounting format shows zero as a dash.
_DASH = rf"^({_CURRENCY}) *-$|^- *({_CURRENCY})$"
NUMBER = f"{_DIGITS}|{_TIME}|{_DASH}"
# The units of times. They differ since 59:30 beside 1:02:10 is in minutes, and must not pass for hours.
CLOCKS = ("h:mm", "h:mm:ss")

_NUMBER, _CLOCK, _AMBIGUOUS = re.compile(_DIGITS), re.compile(_TIME), re.compile(AMBIGUOUS)
_UNGROUPED = re.compile(r"[0-9]*([.,]?)[0-9]*")
# Groups of three, or of two before the last as in India.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ])(?:(?:[0-9]{3}\1)*|(?:[0-9]{2}\1)*)[0-9]{3}(?:(?!\1)([.,])[0-9]*)?")
_LOOKALIKES = str.maketrans("−–’", "--'")
_OTHER_MARK = {".": ",", ",": "."}


class Number(NamedTuple):
    value: float
    """Taking `mark` as the decimal mark."""
    mark: str
    """The decimal mark that the spelling implies, if any."""
    ambiguous: bool
    """Whether `mark` could set off thousands instead."""
    unit: str


def parse_number(text: str) -> Number | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    if not (match := _NUMBER.match(text.strip())):
        if "-" in text and (dash := re.match(_DASH, text.strip())):
            return Number(0.0, "", False, dash[1] or dash[2])
        return _parse_time(text.strip()) if ":" in text else None
    opened, sign, currency, opened_late, late_sign, digits, exponent, closed, unit, closed_late, minus = match.groups()
    bracket = opened or opened_late
    signs = [mark for mark in (opened, opened_late, sign, late_sign, minus) if mark]
    if len(signs) > 1 or bool(bracket) != bool(closed or closed_late):
        return None
    ambiguous = False
    if plain := _UNGROUPED.fullmatch(digits):
        mark = plain[1]
        ambiguous = not exponent and _AMBIGUOUS.match(digits) is not None
    elif grouped := _GROUPED.fullmatch(digits):
        mark = grouped[2] or _OTHER_MARK.get(grouped[1], "")
        digits = digits.replace(grouped[1], "")
    else:
        return None
    value = float(digits.replace(",", ".") + (exponent or ""))
    return Number(-value if signs and signs != ["+"] else value, mark, ambiguous, (currency or "") + (unit or ""))


def _parse_time(text: str) -> Number | None:
    """A time of day or a duration, in the unit of its first field."""
    if not (match := _CLOCK.match(text)):
        return None
    hours, minutes, seconds, half = match.groups()
    whole = int(hours) % 12 + 12 * (half in "Pp") if half else int(hours)
    return Number((whole * 3600 + float(minutes) * 60 + float(seconds or 0)) / 3600, "", False, CLOCKS[bool(seconds)])


def unit_fits(unit: str, expected: str | None) -> bool:
    """A bare number fits any column, and a sum of money fits one that names no unit."""
    return not unit or (unit.casefold() == expected.casefold() if expected else CURRENCY.fullmatch(unit) is not None)
