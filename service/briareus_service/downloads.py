"""Results as files."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from fastapi.responses import StreamingResponse

from briareus.exports.csv_files import csv_text


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def csv_download(frames: Iterable[pl.DataFrame], filename: str) -> CsvResponse:
    """`frames` holds at least one frame, which may be empty."""
    return CsvResponse(csv_text(frames), headers={"Content-Disposition": f'attachment; filename="{filename}"'})
