"""Excel workbooks."""

import io
import re
import zipfile
from dataclasses import replace
from string import ascii_uppercase

import fastexcel
import polars as pl

from briareus import words
from briareus.documents import Notice
from briareus.errors import UnknownColumn, UnreadableFile
from briareus.table.cells.numbers import AMBIGUOUS
from briareus.table.grid import Grid, as_text
from briareus.table.layout.header import find_layout, head_rows
from briareus.table.layout.trimming import trimmed_grid
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect

# A sheet with no more rows than this is a cover or a summary, if a later one has more.
_COVER_ROWS = 20
# The parser holds every place between a sheet's corners, filled or not, in this many bytes.
_BYTES_A_PLACE = 32
_XML_BLOCK = 2**23

_ERROR_TYPE = re.compile(rb"""( t=["'])e(["'][^<>]*>)""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[ >/]")


def read_workbook(content: bytes, options: ReadingOptions, limits: Limits) -> Grid:
    try:
        book = fastexcel.read_excel(_prepared(content, limits))
        sheet = _chosen_sheet(book, options.sheet)
        cells = _cells(book, sheet, options)
    except (fastexcel.FastExcelError, UnicodeDecodeError):
        raise UnreadableFile("The workbook is damaged; save it again as xlsx.") from None
    if not cells:
        raise UnreadableFile(f"The sheet {sheet.name!r} is empty. Name the one with the table in reading.sheet.")
    head = [list(row) for row in zip(*(column[: head_rows(options)].fill_null("") for column in cells), strict=True)]
    layout = find_layout(head, options)
    dialect = Dialect(format="xlsx", sheet=sheet.name)
    grid = trimmed_grid([column[layout.first_row - 1 :] for column in cells], layout, dialect, options)
    if options.sheet is None and (others := [repr(name) for name in book.sheet_names if name != sheet.name]):
        message = f"The sheet {sheet.name!r} was read. To read {words.listing(others, 'or')}, set reading.sheet."
        grid.notices.insert(0, Notice(code="sheet_chosen", message=message))
    return replace(grid, columns={name: _narrowed(column) for name, column in grid.columns.items()})


def _chosen_sheet(book: fastexcel.ExcelReader, name: str | None) -> fastexcel.ExcelSheet:
    if name is not None and name not in book.sheet_names:
        raise UnknownColumn(name, book.sheet_names, "sheet")
    tallest = None
    for candidate in book.sheet_names if name is None else [name]:
        sheet = _load(book, candidate, "string")
        if name is not None or (sheet.visible == "visible" and sheet.height > _COVER_ROWS):
            return sheet
        if tallest is None or (sheet.visible == "visible" and sheet.height > tallest.height):
            tallest = sheet
    if tallest is None:
        raise UnreadableFile("The workbook has no sheets; save it again as xlsx.")
    return tallest


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _cells(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, options: ReadingOptions) -> list[pl.Series]:
    """Every cell as text, from the sheet's first row on."""
    # As text, the parser cuts numbers to nine decimals; as numbers, it drops all else.
    texts, numbers = sheet.to_polars(), _load(book, sheet.name, "float").to_polars()
    text, number = pl.col("text"), pl.col("number")
    cut = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    # A time of day comes with the date of Excel's day zero, and a date with midnight.
    tidied = text.str.strip_prefix("1899-12-31 ").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    exact = pl.when(cut).then("exact").otherwise(tidied.str.replace_all("\0", ""))
    cells, is_number = [], None
    for name in texts.columns:
        both = pl.DataFrame({"text": texts[name], "number": numbers[name], "exact": as_text(numbers[name])})
        column = both.select(exact).to_series().alias("")
        doubtful = column.str.contains(AMBIGUOUS)
        settled = options.decimal != "," and (column.str.contains(r"^-?\d+\.\d+$") & ~doubtful).any()
        if doubtful.any() and (not settled or column.str.contains(r"\d,\d").any()):
            # Only a third pass tells the number 1.234 from that text: numbers alone convert to booleans.
            is_number = _load(book, sheet.name, "boolean").to_polars() if is_number is None else is_number
            column = (column + "0").zip_with(doubtful.fill_null(False) & is_number[name].is_not_null(), column)
        cells.append(column)
    return cells


def _narrowed(cells: pl.Series) -> pl.Series:
    """A column of true numbers says nothing about the decimal mark of numbers that were typed as text."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        return cells
    return numbers if (cells.str.contains(".", literal=True) & ~cells.str.contains(AMBIGUOUS)).any() else cells


def _prepared(content: bytes, limits: Limits) -> bytes:
    """The workbook once its size is known to be safe, with errors like #DIV/0! as text: the parser drops them."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UnreadableFile("The file is a zip archive, but neither an xlsx workbook nor one table. Send either.")
        limits.require_expansion(len(content), sum(file.file_size for file in archive.infolist()))
        parts = {}
        for file in archive.infolist():
            if file.filename.lower().endswith((".xml", ".rels")):
                with archive.open(file) as part:
                    parts[file.filename] = part.read(file.file_size)
    shared = next((xml for name, xml in parts.items() if name.lower() == "xl/sharedstrings.xml"), b"")
    starts = pl.Series([match.start() for match in _SHARED_STRING.finditer(shared)] + [len(shared)])
    # Packed anew, so that the parser sees only what was measured, whatever sizes the archive claimed.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in list(parts):
            xml = parts.pop(name)
            if b"sheetData" in xml:
                rows, columns, copied = _extent(xml, starts.diff(null_behavior="drop"))
                limits.require_shape(rows - 1, columns)
                limits.require_expansion(len(content), rows * columns * _BYTES_A_PLACE + copied)
                xml = _ERROR_TYPE.sub(rb"\1str\2", xml)
            archive.writestr(name, xml)
    return packed.getvalue()


def _extent(sheet: bytes, shared_lengths: pl.Series) -> tuple[int, int, int]:
    """Rows, columns, and bytes of shared text: a cell in a far corner, or a long text in many, takes vast memory."""
    rows = columns = copied = start = 0
    while start < len(sheet):
        stop = sheet.find(b"<", start + _XML_BLOCK)
        stop = len(sheet) if stop < 0 else stop
        block, start = pl.Series([sheet[start:stop].decode()]), stop
        # Filled cells only: one that closes itself has nothing but a style.
        tags = block.str.extract_all(r""" r=["'][A-Z]+[0-9]+["'](?:[^<>]*[^<>/])?>""").explode().drop_nulls()
        places = tags.str.slice(4).str.replace(r"""["'].*""", "")
        rows = max(rows, places.str.strip_chars_start(ascii_uppercase).cast(pl.Float64).to_numpy().max(initial=0))
        columns = max([columns, *map(_column_number, places.str.strip_chars_end("0123456789").unique())])
        if len(shared_lengths):
            uses = block.str.extract_all(r""" t=["']s["'][^<>]*>\s*<[^<>]*>[0-9]+""").explode().drop_nulls()
            indices = uses.str.extract("([0-9]+)$").cast(pl.Int64, strict=False).clip(0, len(shared_lengths) - 1)
            copied += int(shared_lengths.gather(indices).sum())
    return int(min(rows, 2**32)), columns, copied


def _column_number(letters: str) -> int:
    return sum((ascii_uppercase.index(letter) + 1) * 26**power for power, letter in enumerate(reversed(letters[:8])))
