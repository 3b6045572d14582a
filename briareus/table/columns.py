"""What is known about a column, and how its cells are held.

The engine holds every cell as a float64: a number as itself, a date as days since 1970, a label as its
place in `levels`. A missing cell is NaN.
"""

import math
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
from typing_extensions import TypeAliasType

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document
from briareus.table.cells.labels import folded

ColumnType = TypeAliasType("ColumnType", Literal["continuous", "integer", "nominal", "datetime", "text"])
Role = TypeAliasType("Role", Literal["auto", "input", "output", "unused", "key", "ignore"])
CellValue = TypeAliasType("CellValue", float | str)
DecimalMark = TypeAliasType("DecimalMark", Literal[".", ","])
DateOrder = TypeAliasType("DateOrder", Literal["dmy", "mdy", "ymd"])

# The code of a label that is not among a column's `levels`.
NEW_LEVEL = -1.0
# Marks a cell that holds nothing of its column's type, until reading has listed it and made it NaN.
STRAY = math.inf

_EPOCH = datetime(1970, 1, 1)
SECONDS_A_DAY = 86_400
# Years 1 to 9999, which is all that ISO dates can spell.
FIRST_DAY, LAST_DAY = -719_162, 2_932_896


class Column(Document):
    """A column of the table, as it was read."""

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
    """The labels of a nominal column, sorted without regard to case."""
    step: float = 0.0
    """The unit that the values are rounded to (in days, for dates), or 0 where there is none."""
    missing_codes: list[str] = []
    """What stands for a missing cell here, beyond the usual spellings; given, or found in the cells."""
    unit: str | None = None
    """The sign or word that the numbers are written with, such as `%`. A cell with another is unreadable."""
    decimal: DecimalMark | None = None
    """The decimal mark, which settles a cell like `1,234`."""
    date_order: DateOrder | None = None
    """The order that settles a cell like `03/04/2026`."""
    exact_labels: bool = False
    """Whether labels that differ only by letter case or spaces are kept apart."""

    @property
    def usable(self) -> bool:
        return self.role not in ("key", "ignore")

    @property
    def nominal(self) -> bool:
        return self.type == "nominal"

    @cached_property
    def level_codes(self) -> dict[str, float]:
        """The code of each level, under its own spelling and under the one that its variants share."""
        codes = {level: float(code) for code, level in enumerate(self.levels)}
        return codes if self.exact_labels else codes | {folded(level): code for level, code in codes.items()}

    def rounded(self, predicted: Floats) -> Floats:
        """Predictions as the column could hold them: whole numbers, or whole days or seconds."""
        if self.type == "integer" or (self.type == "datetime" and self.step >= 1):
            return np.rint(predicted) + 0.0  # no negative zero
        if self.type == "datetime":
            return np.rint(predicted * SECONDS_A_DAY) / SECONDS_A_DAY
        return predicted

    def value(self, cell: float) -> CellValue | None:
        """A cell in the user's terms: a number, a label or an ISO date."""
        if math.isnan(cell):
            return None
        if self.nominal:
            return self.levels[int(cell)] if cell != NEW_LEVEL else None
        if self.type == "datetime":
            days = min(max(cell, FIRST_DAY), LAST_DAY)
            moment = _EPOCH + timedelta(milliseconds=round(days * SECONDS_A_DAY * 1000))
            return moment.date().isoformat() if self.step >= 1 else moment.isoformat()
        return float(cell)

    def text(self, cell: float, digits: int = 15) -> str:
        """A cell for a sentence."""
        value = self.value(cell)
        return words.number(value, digits) if isinstance(value, float) else value or "missing"
