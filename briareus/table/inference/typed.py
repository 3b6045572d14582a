"""A column on its way from cells to a type and a role."""

from dataclasses import dataclass, field
from typing import Any

from briareus.arrays import Floats
from briareus.documents import Notice
from briareus.table.columns import Column

TYPE_GIVEN = "its type was given"


@dataclass
class Typed:
    column: Column
    cells: Floats | None = None
    """None if the column cannot be modelled. Stray text is still `STRAY`."""
    of_digits: bool = False
    """Whether its text is a code like a postcode, and no name."""
    notices: list[Notice] = field(default_factory=list)

    def change(self, **fields: Any) -> None:
        self.column = self.column.model_copy(update=fields)

    def note(self, code: str, message: str) -> None:
        self.notices.append(Notice(code=code, column=self.column.name, message=message))
