"""Workbooks: number formats, and the many ways to write their XML."""

import io
import re
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter

from briareus.errors import LimitExceeded, UnreadableFile
from briareus.exports.workbook import write_workbook
from briareus.options import Options
from briareus.table.errors import AmbiguousNumbers
from briareus.table.formats.xlsx import scanning
from briareus.table.reading import original_cells
from briareus.table.records import read_records
from tests.engine.table.support import arguments, assert_same, column, read, read_as, saved, values, workbook, zipped

STEPS = np.random.default_rng(0).permutation(60).tolist()
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"


def formatted(numbers, code):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "side"])
        sheet.write_column(1, 0, numbers, book.add_format({"num_format": code}))
        sheet.write_column(1, 1, ["left", "right"] * 30)
    return file.getvalue()


def parts_of(book):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        (9, lambda n: n / 100, "{}%".format),
        ("0.000%;[Red]-0.000%", lambda n: (n - 30.125) / 100, lambda n: f"{n - 30.125}%"),
        ('0"%"', float, "{}%".format),
        ('#,##0.0\\ "kg"', lambda n: n + 0.5, "{}.5 kg".format),
        ("00000", lambda n: n * 201, lambda n: f"{n * 201:05}"),
        ("h:mm AM/PM", lambda n: (n * 17 + 60) / 1440, lambda n: f"{n * 17 // 60 + 1}:{n * 17 % 60:02}"),
        ("[h]:mm:ss", lambda n: n / 24 + 5 / 86_400, "{}:00:05".format),
        ("mm:ss.0", lambda n: (n * 60 + 30.5) / 86_400, "{}:30.500".format),
        ("0.0 days", lambda n: n + 0.5, "{}.5".format),
        (45, lambda n: (n * 60 + 30) / 86_400, "{}:30".format),
        ("[$-409]d\\-mmm\\-yy;@", lambda n: 46_023 + n, lambda n: f"{datetime(2026, 1, 1) + timedelta(n):%d-%b-%y}"),
        ('[Red]0.00E+00_);"Sum: days"', lambda n: n + 0.25, "{}.25".format),
    ],
)
def test_a_sheet_reads_as_the_csv_that_is_saved_from_it(code, number, shown):
    text = pl.DataFrame({"x": list(map(shown, STEPS)), "side": ["left", "right"] * 30}).write_csv()
    book = formatted(list(map(number, STEPS)), code)
    from_book, from_text = read(book), read(text)
    assert_same(from_book, from_text)
    assert column(from_book, "x").unit == column(from_text, "x").unit
    for earlier, new in (from_book, text), (from_text, book):
        np.testing.assert_equal(read_as(earlier, new).rows.cells, earlier.rows.cells)


def test_five_percent_is_five_in_a_sheet_and_in_a_record():
    table = read(formatted([n / 100 for n in STEPS], "0%"))
    assert values(table, "x") == STEPS
    assert read_records([{"x": "5%"}, {"x": 5}], table.columns)[0].cells["x"].tolist() == [5, 5]


def test_percentages_come_back_as_such_in_the_workbook_of_findings():
    book = formatted([(n + 0.5) / 100 for n in STEPS], "0.0%")
    table = read(book)
    source, *_, limits = arguments(book)
    written = saved(lambda file: write_workbook(file, source, Options(), limits, table.columns, []))
    cell = openpyxl.load_workbook(io.BytesIO(written)).active["A2"]
    assert (cell.value, cell.number_format[-1]) == (pytest.approx((STEPS[0] + 0.5) / 100), "%")
    assert values(read(written), "x") == values(table, "x")


def test_true_numbers_do_not_settle_the_mark_of_numbers_typed_as_text():
    rows = [["true", "typed"], *([n + 0.5, f"{n + 1},250"] for n in STEPS), ["Total", None]]
    with pytest.raises(AmbiguousNumbers):
        read(workbook({"Sheet": rows}))


def test_commas_typed_among_true_numbers_settle_it():
    rows = [["mixed", "typed"], *([f"{n},5" if n % 2 else n + 0.5, f"{n + 1}.250"] for n in STEPS)]
    assert values(read(workbook({"Sheet": rows})), "typed") == [n * 1000 + 1250 for n in STEPS]


TEXTS = ["a & b", "<c>", 'say "hi"', "it's", "two\nlines", " é 東京 ", "_x0041_", "&amp;", "bell\x07"]
ROWS = [["text", "n", "flag"], *([TEXTS[n % 9], n + 0.1, n % 2 == 0] for n in STEPS)]
BOOK = workbook({"Sheet": ROWS})


def by_openpyxl():
    book = openpyxl.Workbook()
    for text, *rest in ROWS:
        book.active.append([text.replace("_x", "_x005F_x").replace("\x07", "_x0007_"), *rest])
    return saved(book.save)


def rewritten(*changes):
    parts = parts_of(BOOK)
    for pattern, replacement in changes:
        changed = {name: re.sub(pattern, replacement, parts[name]) for name in (SHEET, STRINGS)}
        assert not changed.items() <= parts.items()
        parts |= changed
    return zipped(parts)


WRITINGS = {
    "shared strings": BOOK,
    "inline strings": workbook({"Sheet": ROWS}, constant_memory=True),
    "openpyxl": by_openpyxl(),
    "byte-order marks": zipped({name: f"\ufeff{xml}" for name, xml in parts_of(BOOK).items()}),
    "an old macro": zipped(
        {
            name: xml.replace("<sheets>", '<sheets><sheet name="Module1" state="veryHidden" r:id=""/>')
            for name, xml in parts_of(BOOK).items()
        }
    ),
    "a namespace": rewritten((r"<(/?)(?=\w)", r"<\1x:"), ("xmlns=", "xmlns:x=")),
    "no places": rewritten((r' r="\w+"', "")),
    "other quotes, in another order": rewritten((r'<c r="(\w+)" t="(\w)"', r"<c t = '\2'  r='\1' ")),
    "indented": rewritten((r"(?<=>)(?=<)", "\r\n  ")),
    "formulas": rewritten(("<v>", '<f t="shared" ref="A1:A9">IF(B1>2,"!",1)</f><v>')),
    "empty cells": rewritten(("</row>", '<c s="0"/><c><v></v></c><c t="str"><f/><v/></c></row>')),
    "rich text": rewritten(("<t>two", "<r><rPr><b/></rPr><t>t</t></r><rPh><t>tsu</t></rPh><t>wo")),
    "CDATA and comments": rewritten(("&lt;c&gt;", "<![CDATA[<c>]]>"), ("<row ", "<!-- it's a <c> --><row ")),
    "character codes": rewritten(("é", "&#233;"), ("\nlines", "\r\nlines")),
}


@pytest.mark.parametrize("block", [7, 2**20])
@pytest.mark.parametrize("writing", WRITINGS)
def test_any_writing_of_the_xml_gives_the_cells(monkeypatch, writing, block):
    monkeypatch.setattr(scanning, "_BLOCK", block)
    cells = original_cells(*arguments(WRITINGS[writing]))
    assert [cells.columns, *map(list, cells.rows())] == [
        ROWS[0],
        *([text, str(number), str(flag).lower()] for text, number, flag in ROWS[1:]),
    ]


def test_the_kernel_stays_within_its_arrays_on_any_bytes(monkeypatch):
    # As plain Python, an index out of bounds is an error.
    for name in "_name", "_attributes":
        monkeypatch.setattr(scanning, name, getattr(scanning, name).py_func)
    rng = np.random.default_rng(0)
    pieces = [b"<si/>", b"<c>", b"</c>", b"<v>", b"<c r=", b'"', b"A1", b"<", b">", b"/", b" ", b"\0", b"<row>"]
    for _ in range(500):
        xml = b"".join(pieces[i] for i in rng.integers(rng.integers(1, len(pieces) + 1), size=rng.integers(1, 20)))
        cells, texts, used, *_ = scanning._scan.py_func(np.frombuffer(xml, np.uint8), 0, 0)
        assert cells.shape[1] == np.count_nonzero(texts == 0)
        assert used <= len(xml)


@pytest.mark.parametrize(
    "book",
    [
        rewritten(("(?s)</c></row></sheetData>.*", "")),
        rewritten(("<v>0</v>", "<v>9999</v>")),
        zipped(parts_of(BOOK) | {"xl/styles.xml": '<!DOCTYPE s [<!ENTITY a "b">]><styleSheet/>'}),
        zipped({name: xml for name, xml in parts_of(BOOK).items() if name != SHEET}),
    ],
    ids=["cut short", "no such string", "entities", "no sheet"],
)
def test_a_broken_workbook_is_refused(book):
    with pytest.raises(UnreadableFile, match="damaged"):
        read(book)


def test_a_sheet_that_is_larger_than_its_archive_says_is_not_inflated():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts_of(BOOK).items():
            archive.writestr(name, xml + " " * 10**7 * (name == SHEET))
        archive.getinfo(SHEET).file_size = 20_000
    with pytest.raises(UnreadableFile, match="damaged"):
        read(file.getvalue(), limits={"decompressed_bytes": 10**6})


@pytest.mark.parametrize(
    "change",
    [("</row>", "</row><row/>" + "<c/>" * 6000 + "<c><v>1</v></c>"), ("<row ", "<row/>" * 50 + "<row ")],
    ids=["columns", "rows"],
)
def test_cells_that_name_no_place_count_towards_the_limits(change):
    with pytest.raises(LimitExceeded):
        read(rewritten((r' r="\w+"', ""), change), limits={"rows": 1000})


def test_a_long_page_of_notes_is_not_the_table():
    notes = [[f"field {n}", "Figures are provisional."] for n in range(25)]
    assert read(workbook({"Read me": notes, "Sales": [["x"], *([n] for n in STEPS)]})).dialect.sheet == "Sales"


@pytest.mark.parametrize("calculated", [False, True])
def test_formulas_that_were_never_calculated_are_named_as_the_cause(calculated):
    book = openpyxl.Workbook()
    for row in [["x", "double"], *([n, f"=2*A{line}"] for line, n in enumerate(STEPS, 2))]:
        book.active.append(row)
    book.calculation.fullCalcOnLoad = not calculated
    codes = [notice.code for notice in read(saved(book.save)).notices]
    assert ("formulas_not_calculated" in codes) != calculated
