"""Text files: separators, encodings, and the rows around the table."""

import polars as pl
import pytest

from briareus.errors import InvalidOptions, UnreadableFile
from briareus.table.errors import ExtraFields
from briareus.table.reading import original_cells
from tests.engine.table.support import arguments, assert_same, column, messages, read, values
from tests.support.tables import edited, orders

TABLE = orders(300)
TEXT = TABLE.write_csv()
HEADER, *LINES = TEXT.splitlines()
CLEAN = read(TEXT)
SUMS = ",".join(f"{TABLE[name].sum():.3f}" for name in TABLE.columns[2:])


def file(*lines):
    return "\n".join(lines) + "\n"


FORMS = {
    "tabs": TABLE.write_csv(separator="\t"),
    "bars": TABLE.write_csv(separator="|"),
    "semicolons and decimal commas": TABLE.write_csv(separator=";", decimal_comma=True),
    "commas and quoted decimal commas": TABLE.write_csv(decimal_comma=True),
    "aligned with spaces": "".join(
        "".join(f"{cell:>12}" for cell in line.split(",")) + "\n" for line in (HEADER, *LINES)
    ),
    "a line naming the separator": "sep=:\n" + TEXT.replace(",", ":"),
    "Windows line ends": TEXT.replace("\n", "\r\n"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "all quoted": TABLE.write_csv(quote_style="always"),
    "spaces before quotes": TABLE.write_csv(quote_style="always").replace(",", ", "),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators below the header": file(HEADER, *(f"{line}," for line in LINES)),
    "a margin": file(*(f",{line}" for line in (HEADER, *LINES))),
    "titles": file("Orders, north and south", "", "Printed by:,Ann", HEADER, *LINES),
    "padded titles": file("Orders,,,,,", ",,,,,", HEADER, *LINES),
    "many comments": file(*(f"# setting {n}, and more" for n in range(150)), HEADER, *LINES),
    "a header in two rows": file("Which,,How much,,,", HEADER, *LINES),
    "units": file(HEADER, ",,pcs,EUR,EUR,kg", *LINES),
    "units in every column": file(HEADER, "id,text,[1],[EUR],[EUR],[kg]".replace("[1]", "count"), *LINES),
    "dashes for units": file(HEADER, ",,-,-,-,-", *LINES),
    "empty rows": file(HEADER, "", *LINES[:250], ",,,,,", "   ", "---,---,---,---,---,---", *LINES[250:], "", ""),
    "two files joined": file(HEADER, *LINES[:250], HEADER, *LINES[250:]),
    "totals": file(HEADER, *LINES, f"Total,,{SUMS}"),
    "totals with no label": file(HEADER, *LINES, f",,{SUMS}"),
    "totals at the top": file(HEADER, f"Total,,{SUMS}", *LINES),
    "totals at the top under any name": file(HEADER, ",,pcs,EUR,EUR,kg", f"All,World,{SUMS}", "", *LINES),
    "totals at both ends": file(HEADER, f"Total,,{SUMS}", "Mean,,20,27,500,8", *LINES, f"Total,,{SUMS}"),
    "totals at both ends, one with no label": file(HEADER, f",,{SUMS}", *LINES, f"Total,,{SUMS}"),
    "totals and notes": file(HEADER, *LINES, "", f"Grand total:,,{SUMS}", "", "Source: the shop", "Confidential"),
    "subtotals": file(HEADER, *LINES[:99], ",north Total,9,,5,", *LINES[99:], ",south Total,9,,5,", ",Total,18,,10,"),
    "a query's count of rows": file(HEADER, *LINES, "(300 rows)"),
    "a Markdown table": file(*(f"|{line.replace(',', '|')}|" for line in (HEADER, ",".join(["---"] * 6), *LINES))),
    "a Markdown fence": file("```csv", HEADER, *LINES, "```"),
    "NUL": TEXT.replace("A0007", "A00\x0007").replace("qty", "q\0ty"),
}


@pytest.mark.parametrize("form", FORMS)
def test_another_form_gives_the_clean_table(form):
    assert_same(read(FORMS[form]), CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["quantité", "€", "Größe"])
def test_usual_encodings_are_told_apart(encoding, name):
    table = read(TEXT.replace("qty", name).encode(encoding))
    assert [own.name for own in table.columns[:3]] == ["order", "region", name]
    assert table.dialect.encoding == encoding.removesuffix("-sig").replace("-", "_")


def test_another_encoding_can_be_named():
    text = TEXT.replace("qty", "数量")
    assert read(text.encode("shift_jis"), encoding="Shift-JIS").columns[2].name == "数量"
    with pytest.raises(UnreadableFile, match=r"reading\.encoding"):
        read(text.encode("utf-16-le"))
    assert read(text.encode("utf-16-le"), encoding="utf-16-le").columns[2].name == "数量"
    with pytest.raises(InvalidOptions, match="no such encoding"):
        read(text, encoding="zlib")


def test_what_was_left_out_is_said_and_can_be_overridden():
    text = file("Orders", HEADER, ",,pcs,EUR,EUR,kg", *LINES, f"Total,,{SUMS}")
    table = read(text)
    assert [message.split(": ")[1] for message in messages(table, "lines_left_out")] == [
        "line 1. Set reading.header_row if that is wrong.",
        "line 3. Set reading.first_row if that is wrong.",
        "line 304. Set reading.last_row if that is wrong.",
    ]
    assert (table.dialect.header_row, table.dialect.first_row, table.dialect.last_row) == (2, 4, 303)
    everything = read(text, header_row=2, first_row=3, last_row=304)
    assert (everything.rows.lines.tolist(), everything.notices) == (list(range(3, 305)), [])
    assert read(text, first_row=10, last_row=59).rows.keys.to_list() == TABLE["order"][6:56].to_list()
    with pytest.raises(UnreadableFile, match="Row 900 holds no column names"):
        read(text, header_row=900)


@pytest.mark.parametrize("stray_quote", ["", 'a 5" pipe'])
def test_lines_are_those_that_a_spreadsheet_shows(stray_quote):
    lines = [f"{line}," for line in LINES]
    lines[4] += '"two\nlines"'
    lines[8] += stray_quote
    text = file("Orders", "of 2026", "", f"{HEADER},note", *lines)
    table = read(text)
    assert (table.rows.keys[136], table.rows.lines[136]) == ("A0137", 141)
    assert (
        original_cells(*arguments(text))["note"].drop_nulls().to_list()
        == ["two\nlines", stray_quote][: 1 + bool(stray_quote)]
    )


@pytest.mark.parametrize("columns", [TABLE.columns, ["qty", "price"], ["region", "total"], ["total"]])
def test_a_file_with_no_header_loses_no_row(columns):
    table = read(TABLE.select(columns).write_csv(include_header=False))
    assert values(table, f"column_{len(columns)}") == TABLE[columns[-1]].to_list()
    assert "header_row to 1" in messages(table, "no_header")[0]


@pytest.mark.parametrize(
    "header",
    [
        "place,2024,2025",
        "0,1,2",
        "place,2026-01-31,2026-02-28",
        "place,10,25",
        "place,9400.5,9401.5",
        "1B,2B,HR",
        "place,1 Mo,1 Yr",
    ],
)
def test_numbers_and_dates_can_be_headings(header):
    names = header.split(",")
    frame = TABLE.select("region" if names[0] == "place" else "qty", "price", "total")
    table = read(file(header, frame.write_csv(include_header=False)))
    assert ([own.name for own in table.columns], len(table.rows)) == (names, 300)


def test_settings_above_a_narrow_table_are_not_its_header():
    text = file("Author,Ann", "Year,2026", "", TABLE.select("region", "total").write_csv())
    assert values(read(text), "total") == TABLE["total"].to_list()


def test_a_table_of_labels_alone_has_a_header_unless_it_recurs():
    frame = TABLE.select("region", size=pl.when(pl.col("qty") > 20).then(pl.lit("big")).otherwise(pl.lit("small")))
    assert read(frame.write_csv()).dialect.header_row == 1
    assert read(frame.write_csv(include_header=False)).dialect.header_row == 0


def test_one_column_of_decimal_commas_is_not_two():
    assert (
        values(read(TABLE.select("total").write_csv(separator=";", decimal_comma=True)), "total")
        == TABLE["total"].to_list()
    )


def test_totals_at_the_top_are_named_and_can_be_kept():
    text = file(HEADER, f"Total,,{SUMS}", *LINES)
    assert messages(read(text), "lines_left_out") == [
        "Left out as totals above the rows: line 2. Set reading.first_row if that is wrong."
    ]
    assert (read(text).rows.lines[0], read(text, first_row=2).rows.lines[0]) == (3, 2)
    assert len(read(edited(TABLE, 1, qty=10**6, total=1e7).write_csv()).rows) == 300
    ratings = TABLE.select(rating=pl.Series(["average", "good", "poor"] * 100), qty="qty")
    assert len(read(ratings.write_csv()).rows) == 300


def test_a_thousand_far_down_among_decimal_commas_is_not_a_fraction():
    text = TABLE.write_csv(separator=";", decimal_comma=True) + "A0301;north;4;1.234;4.936;1,6\n"
    assert [values(read(text), name)[-1] for name in ("price", "total", "weight")] == [1234, 4936, 1.6]


def test_odd_first_and_last_rows_are_still_rows():
    table = read(file(HEADER, "A0000,north,ask,ask,ask,ask", *LINES, "A0301,,,,,"))
    assert (len(table.rows), table.rows.unreadable["row"].to_list(), table.notices) == (302, [1] * 4, [])
    ratings = TABLE.select(rating=pl.Series(["good"] * 10 + ["average"] * 10 + ["poor"] * 279 + ["average"]), qty="qty")
    assert len(read(ratings.write_csv()).rows) == 300


@pytest.mark.parametrize("row", [0, 136, 299])
def test_a_line_with_an_extra_field_is_named(row):
    text = file(HEADER, *LINES[:row], LINES[row].replace(".", ",", 1), *LINES[row + 1 :])
    with pytest.raises(ExtraFields, match=f"Line {row + 2} has 7 fields where the table has 6"):
        read(text)
    table = read(text, extra_fields="blank")
    assert values(table, "qty") == edited(TABLE, row + 1, qty=None)["qty"].to_list()
    assert f"line {row + 2}." in messages(table, "uneven_lines")[0]


@pytest.mark.parametrize("row", [0, 136, 299])
@pytest.mark.parametrize("line", ["A1,north,4,10,1.6", '"A,1",north,4,10,1.6', "A1", "A1,north,4,10,5,40,"])
def test_a_line_that_may_have_shifted_is_named(row, line):
    table = read(file(HEADER, *LINES[:row], line, *LINES[row + 1 :]))
    assert f"line {row + 2}." in messages(table, "uneven_lines")[0]


def test_a_row_of_missing_values_is_not_an_empty_row():
    table = read(file("a,b", "1,NA", "NA,2", "NA,NA", "", *(f"{n % 7},{n % 5}" for n in range(30))))
    assert table.rows.lines[:4].tolist() == [2, 3, 4, 6]


def test_a_quote_left_open_is_named():
    with pytest.raises(UnreadableFile, match="Line 252 opens a quote"):
        read(file(HEADER, *LINES[:250], f'"{LINES[250]}', *LINES[251:]))


@pytest.mark.parametrize("closing", ['"A0260', 'A0260"'])
def test_rows_between_two_stray_quotes_are_not_lost_in_silence(closing):
    table = read(TEXT.replace("A0251", '"A0251').replace("A0260", closing))
    assert "line 252 seems to hold whole rows" in messages(table, "uneven_lines")[0]


def test_every_column_gets_a_name_of_its_own():
    table = read(file('x^2,"total\n net",total net,,total net_2,^.*$', *LINES))
    assert [own.name for own in table.columns] == ["x^2", "total net", "total net_3", "column_4", "total net_2", "^.*$"]
    assert "repeats 'total net', so column 3" in messages(table, "duplicate_header")[0]
    assert values(table, "^.*$") == TABLE["weight"].to_list()


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_too_few_rows_are_for_the_pipeline_to_refuse(rows):
    table = read(file(HEADER, *LINES[:rows]), {"total": {"role": "output"}})
    assert (len(table.rows), table.rows.cells, column(table, "total").role) == (rows, {}, "ignore")


def test_original_cells_are_spelled_as_in_the_file():
    text = file("Orders", HEADER, "A0000,North,04,$5.00,20.50,NA", "", *LINES, f"Total,,{SUMS}")
    cells = original_cells(*arguments(text, {"region": {"role": "ignore"}}))
    assert (cells.columns, cells.row(0)) == (TABLE.columns, ("A0000", "North", "04", "$5.00", "20.50", "NA"))
    assert cells["order"].to_list() == read(text).rows.keys.to_list()
