"""The read stage: a file or a data frame becomes a typed table."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Notice
from briareus.errors import UnknownColumn
from briareus.table.columns import NEW_LEVEL, STRAY, Column
from briareus.table.errors import AmbiguousDates, AmbiguousNumbers
from briareus.table.formats.files import read_grid
from briareus.table.grid import Grid
from briareus.table.inference.conventions import Conventions
from briareus.table.inference.levels import label_cells
from briareus.table.inference.roles import assign_roles
from briareus.table.inference.spellings import Spellings
from briareus.table.inference.surveys import Survey
from briareus.table.inference.typed import Typed
from briareus.table.inference.types import survey_as, survey_column, type_column
from briareus.table.limits import Limits
from briareus.table.names import bare_name, column_name, is_named_as_code
from briareus.table.options import ColumnOptions, ReadingOptions
from briareus.table.rows import NO_CELLS, UNREADABLE, Cells, Rows, Table
from briareus.table.sources import Source

_NOTHING_GIVEN = ColumnOptions()


def read_table(source: Source, reading: ReadingOptions, given: dict[str, ColumnOptions], limits: Limits) -> Table:
    """Find each column's type and role from its cells, unless `given`."""
    labelled = {
        column_name(name) for name, own in given.items() if own.type in ("nominal", "text") or own.role == "key"
    }
    grid = read_grid(source, reading, limits, wants_text=lambda name: name in labelled or is_named_as_code(name))
    given = _by_known_name(given, grid.columns)
    surveys = {name: survey_column(grid, name, given.get(name, _NOTHING_GIVEN)) for name in grid.columns}
    conventions = Conventions(surveys, grid, reading)
    typed = []
    for name in list(surveys):
        typed.append(own := type_column(grid, name, surveys.pop(name), given.get(name, _NOTHING_GIVEN), conventions))
        # Memory is given back as the table grows. Only stray cells and the key need their text again.
        if not (own.column.unreadable or own.column.type in ("integer", "text") or own.column.role == "key"):
            del grid.columns[name]
    assign_roles(grid, typed, given)
    notices = grid.notices + [notice for own in typed for notice in _notices_of(own, given)]
    cells = {own.column.name: own.cells for own in typed if own.column.usable and own.cells is not None}
    key = next((own.column.name for own in typed if own.column.role == "key"), None)
    rows = _rows(grid, cells, {name: name for name in grid.columns}, key)
    return Table([own.column for own in typed], rows, conventions.noted_in(grid.dialect), notices)


def read_like(
    source: Source, reading: ReadingOptions, given: dict[str, ColumnOptions], limits: Limits, columns: list[Column]
) -> Table:
    """Read a new table by an earlier job's `columns`, which come back with this table's counts and ranges.

    Of `given`, only the role `ignore` and further spellings of a missing cell apply: the rest is the earlier job's.
    """
    labelled = {bare_name(column.name) for column in columns if column.nominal or column.role == "key"}
    grid = read_grid(source, reading, limits, wants_text=lambda name: bare_name(name) in labelled)
    found = _matched(columns, grid)
    given = _by_known_name(given, [*grid.columns, *(column.name for column in columns)])
    ignored = [column.name for column in columns if given.get(column.name, _NOTHING_GIVEN).role == "ignore"]
    absent = [column.name for column in columns if column.name not in found and column.name not in ignored]
    extra = [name for name in grid.columns if name not in found.values()]
    found = {name: own for name, own in found.items() if name not in ignored}
    columns = [
        column.model_copy(update={"missing_codes": column.missing_codes + more})
        if (more := given.get(column.name, _NOTHING_GIVEN).missing)
        else column
        for column in columns
    ]
    surveys = {
        column.name: survey_as(grid, found[column.name], column.type == "datetime", column.missing_codes)
        for column in columns
        if column.usable and not column.nominal and column.name in found
    }
    conventions = Conventions({found[name]: survey for name, survey in surveys.items()}, grid, reading)
    cells: Cells = {}
    for column in filter(lambda column: column.usable, columns):
        if column.name not in found:
            cells[column.name] = np.full(len(grid.lines), np.nan)
        elif column.nominal:
            cells[column.name] = label_cells(Spellings(grid.text(found[column.name])), column)
        else:
            cells[column.name] = _settled_cells(column, surveys.pop(column.name), conventions)
    counted = [
        _recounted(column, cells[column.name]) if column.usable else _as_text(column, grid, found.get(column.name))
        for column in columns
    ]
    key = next((column.name for column in columns if column.role == "key" and column.name in found), None)
    rows = _rows(grid, cells, found, key, [column.name for column in columns if column.nominal and column.usable])
    notices = grid.notices + _differences(absent, extra, rows.new_labels)
    return Table(counted, rows, conventions.noted_in(grid.dialect), notices, absent, extra, ignored)


def original_cells(
    source: Source, reading: ReadingOptions, given: dict[str, ColumnOptions], limits: Limits
) -> pl.DataFrame:
    """The text of every column, row for row with the table's `Rows`, and null where a cell is empty.

    It takes the arguments of `read_table`, though nothing that is `given` for a column changes the rows.
    """
    grid = read_grid(source, reading, limits, wants_text=lambda _: True)
    return pl.DataFrame({name: grid.text(name) for name in grid.columns})


def _notices_of(typed: Typed, given: dict[str, ColumnOptions]) -> list[Notice]:
    name = typed.column.name
    if typed.column.role != "ignore" or given.get(name, _NOTHING_GIVEN).role == "ignore":
        return typed.notices if typed.column.usable else []
    set_aside = Notice(code="column_set_aside", column=name, message=f"{name} is set aside: {typed.column.reason}.")
    return [notice for notice in typed.notices if notice.code == AmbiguousDates.code] or [set_aside]


def _by_known_name(given: dict[str, ColumnOptions], known: Iterable[str]) -> dict[str, ColumnOptions]:
    names = list(known)
    for name in given:
        if column_name(name) not in names:
            raise UnknownColumn(name, names)
    return {column_name(name): options for name, options in given.items()}


def _matched(columns: list[Column], grid: Grid) -> dict[str, str]:
    """The grid's name for each column that it has: the same, but perhaps for letter case, spaces or underscores."""
    known = {column.name for column in columns}
    spare = {bare_name(name): name for name in grid.columns if name not in known}
    found = {c.name: c.name if c.name in grid.columns else spare.pop(bare_name(c.name), None) for c in columns}
    return {name: own for name, own in found.items() if own is not None}


def _settled_cells(column: Column, survey: Survey, conventions: Conventions) -> Floats:
    dated = column.type == "datetime"
    convention = conventions.settle(survey, column.date_order if dated else column.decimal)
    if survey.evidence.doubtful and not convention:
        raise (AmbiguousDates if dated else AmbiguousNumbers)(column.name, survey.evidence.example)
    return survey.cells(column.model_copy(update={"date_order" if dated else "decimal": convention}))


def _recounted(column: Column, cells: Floats) -> Column:
    distinct = np.unique(cells[np.isfinite(cells)])
    counts = {"missing": int(np.isnan(cells).sum()), "unreadable": int((cells == STRAY).sum())}
    low, high = map(column.value, distinct[[0, -1]]) if len(distinct) and not column.nominal else (None, None)
    return column.model_copy(update={**counts, "distinct": len(distinct), "minimum": low, "maximum": high})


def _as_text(column: Column, grid: Grid, name: str | None) -> Column:
    """The key, or a column that is set aside, with this table's counts."""
    filled = grid.columns[name].drop_nulls() if name else pl.Series()
    counts = {"missing": len(grid.lines) - len(filled), "unreadable": 0, "distinct": filled.n_unique()}
    return column.model_copy(update={**counts, "minimum": None, "maximum": None})


def _rows(grid: Grid, cells: Cells, names: dict[str, str], key: str | None, labelled: Iterable[str] = ()) -> Rows:
    """Lists the stray cells, and makes them missing. `names` gives the grid's name for each column."""

    def listed(columns: Iterable[str], mark: float) -> pl.DataFrame:
        frames = [
            pl.DataFrame({"row": rows + 1, "column": name, "text": grid.text(names[name]).gather(rows)}, UNREADABLE)
            for name in columns
            if len(rows := np.flatnonzero(cells[name] == mark))
        ]
        return pl.concat(frames).sort("row", "column") if frames else NO_CELLS

    unreadable = listed(cells, STRAY)
    for name in set(unreadable["column"].unique()):
        cells[name][cells[name] == STRAY] = np.nan
    keys = None if key is None else grid.text(names[key])
    return Rows(cells, grid.lines, keys, unreadable, new_labels=listed(labelled, NEW_LEVEL))


def _differences(absent: list[str], extra: list[str], new_labels: pl.DataFrame) -> list[Notice]:
    notices = [Notice(code="column_absent", column=name, message=f"The table has no column {name}.") for name in absent]
    for name in extra:
        message = f"{name} is not checked, as the earlier table had no such column."
        notices.append(Notice(code="column_extra", column=name, message=message))
    for (name,), cells in new_labels.sort("column", "text").group_by("column", maintain_order=True):
        labels = cells["text"].unique(maintain_order=True).str.slice(0, 40)
        message = f"{name} has labels that the earlier table lacks, in {words.count(len(cells), 'row')}: "
        notices.append(
            Notice(code="new_label", column=name, message=f"{message}{words.listing(list(map(repr, labels)))}.")
        )
    return notices
