"""Finds what a column uses in place of a missing value: -999, 9999-12-31, or a word like `pending`."""

import numpy as np

from briareus import words
from briareus.arrays import Bools, Floats, Ints
from briareus.table.cells.dates import parse_date
from briareus.table.inference.spellings import Spellings

_NINES = np.array([99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, *(10.0**n - 1 for n in range(5, 11))])
_CODES = np.concatenate([-_NINES, _NINES])
# The first, last or zeroth days of databases and spreadsheets.
_DATES = [
    "0001-01-01",
    "1753-01-01",
    "1899-12-30",
    "1900-01-01",
    "1970-01-01",
    "2099-12-31",
    "2999-12-31",
    "9999-12-31",
]
_DAYS = np.array([parse_date(date)["ymd"] for date in _DATES])
# Once or twice is a slip, which the checks should report.
_LEAST_USES = 3


def find_coded_numbers(ordered: Floats) -> list[str]:
    """Nines that recur, far from the column's other values. `ordered` is sorted and finite."""
    uses = _uses(ordered, _CODES)
    suspects = uses >= _LEAST_USES
    if not suspects.any() or len(rest := ordered[~np.isin(ordered, _CODES[suspects])]) < 2:
        return []
    low, high = _bulk(rest)
    found = []
    for code, count in zip(_CODES[suspects].tolist(), uses[suspects], strict=True):
        if code < 0:
            far = low >= 0 or code < low - (high - low)
        else:
            # Prices end in nines too, so among a few values a positive code must stand much further off.
            far = code > 2 * high - low and code > high * (2 if code >= 999 and len(np.unique(rest)) >= 10 else 15)
        near = np.diff(np.searchsorted(rest, sorted([code / 2, code * 2])))[0]
        if far and near < count / 2:
            found.append(words.exact(code))
    return found


def find_coded_dates(ordered: Floats) -> list[str]:
    """Placeholder dates that recur, further from the column's other dates than those are from each other."""
    suspects = _uses(ordered, _DAYS) >= _LEAST_USES
    if not suspects.any() or len(rest := ordered[~np.isin(ordered, _DAYS)]) < 2:
        return []
    low, high = _bulk(rest)
    far = (2 * low - high - 365 > _DAYS) | (2 * high - low + 365 < _DAYS)
    return [_DATES[place] for place in np.flatnonzero(suspects & far)]


def find_coded_words(spellings: Spellings, stray: Bools) -> list[str]:
    """Text in a tenth of a column's cells is a habit of its authors, and no slip. A formula's error is never that."""
    habit = max(10, spellings.counts.sum() / 10)
    texts = [text.strip() for _, text in spellings.each(stray & (spellings.counts >= habit))]
    return sorted(text for text in texts if not text.startswith("#"))


def _uses(ordered: Floats, values: Floats) -> Ints:
    return np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)


def _bulk(ordered: Floats) -> tuple[float, float]:
    """The range of the values but for a hundredth at either end, which may be slips."""
    return ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
