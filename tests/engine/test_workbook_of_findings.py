import io

import openpyxl
import pytest

import briareus
from tests.support.tables import BAD_ROW, csv, with_bad_order

TABLE = with_bad_order()


def table_sheet(content):
    briareus.analyze(content).write_workbook(file := io.BytesIO())
    return openpyxl.load_workbook(file)["Table"]


@pytest.mark.parametrize("above", [0, 3])
def test_a_suspect_cell_keeps_its_address(above):
    sheet = table_sheet(b"Orders of the month\n\n\n"[: 22 * bool(above)] + csv(TABLE))
    cell = sheet[f"E{above + 1 + BAD_ROW}"]
    assert (sheet[f"E{above + 1}"].value, cell.value, cell.fill.fgColor.rgb) == ("total", 900, "FFFFC7CE")
    assert cell.comment.text.startswith("total is 900, but")


def test_a_row_that_must_move_says_where_it_was():
    sheet = table_sheet(TABLE.write_csv(include_header=False).encode())
    assert [sheet.cell(row, 8).value for row in (1, BAD_ROW + 1)] == ["Line in the file", BAD_ROW]
