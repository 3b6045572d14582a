"""Each column's type and role."""

from datetime import date, timedelta
from unittest import mock

import numpy as np
import polars as pl
import pytest

from briareus.errors import InvalidOptions, UnknownColumn
from briareus.table.errors import AmbiguousDates, AmbiguousNumbers
from tests.engine.table.support import assert_same, column, lone, messages, read, read_as, values
from tests.support.tables import orders

RNG = np.random.default_rng(0)
ROWS = 400
SHUFFLED = RNG.permutation(ROWS).tolist()
PRICES = RNG.uniform(5, 5000, ROWS).round(2).tolist()
THOUSANDS = RNG.choice(np.arange(1000, 900_000), ROWS, replace=False).tolist()
DAYS = [date(2025, 1, 1) + timedelta(day) for day in range(ROWS)]
EARLY_DAYS = [day for day in DAYS if day.day <= 12]


def european(text):
    return text.translate(str.maketrans(".,", ",."))


@pytest.mark.parametrize(
    ("spell", "unit"),
    [
        ("{:,}".format, None),
        (lambda value: european(f"{value:,.2f} €"), "€"),
        ("${:,.2f}".format, "$"),
        (lambda value: f"${value}" if value > 4000 else str(value), "$"),
        ("{}%".format, "%"),
        ("{} kg".format, "kg"),
        ("  {:.6E} ".format, None),
    ],
)
def test_numbers_keep_their_value_under_marks_and_units(spell, unit):
    table = lone([spell(value) for value in PRICES])
    assert (values(table, "x"), column(table, "x").unit, column(table, "x").step) == (PRICES, unit, 0.01)


def test_stray_cells_are_listed_and_the_column_stays_numeric():
    strays = ["#DIV/0!", "ask", "1.2.3", "12 lb", "5%", "inf", "-1e101"]
    table = lone([*strays, "n/a", " - ", "", "NaN", "-0.0", *map(str, PRICES)])
    assert table.rows.unreadable.rows() == [(row, "x", text) for row, text in enumerate(strays, 1)]
    assert values(table, "x") == [None] * 11 + [0, *PRICES]
    assert not np.signbit(table.rows.cells["x"][11])
    assert (column(table, "x").missing, column(table, "x").unreadable) == (4, 7)


def test_many_formula_errors_are_each_listed():
    assert column(lone(["#REF!"] * 300 + list(map(str, PRICES))), "x").unreadable == 300


@pytest.mark.parametrize("mark", ",.")
def test_thousands_or_decimals_are_never_guessed(mark):
    cells = [f"{value:,}".replace(",", mark) for value in [*THOUSANDS, 987]]
    other = "." if mark == "," else ","
    with pytest.raises(AmbiguousNumbers, match=r"column 'x'.*reading\.decimal"):
        lone(cells)
    assert values(lone(cells, decimal=other), "x") == [*THOUSANDS, 987]
    assert values(lone(cells, decimal=mark), "x") == [value / 1000 for value in THOUSANDS] + [987]
    assert column(lone(cells, given={"role": "ignore"}), "x").role == "ignore"
    beside = pl.DataFrame({"x": cells[:ROWS], "y": [str(price).replace(".", other) for price in PRICES]})
    assert values(read(beside.write_csv()), "x") == THOUSANDS
    # A single slip does not outvote the rest of the file.
    beside[0, "x"] = f"12{mark}5"
    assert values(read(beside.write_csv()), "x") == [12.5, *THOUSANDS[1:]]


def test_three_decimals_after_a_point_are_a_fraction_unless_semicolons_cast_doubt():
    frame = pl.DataFrame({"x": [f"{value / 1000:.3f}" for value in THOUSANDS], "y": SHUFFLED})
    assert values(read(frame.write_csv()), "x") == [value / 1000 for value in THOUSANDS]
    with pytest.raises(AmbiguousNumbers):
        read(frame.write_csv(separator=";"))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%d %b %Y", "%B %d, %Y"])
def test_dates_are_read_in_any_spelling(form):
    table = lone([day.strftime(form) for day in DAYS])
    assert (values(table, "x"), column(table, "x").role) == ([day.isoformat() for day in DAYS], "auto")


@pytest.mark.parametrize(
    ("days", "form", "order"),
    [(EARLY_DAYS, "%m/%d/%Y", "mdy"), (EARLY_DAYS, "%d/%m/%Y", "dmy"), (DAYS, "%y-%m-%d", "ymd")],
)
def test_the_order_of_a_date_is_never_guessed(days, form, order):
    cells = [day.strftime(form) for day in days]
    table = lone(cells)
    assert column(table, "x").role == "ignore"
    assert "reading.date_order" in messages(table, "ambiguous_dates")[0]
    with pytest.raises(AmbiguousDates):
        lone(cells, given={"role": "input"})
    assert values(lone(cells, date_order=order), "x") == [day.isoformat() for day in days]


@pytest.mark.parametrize("cell", [20260304, 46085, 46085.0, 1772582400, 1772582400000])
def test_dates_written_as_numbers_are_dates_if_the_type_is_given(cell):
    assert column(lone([cell] * 30), "x").minimum == cell
    assert column(lone([cell] * 30, given={"type": "datetime"}), "x").minimum == "2026-03-04"


def test_another_column_settles_the_order_of_dates():
    frame = pl.DataFrame({"x": EARLY_DAYS, "y": DAYS[: len(EARLY_DAYS)]})
    table = read(frame.write_csv(date_format="%m/%d/%Y"))
    assert (values(table, "x"), table.dialect.date_order) == ([day.isoformat() for day in EARLY_DAYS], "mdy")


def test_dates_in_both_orders_are_set_aside():
    assert messages(
        lone([day.strftime("%d/%m/%Y" if day.month > 6 else "%m/%d/%Y") for day in DAYS]), "ambiguous_dates"
    )


@pytest.mark.parametrize(
    ("cells", "code"),
    [(PRICES, "-999"), ([p / 100 - 20 for p in PRICES], "-9999"), (PRICES, "99999"), ([1, 2, 3, 4, 5] * 80, "99"),
     (PRICES, "pending"), (DAYS, "9999-12-31")],
)  # fmt: skip
def test_a_code_for_missing_values_is_one_notice(cells, code):
    cells = [code] * 50 + list(map(str, cells))
    table = lone(cells)
    assert (column(table, "x").missing, column(table, "x").missing_codes) == (50, [code])
    assert [code in notice.message for notice in table.notices] == [True]
    assert values(table, "x")[:50] == [None] * 50
    assert column(lone(cells, given={"missing": []}), "x").missing == 0


@pytest.mark.parametrize(
    "cells", [[-999, *PRICES], [-999] * 5 + [-5 * n for n in SHUFFLED], [999] * 30 + PRICES, [9, 29, 99] * 50]
)
def test_nines_that_are_lone_or_ordinary_stay_numbers(cells):
    assert values(lone(list(map(float, cells))), "x") == cells


def test_a_given_code_covers_its_other_spellings():
    table = lone(["-1", "-1.00", " TBD", *map(str, PRICES)], given={"missing": ["-1", "tbd"]})
    assert (values(table, "x"), table.notices) == ([None] * 3 + PRICES, [])


def test_labels_that_differ_by_case_or_spaces_are_one():
    cells = ["New York", "Zürich", "None"] * 20 + [" new  york", "ZU\u0308RICH", "N/A", ""]
    table = lone(cells)
    assert values(table, "x")[-5:] == ["None", "New York", "Zürich", None, None]
    assert "exact_labels" in messages(table, "labels_merged")[0]
    assert values(lone(cells, given={"exact_labels": True}), "x") == [*cells[:-1], None]


def test_na_is_a_label_among_codes_like_it():
    assert column(lone(["EU", "NA", "AS"] * 20), "x").levels == ["AS", "EU", "NA"]
    assert column(lone(["M", "NA", "F"] * 20), "x").levels == ["F", "M"]


@pytest.mark.parametrize(
    ("name", "cells", "kind", "role"),
    [
        ("x", THOUSANDS, "integer", "auto"),
        ("x", [100_000 + 2000 * n + n % 7 for n in SHUFFLED], "integer", "auto"),
        ("x", [n % 2 for n in SHUFFLED], "integer", "auto"),
        ("x", list(range(1950, 2026)), "integer", "auto"),
        ("x", [int(day.strftime("%Y%m%d")) for day in DAYS], "integer", "auto"),
        ("x", [1_700_000_000_000 + n for n in THOUSANDS], "integer", "auto"),
        ("x", [f"{n % 12 + 1:02}" for n in SHUFFLED], "integer", "auto"),
        ("x", [price * 1e15 for price in PRICES], "integer", "auto"),
        ("x", [f"{n}%" for n in SHUFFLED], "integer", "auto"),
        ("lines_of_code", THOUSANDS, "integer", "auto"),
        ("x", [f"{n // 60}:{n % 60:02}" for n in SHUFFLED], "continuous", "auto"),
        ("x", [n < 12 for n in SHUFFLED], "nominal", "auto"),
        ("x", ["1", "2", "3", "4 or more"] * 50 + ["1"] * 200, "nominal", "auto"),
        ("storeID", [n % 7 for n in SHUFFLED], "nominal", "auto"),
        ("x", SHUFFLED, "integer", "key"),
        ("x", [500_000_000 + 71 * n for n in THOUSANDS], "integer", "key"),
        ("x", [f"{n * 201:05}" for n in sorted(SHUFFLED, reverse=True)], "text", "key"),
        ("x", [1234567890123456789 + n for n in THOUSANDS], "text", "key"),
        ("x", [str(10**24 + n) for n in THOUSANDS], "text", "key"),
        ("customer_id", THOUSANDS, "text", "key"),
        ("x", [f"Person {n}" for n in SHUFFLED] + ["Person 1"] * 300, "text", "key"),
        ("x", [f"{'a long remark ' * 9}{n}" for n in SHUFFLED], "text", "ignore"),
        ("x", [f"label {n % 1001}" for n in range(9000)], "text", "ignore"),
        ("x", [0.1] * ROWS, "continuous", "ignore"),
        ("x", [""] * ROWS, "text", "ignore"),
        ("x", PRICES[:9] + [None] * ROWS, "continuous", "ignore"),
    ],
)
def test_measurements_are_kept_and_identifiers_are_not_modelled(name, cells, kind, role):
    table = lone(cells, name)
    assert (column(table, name).type, column(table, name).role) == (kind, role)
    assert (name in table.rows.cells) == (role == "auto")
    assert bool(messages(table, "column_set_aside")) == (role == "ignore")
    if role == "key":
        assert table.rows.keys.to_list() == list(map(str, cells))


@pytest.mark.parametrize("follow", [lambda a: 3 * a + 0.5, lambda a: (a - 200.0) ** 2])
def test_consecutive_numbers_that_another_column_follows_are_a_measurement(follow):
    assert column(read({"a": SHUFFLED, "b": follow(np.array(SHUFFLED))}), "a").role == "auto"


def test_a_running_number_is_not_redeemed_by_the_dates_that_it_follows():
    assert column(read({"n": list(range(ROWS)), "day": DAYS}), "n").role == "key"


def test_columns_of_codes_do_not_each_cost_a_pass_over_the_file():
    frame = pl.DataFrame({f"part {place} id": [n % 7 for n in SHUFFLED] for place in range(5)} | {"size": SHUFFLED})
    with mock.patch.object(pl, "read_csv", wraps=pl.read_csv) as read_csv:
        table = read(frame.write_csv(), {"size": {"type": "nominal"}})
        read_as(table, frame.write_csv())
    assert ({own.type for own in table.columns}, read_csv.call_count) == ({"nominal"}, 2)


def test_every_decision_can_be_overridden():
    frame = orders().with_columns(serial=pl.Series(SHUFFLED), zip=pl.Series([f"{n:05}" for n in THOUSANDS]))
    given = {
        "serial": {"role": "input"},
        "zip": {"type": "integer"},
        "qty": {"type": "nominal"},
        "price": {"role": "key"},
    }
    table = read(frame.write_csv(float_precision=2), given | {"region": {"role": "ignore"}})
    assert [own.role for own in table.columns] == ["ignore", "ignore", "auto", "key", "auto", "auto", "input", "auto"]
    assert values(table, "zip") == THOUSANDS
    assert values(table, "qty") == list(map(str, frame["qty"]))
    assert table.rows.keys.to_list() == [f"{price:.2f}" for price in frame["price"]]


@pytest.mark.parametrize(
    ("given", "error", "expected"),
    [
        ({"totl": {}}, UnknownColumn, "nearest is 'total'"),
        ({"fixed": {"role": "output"}}, InvalidOptions, "'fixed' cannot be an output: it never varies"),
        ({"region": {"role": "input", "type": "integer"}}, InvalidOptions, "none of its cells can be read"),
        ({"order": {"type": "nominal"}}, InvalidOptions, "more than 1,000 different labels"),
        ({"order": {"role": "key"}, "qty": {"role": "key"}}, InvalidOptions, "Only one column can be the key"),
    ],
)
def test_an_override_that_cannot_hold_says_why(given, error, expected):
    with pytest.raises(error, match=expected):
        read(orders(1200).with_columns(fixed=1).write_csv(), given)


@pytest.mark.parametrize("rows", [400, 25_000])
def test_the_order_of_rows_and_columns_changes_nothing(rows):
    rng, n = np.random.default_rng(1), pl.int_range(pl.len())
    frame = orders(rows).with_columns(
        serial=n,
        note=pl.format("call back {} times", n),
        zip=(n * 3 + 9900).cast(pl.String).str.zfill(5),
        fee=pl.when(n < rows - 30).then(pl.lit("0")).otherwise(pl.format("{}.5", n)),
        price=pl.when(n < rows - 3).then(pl.col("price").cast(pl.String)).otherwise(pl.lit("ask")),
        money=pl.format("{},5 €", n),
        region=pl.when(n < rows - 2).then("region").otherwise(pl.lit("rare")),
    )
    order = rng.permutation(rows)
    first, second = read(frame.write_csv()), read(frame[order, ::-1].write_csv())
    assert first.columns == second.columns[::-1]
    np.testing.assert_equal({name: cells[order] for name, cells in first.rows.cells.items()}, second.rows.cells)
    assert second.rows.keys.to_list() == frame["order"].gather(order).to_list()
    assert values(first, "money") == [row + 0.5 for row in range(rows)]
    assert_same(read(frame), first)
