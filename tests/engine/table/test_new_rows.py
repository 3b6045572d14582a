"""New tables and single records, read by an earlier job's columns."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from briareus.table.columns import NEW_LEVEL, Column
from briareus.table.errors import AmbiguousDates, AmbiguousNumbers
from briareus.table.records import read_records
from tests.engine.table.support import column, messages, read, read_as, saved, values
from tests.support.tables import orders

TABLE = orders().with_columns(
    day=pl.Series([date(2025, 1, 1) + timedelta(n) for n in range(400)]),
    weight=pl.when(pl.int_range(400) < 30).then(-999).otherwise("weight"),
    store_id=pl.int_range(400) % 3 + 1,
    paid=pl.int_range(400) % 2 == 0,
    remark=pl.lit("none"),
)
EARLIER = read(TABLE.write_csv(separator=";", decimal_comma=True, date_format="%d/%m/%Y"))
COLUMNS = [Column.model_validate_json(own.model_dump_json()) for own in EARLIER.columns]


@pytest.mark.parametrize("rows", [0, 1, 2, 400])
@pytest.mark.parametrize("write", ["write_csv", "write_parquet", "write_excel"])
def test_any_part_of_the_table_gets_its_own_cells_again(rows, write):
    table = read_as(EARLIER, saved(getattr(TABLE[:rows, ::-1], write)))
    np.testing.assert_equal(table.rows.cells, {name: cells[:rows] for name, cells in EARLIER.rows.cells.items()})
    assert table.rows.keys.to_list() == TABLE["order"][:rows].to_list()
    assert (table.absent, table.extra, table.notices) == ([], [], [])


def test_differences_are_reported_and_types_are_not_found_anew():
    table = read_as(EARLIER, "Region,qty,Store ID,colour\nNORTH ,ask,2.0,red\nmoon,ask,7,red\nNA,4,,red\n")
    assert table.rows.cells["region"].tolist()[:2] == [column(EARLIER, "region").levels.index("north"), NEW_LEVEL]
    assert table.rows.new_labels.rows() == [(2, "region", "moon"), (2, "store_id", "7")]
    assert table.rows.block(2, 3).new_labels.is_empty()
    assert table.rows.unreadable.rows() == [(1, "qty", "ask"), (2, "qty", "ask")]
    assert (values(table, "qty"), values(table, "store_id")) == ([None, None, 4], ["2", None, None])
    assert (table.absent, table.extra) == (["order", "price", "total", "weight", "day", "paid", "remark"], ["colour"])
    assert (values(table, "total"), table.rows.keys) == ([None] * 3, None)
    assert (column(table, "qty").unreadable, column(table, "total").missing) == (2, 3)
    assert "'moon'" in messages(table, "new_label")[0]


def test_the_earlier_job_settles_only_what_the_new_file_leaves_open():
    open_file = "total;day\n1.234;03/04/2026\n"
    assert [values(read_as(EARLIER, open_file), name)[0] for name in ("total", "day")] == [1234, "2026-04-03"]
    settled = read_as(EARLIER, f"{open_file}2.5;03/25/2026\n")
    assert [values(settled, name)[0] for name in ("total", "day")] == [1.234, "2026-03-04"]
    with pytest.raises(AmbiguousNumbers):
        read_as(read(TABLE), "total;qty\n1,234;1\n")
    with pytest.raises(AmbiguousDates):
        read_as(read(TABLE), "day;qty\n03/04/2026;1\n")


def test_further_missing_codes_can_be_given():
    assert (
        values(read_as(EARLIER, "qty,weight\n-1,-1\n2,-999\n", {"weight": {"missing": ["-1"]}}), "weight") == [None] * 2
    )


SCALARS = [4, 4.0, "4", " 4,0 ", -0.0, 1.125, "1.125", "2.5", "$5", "5 kg", "(5)", -999, "-999,0", None, "", "n/a", "-"]
SCALARS += [True, "TRUE", "ask", 1e101, 10**30, "1e400", "north", " North", "moon", 2, 2.0, "2", "a\0b", "1:30"]
SCALARS += [
    "2026-03-04",
    "03/04/2026",
    "25/03/2026 10:30",
    "2026-03-04T05:06:07.891+02:00",
    "2026-03-04T05:06:07.8919Z",
]


def test_a_record_gets_the_same_cells_alone_in_a_batch_and_from_a_file():
    records = [dict.fromkeys(TABLE.columns, scalar) for scalar in SCALARS]
    batch, notices = read_records(records, COLUMNS)
    from_file = read_as(EARLIER, [record | {"filled": 1} for record in records], decimal=",", date_order="dmy").rows
    np.testing.assert_equal(batch.cells, from_file.cells)
    assert batch.unreadable["row", "column"].rows() == from_file.unreadable["row", "column"].rows()
    assert batch.new_labels["row", "column"].rows() == from_file.new_labels["row", "column"].rows()
    for row, record in enumerate(records):
        alone, own = read_records([record], COLUMNS)
        np.testing.assert_equal(alone.cells, batch.block(row, row + 1).cells)
        assert own == [notices[row]]
    assert batch.cells["qty"][:9].tolist() == [4, 4, 4, 4, 0, 1.125, 1125, 2.5, 5]
    assert batch.keys[:3].to_list() == ["4", "4", "4"]


def test_each_record_has_its_own_notices():
    records = [{"QTY": 4, "remark": 1}, {"totl": 40, "region": "moon", "price": "ask"}, {}]
    rows, notices = read_records(records, COLUMNS)
    assert [[(notice.code, notice.column) for notice in own] for own in notices] == [
        [],
        [("unknown_field", "totl"), ("new_label", "region"), ("unreadable_value", "price")],
        [],
    ]
    assert "The nearest is 'total'" in notices[1][0].message
    np.testing.assert_equal(rows.cells["qty"], [4, np.nan, np.nan])
    assert (rows.unreadable.rows(), rows.new_labels.rows()) == ([(2, "price", "ask")], [(2, "region", "moon")])
    assert len(read_records([], COLUMNS)[0]) == 0
