"""Finds what a column uses in place of a missing value: a number like -999, or a word like `pending`."""

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.table.spellings import Spellings

_NINES = np.array([99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, *(10.0**n - 1 for n in range(5, 11))])
_CODES = np.concatenate([-_NINES, _NINES])
# Once or twice is a slip, which the checks should report.
_LEAST_USES = 3


def find_coded_numbers(ordered: Floats) -> list[float]:
    """Nines that recur, far from the column's other values. `ordered` is sorted and finite."""
    uses = np.searchsorted(ordered, _CODES, "right") - np.searchsorted(ordered, _CODES)
    suspects = uses >= _LEAST_USES
    if not suspects.any() or len(rest := ordered[~np.isin(ordered, _CODES[suspects])]) < 2:
        return []
    low, high = rest[len(rest) // 100], rest[-1 - len(rest) // 100]
    found = []
    for code, count in zip(_CODES[suspects].tolist(), uses[suspects], strict=True):
        if code < 0:
            far = low >= 0 or code < low - (high - low)
        else:
            # Prices end in nines too, so among a few values a positive code must stand much further off.
            far = code > 2 * high - low and code > high * (2 if code >= 999 and len(np.unique(rest)) >= 10 else 15)
        near = np.diff(np.searchsorted(rest, sorted([code / 2, code * 2])))[0]
        if far and near < count / 2:
            found.append(code)
    return found


def find_coded_words(spellings: Spellings, stray: Bools) -> list[str]:
    """Text in a tenth of a column's cells is a habit of its authors, and no slip. A formula's error is never that."""
    habit = max(10, spellings.counts.sum() / 10)
    texts = [text.strip() for _, text in spellings.each(stray & (spellings.counts >= habit))]
    return sorted(text for text in texts if not text.startswith("#"))
