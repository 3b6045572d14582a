"""Tells a file's format from its bytes, never from its name, and hands it to that format's reader."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace

import charset_normalizer
import polars as pl

from briareus.errors import UnreadableFile
from briareus.table.formats.archives import Archive, gunzipped
from briareus.table.formats.delimited.text_files import read_delimited
from briareus.table.formats.frames import frame_grid
from briareus.table.formats.json_records import is_json, read_json
from briareus.table.formats.parquet import read_parquet
from briareus.table.grid import Grid
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect
from briareus.table.sources import Source

_FORMATS = "Send CSV, TSV, xlsx, Parquet or JSON records, plain or gzipped."
# zipfile raises RuntimeError for a password. Polars may panic at a damaged file, and a panic is no Exception.
_DAMAGE = gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, pl.exceptions.PanicException
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook",
    b"%PDF-": "a PDF",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"ARROW1": "an Arrow file",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
    _GZIP: "compressed twice",
}


def read_grid(source: Source, options: ReadingOptions, limits: Limits, wants_text: Callable[[str], bool]) -> Grid:
    """`wants_text` tells by name which columns will be needed as spelled, to spare a text file a pass for each."""
    if isinstance(source, pl.DataFrame):
        grid = frame_grid(source, Dialect(format="frame"), limits)
    else:
        limits.require("upload_bytes", len(source))
        try:
            content, compression = _unpacked(source, limits)
            grid = _read_file(content, options, limits, wants_text)
        except _DAMAGE:
            raise UnreadableFile("The file is damaged, cut short or locked by a password; save it again.") from None
        grid = replace(grid, dialect=grid.dialect.model_copy(update={"compression": compression}))
    # The readers refuse early, by estimates; this is the exact count.
    limits.require_shape(len(grid.lines), len(grid.columns))
    for cells in grid.columns.values():
        if cells.dtype == pl.String and cells.str.len_bytes().gt(limits.cell_length).any():
            limits.require("cell_length", cells.str.len_chars().drop_nulls().to_numpy().max())
    return grid


def _read_file(content: bytes, options: ReadingOptions, limits: Limits, wants_text: Callable[[str], bool]) -> Grid:
    if content.startswith(b"PAR1") and b"\0" in content[:1000]:
        return read_parquet(content, limits)
    if content.startswith(_ZIP):
        from briareus.table.formats.xlsx.workbooks import read_workbook  # with its kernels and an XML parser

        return read_workbook(Archive(content, limits), options, limits)
    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise UnreadableFile(f"The file is {kind}. {_FORMATS}")
    text, encoding = _as_utf8(content, options.encoding)
    if is_json(text):
        return read_json(text, encoding, limits)
    return read_delimited(text, encoding, options, limits, wants_text)


def _unpacked(content: bytes, limits: Limits) -> tuple[bytes, str | None]:
    if content.startswith(_GZIP):
        return gunzipped(content, limits), "gzip"
    if content.startswith(_ZIP) and len(archive := Archive(content, limits)) == 1:
        return archive.only_file(), "zip"
    return content, None


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    # A table is not prose, so no decoding is rejected for looking messy.
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    best = charset_normalizer.from_bytes(
        content, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False
    ).best()
    text = b"" if best is None else content if best.encoding == "utf_8" else str(best).encode()
    if best is None or text.count(0, 0, 1000) > min(len(text), 1000) / 10:
        raise UnreadableFile(
            f"The file is not text in {encoding or 'a usual encoding'}; name its own in reading.encoding. {_FORMATS}"
        )
    return text.removeprefix(codecs.BOM_UTF8).replace(b"\0", b""), best.encoding
