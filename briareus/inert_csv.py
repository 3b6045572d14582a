"""CSV in which users' text stays text when a spreadsheet opens it."""

from collections.abc import Iterable, Iterator

import polars as pl

# A spreadsheet would run text that starts like this as a formula, unless it is a plain number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


def csv_text(frames: Iterable[pl.DataFrame]) -> Iterator[str]:
    text = pl.col(pl.String)
    inert = pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)
    for number, frame in enumerate(frames):
        yield frame.with_columns(inert.name.keep()).write_csv(include_header=number == 0)
