"""Reading, as these tests do it."""

import io
import zipfile

import numpy as np
import polars as pl
import xlsxwriter

from briareus.options import Options
from briareus.table.limits import Limits
from briareus.table.reading import read_like, read_table
from briareus.table.sources import as_source


def arguments(source, columns=None, limits=None, **reading):
    options = Options.parse({"columns": columns or {}, "reading": reading})
    source = source.encode() if isinstance(source, str) else as_source(source)
    return source, options.reading, options.columns, Limits(**limits or {})


def read(source, columns=None, limits=None, **reading):
    return read_table(*arguments(source, columns, limits, **reading))


def read_as(earlier, source, columns=None, **reading):
    return read_like(*arguments(source, columns, **reading), earlier.columns)


def column(table, name):
    return next(own for own in table.columns if own.name == name)


def values(table, name):
    """A column's cells in the user's terms."""
    return list(map(column(table, name).value, table.rows.cells[name]))


def messages(table, code):
    return [notice.message for notice in table.notices if notice.code == code]


def lone(cells, name="x", given=None, **reading):
    """A table of these cells, saved as CSV beside a column of labels that says nothing about its conventions."""
    frame = pl.DataFrame({name: list(cells), "side": (["left", "right"] * len(cells))[: len(cells)]})
    return read(frame.write_csv(), {name: given or {}}, **reading)


def assert_same(found, expected):
    """The same columns, cells and keys, however each file spelled them."""
    spelling = {"decimal", "date_order", "unit", "reason"}
    by_name = [{c.name: c.model_dump(exclude=spelling) for c in table.columns} for table in (found, expected)]
    assert by_name[0] == by_name[1]
    np.testing.assert_equal(found.rows.cells, expected.rows.cells)
    keys = [None if table.rows.keys is None else table.rows.keys.to_list() for table in (found, expected)]
    assert keys[0] == keys[1]
    assert found.rows.unreadable.rows() == expected.rows.unreadable.rows()
    for cells in found.rows.cells.values():
        assert (cells.dtype, cells.flags.writeable, cells.flags.c_contiguous) == (np.float64, True, True)


def saved(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(sheets, corner=(0, 0), hidden=(), **options):
    """`sheets` gives each sheet's rows by its name. A cell like #DIV/0! becomes a formula with that error."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm:ss", **options}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.hide() if name in hidden else sheet.activate()
            for row, cells in enumerate(rows, corner[0]):
                for place, cell in enumerate(cells, corner[1]):
                    if isinstance(cell, str) and cell.startswith("#"):
                        sheet.write_formula(row, place, "=1/0", None, cell)
                    else:
                        sheet.write(row, place, cell)
    return file.getvalue()


def rows_of(frame):
    return [frame.columns, *map(list, frame.rows())]
