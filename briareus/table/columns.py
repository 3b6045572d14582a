"""What is known about a column, and how its cells are held.

The engine holds every cell as a float64: a number as itself, a date as days since 1970, a label as its
place in `levels`. A missing cell is NaN.
"""

import math
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from typing_extensions import TypeAliasType

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document

ColumnType = TypeAliasType("ColumnType", Literal["continuous", "integer", "nominal", "datetime", "text"])
Role = TypeAliasType("Role", Literal["auto", "input", "output", "unused", "key", "ignore"])
CellValue = TypeAliasType("CellValue", float | str)

# The code of a label that is not among a column's `levels`.
NEW_LEVEL = -1.0

_EPOCH = datetime(1970, 1, 1)
_SECONDS_A_DAY = 86_400
# Years 1 to 9999, which is all that ISO dates can spell.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896


class Column(Document):
    name: str
    type: ColumnType
    role: Role
    """`auto` until the select stage makes it `input`, `output` or `unused` (checked, but in no model)."""
    reason: str
    """Why the column has this type, and why it was set aside if it was."""
    missing: int = 0
    unreadable: int = 0
    """Cells that hold something, but nothing of the column's type. Models treat them as missing."""
    distinct: int = 0
    minimum: CellValue | None = None
    maximum: CellValue | None = None
    levels: list[str] = []
    """The labels of a nominal column, sorted."""
    step: float = 0.0
    """The unit that the values are rounded to (in days, for dates), or 0 where there is none."""

    @property
    def usable(self) -> bool:
        return self.role not in ("key", "ignore")

    @property
    def nominal(self) -> bool:
        return self.type == "nominal"

    def rounded(self, predicted: Floats) -> Floats:
        """Predictions as the column could hold them: whole numbers, or whole days or seconds."""
        if self.type == "integer" or (self.type == "datetime" and self.step >= 1):
            return np.rint(predicted) + 0.0  # no negative zero
        if self.type == "datetime":
            return np.rint(predicted * _SECONDS_A_DAY) / _SECONDS_A_DAY
        return predicted

    def value(self, cell: float) -> CellValue | None:
        """A cell in the user's terms: a number, a label or an ISO date."""
        if math.isnan(cell):
            return None
        if self.nominal:
            return self.levels[int(cell)] if cell != NEW_LEVEL else None
        if self.type == "datetime":
            days = min(max(cell, _FIRST_DAY), _LAST_DAY)
            moment = _EPOCH + timedelta(milliseconds=round(days * _SECONDS_A_DAY * 1000))
            return moment.date().isoformat() if self.step >= 1 else moment.isoformat()
        return float(cell)

    def text(self, cell: float, digits: int = 15) -> str:
        """A cell for a sentence."""
        value = self.value(cell)
        return words.number(value, digits) if isinstance(value, float) else value or "missing"


def rounding_step(values: Floats) -> float:
    """The largest power of ten that nearly all of `values` (distinct, finite) are multiples of; else 0."""
    values = values[:: max(1, len(values) // 500)]
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return 0.0
    top = math.floor(math.log10(np.median(sizes)))
    # Past twelve digits, float64's own rounding would pass for the column's.
    for exponent in range(top, max(top - 12, -300), -1):
        step = float(f"1e{exponent}")
        multiples = np.minimum(sizes, step * 2.0**52) / step
        if np.mean(np.abs(multiples - np.rint(multiples)) < 1e-3) >= 0.95:
            return step
    return 0.0
