"""Results as files."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
from fastapi.responses import StreamingResponse

# A spreadsheet would run text that starts like this as a formula, unless it is a plain number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def csv_download(frames: Iterable[pl.DataFrame], filename: str) -> CsvResponse:
    """`frames` holds at least one frame, which may be empty."""
    return CsvResponse(csv_text(frames), headers={"Content-Disposition": f'attachment; filename="{filename}"'})


def csv_text(frames: Iterable[pl.DataFrame]) -> Iterator[str]:
    text = pl.col(pl.String)
    inert = pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)
    for number, frame in enumerate(frames):
        yield frame.with_columns(inert.name.keep()).write_csv(include_header=number == 0)
