"""Tables with known faults, and the findings that they must give."""

from dataclasses import astuple
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import briareus
from benchmarks.clean_tables import SHAPES
from tests.support.tables import BAD_ROW, edited, orders, with_bad_order


def flagged(table, options=None):
    return [(finding.row, finding.column) for finding in briareus.analyze(table, options).findings()]


def only_finding(table):
    (finding,) = briareus.analyze(table).findings()
    return finding


def scaled(table, column, rows, factor):
    chosen = pl.int_range(1, pl.len() + 1).is_in(list(rows))
    return table.with_columns(pl.when(chosen).then(pl.col(column) * factor).otherwise(column).round(4))


def test_clean_tables_have_no_flags():
    a = np.random.default_rng(0).uniform(1, 50, 100).round(2)
    assert flagged(orders()) == []
    assert flagged({"a": a, "b": (3 * a).round(2)}) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_hard_shapes_are_quiet_and_their_ranges_hold_new_rows(shape):
    rng = np.random.default_rng(100)
    analysis = briareus.analyze(SHAPES[shape](rng, 600))
    assert analysis.findings() == []
    new = pl.DataFrame(SHAPES[shape](rng, 1500), nan_to_null=True)
    cells = new["x1"].drop_nulls().to_list()
    scored = analysis.score(new.drop_nulls("x1").drop("x1").to_dicts(), expect_missing=True)
    ranges = [next(cell for cell in result["expected"] if cell["column"] == "x1") for result in scored]
    assert np.mean([own["low"] <= cell <= own["high"] for own, cell in zip(ranges, cells, strict=True)]) > 0.975


@pytest.mark.parametrize("count", [1, 5, 20, 40])
def test_exactly_the_bad_orders_are_flagged(count):
    table, rows = orders(), range(7, 7 + 9 * count, 9)
    for row in rows:
        table = with_bad_order(table, row)
    assert sorted(flagged(table)) == [(row, "total") for row in rows]


@pytest.mark.parametrize("factor", [100, 3])
def test_a_tenth_of_the_rows_wrong_do_not_hide_each_other(factor):
    rows = range(1, 401, 10)
    assert sorted({row for row, _ in flagged(scaled(orders(), "total", rows, factor))}) == list(rows)


def test_a_large_value_made_huge_comes_first():
    row = orders()["total"].arg_sort(descending=True)[5] + 1
    assert flagged(scaled(orders(), "total", [row], 1000)) == [(row, "total")]


@pytest.mark.parametrize("seed", range(4))
def test_an_impossible_value_in_a_small_table_does_not_vouch_for_itself(seed):
    rng = np.random.default_rng(seed)
    sizes = (100 + 4 * rng.normal(size=250) + 3 * rng.normal(size=(6, 250))).round(1)
    sizes[0, 9] = 25.5
    assert flagged({f"size{i}": line for i, line in enumerate(sizes)}) == [(10, "size0")]


def test_a_label_and_a_number_that_disagree_are_both_named():
    rng = np.random.default_rng(0)
    young = rng.random(300) < 0.4
    ages = np.where(young, rng.uniform(1, 3, 300), rng.uniform(4, 25, 300)).round(1)
    table = pl.DataFrame({"stage": np.where(young, "juvenile", "adult"), "age": ages})
    finding = only_finding(edited(table, 9, stage="juvenile", age=20.0))
    assert finding.row == 9
    assert "stage is juvenile" in finding.reason
    assert "age is 20" in finding.reason.replace("stage", "")


def test_the_bad_order_is_blamed_on_its_total_and_explained():
    finding = only_finding(with_bad_order())
    assert astuple(finding)[:5] == (BAD_ROW, BAD_ROW + 1, "A0137", "total", 900)
    assert 38.5 < finding.low < 40 < finding.high < 41.5
    assert finding.alternatives == []
    assert finding.reason.startswith("total is 900, but about ")
    assert finding.reason.endswith(" is expected, because total ≈ qty × price in 399 of 400 rows.")


def test_a_wrong_input_takes_the_blame_for_all_that_it_upsets():
    row = orders()["qty"].index_of(3) + 1
    finding = only_finding(edited(orders(), row, qty=30))
    assert (finding.row, finding.column, finding.expected, finding.slip) == (row, "qty", 3, "decimal_point")


def test_it_says_so_when_either_cell_could_be_wrong():
    finding = only_finding(edited(orders(), 5, qty=31, weight=4.42).select("qty", "weight"))
    assert {finding.column, *finding.alternatives} == {"qty", "weight"}
    assert "cannot tell" in finding.reason


def test_a_row_can_have_two_wrong_cells():
    table = edited(orders(), 5, qty=20, price=30.0, total=6000.0, weight=-8.0)
    found = {finding.column: finding.slip for finding in briareus.analyze(table).findings()}
    assert found == {"total": "decimal_point", "weight": "wrong_sign"}


def test_swapped_digits_are_named():
    finding = only_finding(edited(orders(), 5, qty=20, price=9.5, total=190.0, weight=8.0).pipe(edited, 5, total=910.0))
    assert (finding.column, finding.slip) == ("total", "swapped_digits")


def test_swapped_columns_are_named_on_both_cells():
    findings = briareus.analyze(edited(orders(), 5, qty=20, price=8.0, total=600.0, weight=30.0)).findings()
    assert {(f.row, f.column, f.slip) for f in findings} == {
        (5, name, "swapped_columns") for name in ("price", "weight")
    }


def test_a_zero_has_not_changed_places_with_a_cell_that_is_never_zero():
    rng = np.random.default_rng(0)
    power = rng.uniform(1, 100, 400)
    table = pl.DataFrame({"power": power.round(1), "time": (50 - 0.3 * power + rng.normal(0, 0.02, 400)).round(2)})
    finding = only_finding(edited(table, 5, power=50.0, time=0.0))
    assert (finding.column, finding.slip) == ("time", "zero")


def test_a_copy_is_reported_and_does_not_vouch():
    analysis = briareus.analyze(with_bad_order().with_columns(again="total"))
    assert [(finding.row, finding.column) for finding in analysis.findings()] == [(BAD_ROW, "total")]
    assert "again = total" in [relation.text for relation in analysis.results.relations]


@pytest.mark.parametrize("wrong", ["total", "again"])
def test_of_two_twins_the_one_that_breaks_the_other_rules_is_blamed(wrong):
    assert flagged(scaled(orders().with_columns(again="total"), wrong, [8], 1.7)) == [(8, wrong)]


@pytest.mark.parametrize(("slip", "rows"), [(5, [BAD_ROW]), (0.05, [BAD_ROW]), (0.01, [])])
def test_a_sum_to_the_cent_flags_all_but_rounding_dust(slip, rows):
    net, fee = np.random.default_rng(1).uniform([50, 1], [900, 40], (200, 2)).T
    gross = net + fee + slip * (np.arange(200) == BAD_ROW - 1) * (slip > 0.01)
    analysis = briareus.analyze({"net": net.round(2), "fee": fee.round(2), "gross": gross.round(2)})
    assert [finding.row for finding in analysis.findings()] == rows
    assert [relation.text for relation in analysis.results.relations] == ["gross = net + fee"]


@pytest.mark.parametrize("factor", [1e12, 1e-12])
def test_units_change_nothing(factor):
    assert flagged(with_bad_order().with_columns(pl.col("total") * factor)) == [(BAD_ROW, "total")]


def test_columns_of_any_magnitude_change_nothing():
    rng = np.random.default_rng(2)
    table = with_bad_order().with_columns(
        year=rng.integers(2015, 2027, 400),
        millis=1.7e12 + rng.integers(0, 10**10, 400),
        balance=rng.uniform(-1e7, 1e7, 400),
        share=np.where(np.arange(400) == 9, 1e15, rng.random(400)),
    )
    assert sorted(flagged(table)) == [(10, "share"), (BAD_ROW, "total")]


def test_degenerate_columns_and_repeated_rows_change_nothing():
    table = with_bad_order().drop("order")
    table = pl.concat([table, *[table[:1]] * 300]).with_columns(
        fixed=pl.lit(1), blank=pl.lit(None), member=np.where(np.random.default_rng(0).random(700) < 0.03, "yes", "no")
    )
    assert flagged(table) == [(BAD_ROW, "total")]


@pytest.mark.parametrize("seed", range(3))
def test_only_the_huge_refund_among_zeros(seed):
    rng = np.random.default_rng(seed)
    refund = np.where(rng.random(400) < 0.1, rng.uniform(5, 80, 400).round(2), 0)
    assert flagged(edited(orders().with_columns(refund=refund), 3, refund=50_000)) == [(3, "refund")]


def test_gaps_change_nothing_and_every_row_is_accounted_for():
    rng, table = np.random.default_rng(3), with_bad_order()
    blank = (rng.random((4, 400)) < 0.1) & (np.arange(400) != BAD_ROW - 1)
    table = table.with_columns(
        pl.when(~pl.Series(gaps)).then(name) for name, gaps in zip(table.columns[2:], blank, strict=True)
    )
    analysis = briareus.analyze(edited(table, 1, region=None, qty=None, price=None, total=None, weight=None))
    summary, partly = analysis.results.summary, blank.any(axis=0)[1:].sum()
    assert [(finding.row, finding.column) for finding in analysis.findings()] == [(BAD_ROW, "total")]
    assert (summary.checked_rows, summary.partly_checked_rows, summary.unchecked_rows) == (399 - partly, partly, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_missing_total_accuses_none_of_its_factors(seed):
    rng, rows = np.random.default_rng(seed), 10_000
    qty, price, discount = (
        rng.integers(1, 20, rows),
        rng.lognormal(3, 1.2, rows).round(2),
        rng.integers(0, 5, rows) / 20,
    )
    total = np.where(rng.random(rows) < 0.1, np.nan, qty * price * (1 - discount)).round(2)
    assert flagged({"qty": qty, "price": price, "discount": discount, "total": total}) == []


def test_stray_text_is_a_finding_with_what_belongs_there():
    finding = only_finding(edited(orders().cast({"price": pl.String}), 10, price="#DIV/0!"))
    assert (finding.row, finding.value, finding.slip) == (10, "#DIV/0!", "unreadable")
    assert finding.low <= orders()["price"][9] <= finding.high


def stays(rows=400, seed=0, year=2025):
    rng = np.random.default_rng(seed)
    start = [date(year, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 365, rows)]
    nights = rng.geometric(0.15, rows)
    return pl.DataFrame(
        {"start": start, "end": [day + timedelta(int(n)) for day, n in zip(start, nights, strict=True)]}
    )


def test_an_end_before_its_start():
    finding = only_finding(edited(stays(), 7, start=date(2025, 6, 10), end=date(2025, 6, 8)))
    assert (finding.row, finding.column, finding.value, finding.alternatives) == (7, "end", "2025-06-08", ["start"])
    assert finding.low >= "2025-06-10"
    assert "end is not before start in 399 of 400 rows" in finding.reason


def test_later_dates_pass_but_are_still_checked():
    analysis = briareus.analyze(stays())
    assert analysis.check(stays(seed=1, year=2027)).results.summary.verdict == "pass"
    assert analysis.score([{"start": "2027-03-01", "end": "2026-03-04"}])[0]["status"] == "flagged"


def test_a_label_that_another_label_settles():
    cities = {"Lyon": "France", "Nice": "France", "Bonn": "Germany", "Kiel": "Germany", "Bari": "Italy"}
    city = np.random.default_rng(0).choice(list(cities), 400)
    table = pl.DataFrame({"city": city, "country": [cities[name] for name in city]})
    finding = only_finding(edited(table, 4, city="Bonn", country="Italy"))
    assert (finding.row, finding.column, finding.value, finding.expected) == (4, "country", "Italy", "Germany")


def test_shuffled_rows_and_columns_give_the_same_findings():
    table = with_bad_order()
    shuffled = table.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])
    ours, theirs = ({astuple(f)[2:11] for f in briareus.analyze(own).findings("all")} for own in (table, shuffled))
    assert ours == theirs


def test_runners_up_cover_a_tenth_of_the_rows():
    findings = briareus.analyze(orders(3000)).findings("all")
    assert 300 <= len({finding.row for finding in findings}) < 500
    assert not any(finding.flagged for finding in findings)


def test_known_bad_rows_can_be_left_out_of_the_fit():
    rows = range(1, 241)
    table, keys = scaled(orders(), "total", rows, 2), [f"A{row:04}" for row in rows]
    assert sorted(row for row, _ in flagged(table, {"exclude_keys": keys})) == list(rows)
    with pytest.raises(briareus.BriareusError, match="no row has: 'B1'"):
        briareus.analyze(table, {"exclude_keys": ["B1"]})


def test_a_small_table_never_reads_as_clean():
    assert "few_rows" in [notice.code for notice in briareus.analyze(orders(25)).results.notices]
