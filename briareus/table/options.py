"""Options of the read stage."""

from typing import Literal

from pydantic import Field

from briareus.documents import OptionGroup
from briareus.table.columns import ColumnType


class ColumnOptions(OptionGroup):
    role: Literal["auto", "input", "output", "key", "ignore"] = "auto"
    """`input` and `output` pin the column; `key` names the rows in results; `ignore` leaves it out."""
    type: ColumnType | None = None
    """Found from the cells unless given."""
    missing: list[str] = Field(default=[], examples=[["-999"]])
    """Further spellings of a missing cell."""


class ReadingOptions(OptionGroup):
    separator: str | None = Field(default=None, pattern=r"^[\t -!#-~]$", examples=[";"])
    """The character between the fields of a text file; found from the file unless given."""
    encoding: str | None = Field(default=None, examples=["cp1252"])
    """UTF-8, UTF-16 and Windows-1252 are told apart unless one is given."""
