"""The user's own table as a workbook, with suspect cells highlighted and the reasons attached."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from briareus.arrays import Ints
from briareus.checks.reasons import Finding
from briareus.options import Options
from briareus.table.columns import Column
from briareus.table.limits import Limits
from briareus.table.reading import original_cells, read_like
from briareus.table.rows import Cells
from briareus.table.sources import Source

# Excel's limit, less the header.
MAX_ROWS = 1_048_575
# Excel crawls with more notes than this. Every reason is in the last column as well.
MAX_NOTES = 5000
# Excel counts days from 1900, and is right about them from March of that year on.
_EPOCH_DAY, _FIRST_DAY = 25_569, 61
_LISTED = ("line", "key", "column", "value", "expected", "low", "high", "score", "reason")
_BATCH = 10_000


def write_workbook(
    file: BinaryIO, source: Source, options: Options, limits: Limits, columns: list[Column], findings: Iterable[Finding]
) -> None:
    """`findings` are the flagged ones, highest score first. A table too tall for Excel keeps only their rows."""
    findings = list(findings)
    # Written row by row, to temporary files, so that memory does not grow with the table.
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        table = read_like(source, options.reading, options.columns, limits, columns).rows
        texts = original_cells(source, options.reading, options.columns, limits)
        _write_table(book, _typed(texts, table.cells, columns), table.lines, columns, findings)
        sheet, header = book.add_worksheet("Findings"), book.add_format({"bold": True, "bottom": 1})
        sheet.set_column(0, len(_LISTED) - 2, 12)
        sheet.set_column(len(_LISTED) - 1, len(_LISTED) - 1, 120)
        sheet.freeze_panes(1, 0)
        _write_row(sheet, 0, _LISTED, [header] * len(_LISTED))
        for row, finding in enumerate(findings[:MAX_ROWS], 1):
            shown = replace(finding, score=round(finding.score, 1))
            _write_row(sheet, row, [getattr(shown, field) for field in _LISTED], [None] * len(_LISTED))


def _typed(texts: pl.DataFrame, cells: Cells, columns: list[Column]) -> dict[str, pl.DataFrame]:
    """Each column's `text`, and its `number` where Excel can hold the cell as one without losing anything."""
    typed = {}
    numeric = {c.name: c for c in columns if c.usable and not c.nominal and c.unit in (None, "%")}
    for text in texts:
        number = pl.lit(None, pl.Float64)
        if column := numeric.get(text.name):
            number = pl.lit(pl.Series(cells[text.name], nan_to_null=True))
            if column.type == "datetime":
                number = pl.when(number + _EPOCH_DAY >= _FIRST_DAY).then(number + _EPOCH_DAY)
            else:
                number = pl.when(number.abs() < 1e15).then(number / (100 if column.unit else 1))
        typed[text.name] = text.to_frame("text").with_columns(number=number)
    return typed


def _write_table(
    book: Any, typed: dict[str, pl.DataFrame], lines: Ints, columns: list[Column], findings: list[Finding]
) -> None:
    """Each row keeps the number that it has in the user's file, or else says which that was."""
    n_rows, by_row = len(lines), defaultdict(list)
    for finding in findings:
        by_row[finding.row].append(finding)
    whole = n_rows <= MAX_ROWS
    rows = range(1, n_rows + 1) if whole else sorted(list(by_row)[:MAX_ROWS])
    in_place = n_rows > 0 and lines[0] > 1 and lines[-1] <= MAX_ROWS + 1
    targets = (lines - 1).tolist() if in_place else range(1, len(rows) + 1)
    top, bottom = (targets[0] - 1, targets[-1]) if targets else (0, 0)
    names = [*typed, "Briareus findings", *([] if in_place else ["Line in the file"])]
    places = {name: place for place, name in enumerate(typed)}

    dates = {c.name: "yyyy-mm-dd" if c.step >= 1 else "yyyy-mm-dd hh:mm:ss" for c in columns if c.type == "datetime"}
    shown = dates | {c.name: "0%" if c.step >= 1 else "0.0##%" for c in columns if c.unit == "%"}
    looks = [{"num_format": shown[name]} if name in shown else {} for name in names]
    plain = [book.add_format(look) if look else None for look in looks]
    suspect = [book.add_format(look | {"bg_color": "#FFC7CE", "font_color": "#9C0006"}) for look in looks]
    doubted = [book.add_format(look | {"bg_color": "#FFEB9C"}) for look in looks]

    sheet = book.add_worksheet("Table" if whole else "Flagged rows")
    for place, name in enumerate(names):
        sheet.set_column(
            place, place, 100 if place == len(typed) else min(30, max(19 if name in dates else 11, len(name) + 4))
        )
    sheet.freeze_panes(top + 1, 0)
    sheet.autofilter(top, 0, bottom, len(names) - 1)
    _write_row(sheet, top, names, [book.add_format({"bold": True, "bottom": 1})] * len(names))
    noted = {(finding.row, finding.column) for finding in findings[:MAX_NOTES]}
    for line, row, cells in zip(targets, rows, _rows(typed, rows), strict=True):
        formats, found = plain, by_row.get(row)
        if found:
            formats = list(plain)
            for name in {name for finding in found for name in finding.alternatives} & places.keys():
                formats[places[name]] = doubted[places[name]]
            for finding in (finding for finding in found if finding.column in places):
                formats[places[finding.column]] = suspect[places[finding.column]]
                if (row, finding.column) in noted:
                    sheet.write_comment(line, places[finding.column], finding.reason, {"width": 320, "height": 110})
            cells += [" ".join(finding.reason for finding in found), *([] if in_place else [found[0].line])]
        _write_row(sheet, line, cells, formats)


def _rows(typed: dict[str, pl.DataFrame], rows: Sequence[int]) -> Iterator[list[Any]]:
    for start in range(0, len(rows), _BATCH):
        places = pl.Series(rows[start : start + _BATCH]) - 1
        columns = [
            [text if number is None else number for text, number in own[places].iter_rows()] for own in typed.values()
        ]
        yield from map(list, zip(*columns, strict=True))


def _write_row(sheet: Any, row: int, cells: Sequence[Any], formats: Sequence[Any]) -> None:
    """Text is always written as text, so that nothing of the user's becomes a formula or a link."""
    for place, (cell, look) in enumerate(zip(cells, formats, strict=False)):
        if isinstance(cell, str) and cell.startswith("<r>"):
            # XlsxWriter would take this for markup of its own, but escapes it in pieces.
            sheet.write_rich_string(row, place, cell[0], cell[1], cell[2:], *([look] if look else []))
        elif isinstance(cell, str):
            sheet.write_string(row, place, cell, look)
        elif cell is not None and math.isfinite(cell):
            sheet.write_number(row, place, cell, look)
