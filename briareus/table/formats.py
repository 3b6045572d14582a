"""File formats: from bytes to a grid of cells that have no types yet."""

from dataclasses import dataclass

import charset_normalizer
import numpy as np
import polars as pl

from briareus.arrays import Ints
from briareus.errors import UnreadableFile
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect


@dataclass(frozen=True)
class Grid:
    frame: pl.DataFrame
    lines: Ints
    dialect: Dialect


def grid_of_frame(frame: pl.DataFrame, dialect: Dialect) -> Grid:
    return Grid(frame, np.arange(2, frame.height + 2), dialect)


def read_grid(content: bytes, options: ReadingOptions) -> Grid:
    # Polars gets bytes, never a path: it would expand globs and fetch URLs.
    try:
        if content.startswith(b"PAR1"):
            return grid_of_frame(pl.read_parquet(content), Dialect(format="parquet"))
        return _read_delimited(content, options)
    except pl.exceptions.PolarsError:
        raise UnreadableFile("The file is not a whole CSV, TSV or Parquet table; save it again.") from None


def _read_delimited(content: bytes, options: ReadingOptions) -> Grid:
    encodings = [options.encoding] if options.encoding else ["utf_8", "utf_16", "cp1252"]
    decoded = charset_normalizer.from_bytes(content, cp_isolation=encodings).best()
    if decoded is None:
        raise UnreadableFile("The file is not text in a usual encoding; name one in reading.encoding.")
    text = decoded.output()
    separator = options.separator or max(",\t;|", key=text[: text.find(b"\n")].decode().count)
    frame = pl.read_csv(text, separator=separator, infer_schema=False)
    return grid_of_frame(frame, Dialect(format="csv", encoding=decoded.encoding, separator=separator))
