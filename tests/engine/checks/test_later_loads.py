"""A model of the past must pass clean later loads, and still catch their errors."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import briareus
from tests.support.tables import csv, edited, orders


def nights(first, count, rows_each=100):
    """Orders with all that runs with time in a nightly load: it skips a batch number every week."""
    rng = np.random.default_rng(first)
    days = np.arange(first, first + count).repeat(rows_each)
    ordered = pl.Series([datetime(2026, 9, 1) + timedelta(int(day), int(rng.integers(86_400))) for day in days])
    return orders(len(days), first).with_columns(
        batch=days + 1 + days // 7,
        ordered=ordered,
        loaded=ordered.dt.date(),
        shipped=(ordered + pl.Series([timedelta(int(n)) for n in rng.integers(1, 4, len(days))])).dt.date(),
        day_of_month=ordered.dt.day(),
    )


def verdict(earlier, table, **options):
    summary = earlier.check(table, options).results.summary
    return summary.verdict, summary.verdict_reason


@pytest.fixture(scope="module")
def september():
    return briareus.analyze(nights(0, 30))


@pytest.mark.parametrize("day", [30, 32, 45, 100, 400])
def test_a_clean_later_night_passes_and_its_errors_are_found(september, day):
    night = nights(day, 1)
    assert verdict(september, night)[0] == "pass"
    spoilt = edited(edited(night, 3, total=night["total"][2] * 10), 8, shipped=night["loaded"][7] - timedelta(9))
    assert sorted((f.row, f.column) for f in september.check(spoilt).findings()) == [(3, "total"), (8, "shipped")]


def test_a_counter_is_still_checked_within_the_time_seen(september):
    assert [(f.row, f.column) for f in september.check(edited(nights(3, 1), 5, batch=29)).findings()] == [(5, "batch")]


def test_a_later_year_passes_without_any_date():
    def months(years):
        year, month = np.repeat(years, 120), np.tile(np.arange(1, 13), 10 * len(years))
        return orders(len(year), years[0]).with_columns(year=year, month=month, when=year + (month - 1) / 12)

    assert verdict(briareus.analyze(months([2000, 2001, 2002, 2003])), months([2006]))[0] == "pass"


def blanked(name, share):
    return pl.when(pl.row_index() >= share * pl.len()).then(name).alias(name)


@pytest.mark.parametrize(
    ("change", "expected", "reason"),
    [
        (lambda t: t.drop("order"), "fail", "The table has no column order."),
        (lambda t: t.with_columns(blanked("order", 1)), "fail", "order is blank in 100 of 100 rows."),
        (lambda t: t.with_columns(blanked("weight", 0.4)), "warn", "weight is blank in 40 of 100 rows."),
        (lambda t: t.with_columns(blanked("weight", 0.05)), "pass", "0 of 100 rows are flagged."),
        (lambda t: t.rename({"weight": "mass"}), "fail", "no column weight. It has mass, which the earlier"),
        (lambda t: csv(t)[:-30], "warn", "The number of fields differs from the header's on line 101."),
        (lambda t: t.with_columns(pl.col("price", "total") * 100), "fail", "seem to be in other units: about 100 "),
    ],
)
def test_a_broken_load_does_not_pass_in_silence(september, change, expected, reason):
    found = verdict(september, change(nights(31, 1)))
    assert found[0] == expected
    assert reason in found[1]


def test_a_column_can_be_ignored_for_one_load(september):
    night, ignore = nights(31, 1), {"weight": {"role": "ignore"}}
    for table in night.with_columns(pl.col("weight") * 1000), night.drop("weight"):
        assert (verdict(september, table)[0], verdict(september, table, columns=ignore)[0]) == ("fail", "pass")


def test_the_columns_of_a_checked_load_describe_that_load(september):
    night = nights(40, 1)
    columns = {column.name: column for column in september.check(night).results.columns}
    assert (columns["loaded"].minimum, columns["loaded"].maximum) == ("2026-10-11", "2026-10-11")
    assert (columns["total"].maximum, columns["order"].distinct) == (night["total"].max(), 100)
