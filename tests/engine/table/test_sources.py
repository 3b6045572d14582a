"""Formats other than text, data frames, and limits."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from briareus.errors import BriareusError, LimitExceeded, UnknownColumn, UnreadableFile
from briareus.table.formats import archives, json_records
from briareus.table.limits import Limits
from tests.engine.table.support import assert_same, column, messages, read, rows_of, saved, values, workbook, zipped
from tests.support.tables import csv, edited, orders

STEPS = np.random.default_rng(0).permutation(60).tolist()
TABLE = edited(
    orders(60).with_columns(
        day=pl.Series([date(2026, 1, 1) + timedelta(n) for n in STEPS]),
        at=pl.Series([datetime(2026, 1, 1) + timedelta(seconds=n * 7919) for n in STEPS]),
        clock=pl.Series([time(n % 24, n, 59 - n) for n in STEPS]),
        paid=pl.Series([n % 3 == 0 for n in STEPS]),
        shop=pl.Series(["é" * 40, "other"] * 30),
        tiny=pl.Series([float(f"{n}.25e-12") for n in STEPS]),
        grams=pl.Series([float(f"{n + 1}.125") for n in STEPS]),
        postcode=pl.Series([f"{n % 4:05}" for n in STEPS]),
        card=pl.Series([str(1234567890123456789 + n) for n in STEPS]),
    ),
    row=7,
    qty=None,
    region=None,
    day=None,
)
CLEAN = read(csv(TABLE))


SOURCES = {
    "gzip": gzip.compress(csv(TABLE)),
    "zip": zipped({"table": csv(TABLE)}),
    "parquet": saved(TABLE.write_parquet),
    "parquet from pyarrow": saved(TABLE.to_pandas().to_parquet, row_group_size=3),
    "narrow parquet": saved(
        TABLE.cast({"price": pl.Float32, "total": pl.Decimal(9, 2), "qty": pl.UInt8, "region": pl.Categorical})
        .cast({"card": pl.Int64})
        .write_parquet
    ),
    "json lines": saved(TABLE.write_ndjson),
    "gzipped json lines": gzip.compress(saved(TABLE.write_ndjson)),
    "json array": saved(TABLE.write_json),
    "json under a name": json.dumps({"records": TABLE.to_dicts()}, indent=2, default=str),
    "xlsx": workbook({"Sheet": rows_of(TABLE)}),
    "xlsx with a margin and inline text": workbook({"Sheet": rows_of(TABLE)}, (2, 1), constant_memory=True),
    "xlsx from an old Mac": workbook({"Sheet": rows_of(TABLE.cast({"clock": pl.String}))}, date_1904=True),
    "polars": TABLE,
    "polars with a time zone": TABLE.with_columns(
        pl.col("at").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata")
    ),
    "pandas": TABLE.to_pandas(),
    "pandas with an index": TABLE.to_pandas().set_index("order"),
    "pandas with nullable types": TABLE.to_pandas().convert_dtypes().astype({"region": "category", "price": "Float32"}),
    "pandas of objects": TABLE.to_pandas().astype(object).set_axis(STEPS),
    "columns": TABLE.to_dict(as_series=False),
    "records": TABLE.to_dicts(),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_table_of_the_csv(source):
    assert_same(read(SOURCES[source]), CLEAN)


GAPPY = pl.concat([TABLE[:20], TABLE.clear(2), TABLE[20:], TABLE.clear(1)])


@pytest.mark.parametrize(
    ("source", "first_line"),
    [
        (csv(GAPPY), 2),
        (workbook({"Sheet": rows_of(GAPPY)}), 2),
        (saved(GAPPY.write_parquet), 2),
        (saved(GAPPY.write_json), 2),
        (saved(GAPPY.write_ndjson), 1),
        (GAPPY.to_pandas(), 2),
        (GAPPY.with_columns(pl.col(pl.String).fill_null(" ")), 2),
    ],
    ids=["csv", "xlsx", "parquet", "json", "json lines", "pandas", "blanks"],
)
def test_empty_rows_are_left_out_of_every_format_and_lines_still_count_them(source, first_line):
    table = read(source)
    assert (table.rows.lines - first_line).tolist() == [*range(20), *range(22, 62)]
    assert table.rows.keys.to_list() == CLEAN.rows.keys.to_list()
    assert values(table, "qty") == values(CLEAN, "qty")
    if table.dialect.format not in ("csv", "xlsx"):
        assert f"lines {first_line + 20}, {first_line + 21} and" in messages(table, "lines_left_out")[0]


def test_a_large_gzip_is_read_whole_once_it_is_measured(monkeypatch):
    monkeypatch.setattr(archives, "_KEPT_UNMEASURED", 2**20)
    content = bytes(range(251)) * 10_000
    assert archives.gunzipped(gzip.compress(content), Limits()) == content


def test_an_open_file_is_read():
    assert_same(read(io.StringIO(TABLE.write_csv())), CLEAN)


def test_the_csv_itself_is_read_rightly():
    assert " ".join(own.type for own in CLEAN.columns[6:]) == (
        "datetime datetime continuous nominal nominal continuous continuous nominal text"
    )
    assert values(CLEAN, "at") == [moment.isoformat() for moment in TABLE["at"]]
    assert values(CLEAN, "tiny") == TABLE["tiny"].to_list()


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import pandas as pd; from briareus.table.sources import as_source;"
        "print(as_source(pd.DataFrame({0: ['a', None], ('b', 1): pd.array([1, None], dtype='Int8')})).to_dicts())"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == "[{'0': 'a', 'b 1': 1}, {'0': None, 'b 1': None}]\n"


MIXED = [n + 1.125 for n in STEPS] + ["2,5", "1.500", "#DIV/0!", "ask", None]


@pytest.mark.parametrize(
    "source",
    [
        workbook({"Sheet": [["x", "n"], *([cell, 1] for cell in MIXED)]}),
        json.dumps([{"x": cell, "n": 1} for cell in MIXED]),
        pd.DataFrame({"x": [Decimal(MIXED[0]), *MIXED[1:]], "n": 1}),
    ],
    ids=["xlsx", "json", "pandas"],
)
def test_true_numbers_among_text_are_not_reread_by_its_decimal_mark(source):
    table = read(source, decimal=",")
    assert values(table, "x") == [*MIXED[:60], 2.5, 1500, None, None, None]
    assert table.rows.unreadable.rows() == [(63, "x", "#DIV/0!"), (64, "x", "ask")]


def test_the_first_sheet_with_a_table_is_read_unless_one_is_named():
    rows = [["Orders"], [], *rows_of(TABLE), ["Total", None, 1234]]
    book = workbook({"Cover": [["Report"]], "Old": rows[:40], "2026": rows, "2027": rows[:50]}, (1, 1), hidden=["Old"])
    table = read(book)
    assert_same(table, CLEAN)
    assert (table.dialect.sheet, table.rows.lines[0]) == ("2026", 5)
    assert "'Cover', 'Old' or '2027', set reading.sheet" in messages(table, "sheet_chosen")[0]
    assert len(read(book, sheet="2027").rows) == 47
    with pytest.raises(UnknownColumn, match=r"no sheet named 'cover '\. The nearest is 'Cover'"):
        read(book, sheet="cover ")


def test_json_records_may_differ_in_their_fields_and_types(monkeypatch):
    monkeypatch.setattr(json_records, "_BLOCK", 70)
    monkeypatch.setattr(json_records, "_LONGEST_RECORD", 100)
    records = [{"x": n} for n in range(20)] + [{"x": n + 0.125, "y": n % 3} for n in range(20)] + [{"x": "ask"}]
    table = read("\n\n".join(map(json.dumps, records)))
    assert values(table, "x") == [record["x"] for record in records[:-1]] + [None]
    assert values(table, "y") == [record.get("y") for record in records]
    assert table.rows.lines.tolist() == list(range(1, 82, 2))
    with pytest.raises(LimitExceeded, match="record at line 2"):
        read(f'{{}}\n{{"x": {[0] * 100}}}')


@pytest.mark.parametrize("write", [json.dumps, lambda records: "\n".join(json.dumps(r, indent=1) for r in records)])
@pytest.mark.parametrize("block", [1, 50, 300, 10_000])
def test_json_is_the_same_wherever_its_blocks_end(monkeypatch, write, block):
    monkeypatch.setattr(json_records, "_BLOCK", block)
    monkeypatch.setattr(json_records, "_BLOCK_A_COLUMN", 0)
    records = [{"x": n, "text": "é}, {" * (n % 3 + 1), "parts": [{"a": n % 2}, {}] if n % 7 else None} for n in STEPS]
    assert_same(read(write(records)), read(records))


def test_text_that_cannot_be_stored_never_leaves_the_reader():
    records = [{"k\0ey": f"r\ud800{n}\0", "la\udfffbel": "ab"[n % 2] + "\0"} for n in STEPS]
    for source in (json.dumps(records), records):
        table = read(source)
        assert (column(table, "label").levels, table.rows.keys[0]) == (["a", "b"], f"r{STEPS[0]}")


def test_infinite_dates_are_the_last_day():
    days = pl.Series([2**31 - 1, *STEPS], dtype=pl.Int32)
    moments = pl.Series([2**63 - 1, *STEPS]).cast(pl.Datetime("us"))
    table = read(pl.DataFrame({"day": days.cast(pl.Date), "moment": moments}))
    assert (values(table, "day")[0], values(table, "moment")[0]) == ("9999-12-31", "9999-12-31")


def test_nested_columns_are_left_out_with_a_notice():
    frame = TABLE.with_columns(tags=pl.lit([1, 2]), raw=pl.lit(b"\xff"))
    for table in (read(frame), read(saved(frame.write_parquet))):
        assert_same(table, CLEAN)
        assert {notice.column for notice in table.notices if notice.code == "column_left_out"} == {"tags", "raw"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"", "empty"),
        (b" \r\n,,\n", "empty"),
        (bytes(range(256)) * 4, "not text"),
        (b"%PDF-1.7 ...", "is a PDF"),
        (b"\xd0\xcf\x11\xe0" + bytes(500), r"\.xls"),
        (SOURCES["gzip"][:-20], "cut short"),
        (SOURCES["xlsx"][:-200], "cut short"),
        (SOURCES["parquet"][:-20], "cut short"),
        (SOURCES["json array"][:-1], "cut short"),
        (gzip.compress(SOURCES["gzip"]), "compressed twice"),
        (zipped({"a": "1", "b": "2"}), "neither an xlsx workbook nor one table"),
        (zipped({"table": csv(TABLE)}, zipfile.ZIP_BZIP2), "unusual compression"),
        (workbook({"Sheet": []}), "'Sheet' is empty"),
        (b'{"a": 1}\n{"a": 2}\n{"a": 3,,}', "broken at line 3"),
        (TABLE.to_pandas().to_json(date_format="iso").encode(), "one object with a table inside"),
        (b"[[1, 2], [3, 4]]", "something other than a record"),
        (b'{"a": ' + b"[" * 100_000, "nested too deeply"),
        ({"a": [1, 2], "b": [1]}, "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_refused_with_the_cause(source, expected):
    with pytest.raises(UnreadableFile, match=expected):
        read(source)


@pytest.mark.parametrize("source", ["gzip", "zip", "parquet", "json array", "xlsx"])
def test_damage_anywhere_gives_a_table_or_a_clear_error(source):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(25):
        content = bytearray(SOURCES[source])
        for place in rng.integers(len(content), size=3):
            content[place] = rng.integers(256)
        try:
            read(bytes(content))
        except BriareusError:
            refused += 1
    assert refused


@pytest.mark.parametrize("source", ["gzip", "parquet", "json lines", "json array", "xlsx", "polars"])
@pytest.mark.parametrize(("limit", "size"), [("rows", 60), ("columns", 15), ("cells", 900), ("cell_length", 40)])
def test_each_limit_holds_at_its_value_in_each_format(source, limit, size):
    frame = SOURCES[source]
    assert len(read(frame, limits={limit: size}).rows) == 60
    with pytest.raises(LimitExceeded, match=f"BRIAREUS_LIMITS__{limit.upper()}"):
        read(frame, limits={limit: size - 1})


@pytest.mark.parametrize("source", ["gzip", "zip", "parquet", "xlsx"])
@pytest.mark.parametrize("limit", ["upload_bytes", "decompressed_bytes"])
def test_sizes_are_limited_before_and_after_decompression(source, limit):
    with pytest.raises(LimitExceeded, match=f"BRIAREUS_LIMITS__{limit.upper()}"):
        read(SOURCES[source], limits={limit: 1000})


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(bytes(2**20)) * 1000,
        lambda: zipped({"table": bytes(2**27)}),
        lambda: saved(pl.select(x=pl.format("{}" + " " * 10**5, pl.int_range(1000))).write_parquet),
        lambda: workbook({"Sheet": [["a", "b"]] + [[]] * 900_000 + [[None] * 200 + [1]]}),
        lambda: workbook({"Sheet": [["x" * 30_000] * 10] * 1000}),
        lambda: b"a," * 10**7,
    ],
    ids=["gzip", "zip", "parquet", "a far cell", "one text in many cells", "one endless line"],
)
def test_a_file_that_would_swell_out_of_all_proportion_is_refused_by_default(make):
    with pytest.raises(LimitExceeded):
        read(make())
