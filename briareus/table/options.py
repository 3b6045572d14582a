"""Options of the read stage."""

from typing import Annotated, Literal, Self

from charset_normalizer.utils import iana_name
from pydantic import Field, field_validator, model_validator

from briareus.documents import OptionGroup
from briareus.table.columns import ColumnType, DateOrder, DecimalMark

# PostgreSQL's text cannot hold NUL.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class ColumnOptions(OptionGroup):
    """Overrides for one column."""

    role: Literal["auto", "input", "output", "key", "ignore"] = "auto"
    """`input` and `output` pin the column; `key` names the rows in results; `ignore` leaves it out."""
    type: ColumnType | None = None
    """Found from the cells unless given."""
    missing: list[Text] | None = Field(default=None, examples=[["-999"]])
    """Further spellings of a missing cell. Any list, even an empty one, stops the search for codes like -999."""
    exact_labels: bool = False
    """Keep apart labels that differ only by letter case or spaces, and take `NA` and the like as labels."""


class ReadingOptions(OptionGroup):
    """Each of these is found from the file unless given. Rows are numbered as a spreadsheet shows them."""

    separator: str | None = Field(default=None, pattern=r"^[\t -!#-~]$", examples=[";"])
    """The character between the fields of a text file."""
    encoding: str | None = Field(default=None, examples=["cp1252"])
    """UTF-8, UTF-16 and Windows-1252 are told apart; any other must be named."""
    decimal: DecimalMark | None = None
    """The decimal mark, which settles whether `1,234` is about one or about a thousand."""
    date_order: DateOrder | None = None
    """Settles dates like `03/04/2026`."""
    sheet: Text | None = Field(default=None, examples=["2026"])
    """The name of a workbook's sheet."""
    header_row: int | None = Field(default=None, ge=0, le=10_000, examples=[3])
    """The row of column names, or 0 if there is none."""
    first_row: int | None = Field(default=None, ge=1, le=10_000)
    """The first row of data, below any units."""
    last_row: int | None = Field(default=None, ge=1, lt=2**31)
    """The last row of data, above any totals and notes."""
    extra_fields: Literal["refuse", "blank"] = "refuse"
    """What a line with more fields than the header leads to: an error, or an unchecked row and a notice."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            # A byte-order mark is always allowed for, so utf-8-sig is utf-8.
            known = iana_name(name.lower().removesuffix("sig").rstrip("-_"))
            "".encode(known)  # refuses codecs like zlib
            return known
        except (ValueError, LookupError):
            raise ValueError("There is no such encoding; usual ones are utf-8, utf-16, cp1252 and shift_jis") from None

    @model_validator(mode="after")
    def _rows_in_order(self) -> Self:
        first = self.first_row or (self.header_row or 0) + 1
        if first <= (self.header_row or 0) or (self.last_row or first) < first:
            raise ValueError("header_row must come before first_row, and last_row must not")
        return self
