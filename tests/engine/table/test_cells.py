"""Single numbers and dates, and the rounding of a column."""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from briareus.table.cells.dates import DATE, parse_date
from briareus.table.cells.in_bulk import parse_dates, parse_numbers
from briareus.table.cells.numbers import NUMBER, parse_number
from briareus.table.inference.rounding import date_step, rounding_step

NUMBERS = {
    "1234.5": 1234.5,
    "1234,5": 1234.5,
    "1,234.5": 1234.5,
    "1.234,5": 1234.5,
    "1 234,5": 1234.5,
    "1\u202f234,5": 1234.5,
    "1’234.5": 1234.5,
    "12,34,567": 1234567,
    "1.234.567": 1234567,
    " +.5 ": 0.5,
    "5.": 5,
    "1,5E+03": 1500,
    "−7": -7,
    "７": 7,  # noqa: RUF001
    "7-": -7,
    "(5)": -5,
    "($5.50)": -5.5,
    "$(5.50)": -5.5,
    "-$5": -5,
    "$-5": -5,
    "5,50\xa0€": 5.5,
    "USD 5": 5,
    "$ -": 0,
    "12.5%": 12.5,
    "3 m²": 3,
    "60 km/h": 60,
    "1:30": 1.5,
    "0:45:36": 0.76,
    "12:15 AM": 0.25,
}


@pytest.mark.parametrize(("text", "value"), NUMBERS.items())
def test_a_number_is_read_as_it_is_meant(text, value):
    assert parse_number(text).value == value


@pytest.mark.parametrize(
    "text", ["", "ask", "1.2.3", "1,23,4", "12 34", "(5", "--5", "(-5)", "1_000", "0x10", "inf", "<5", "A12", "1:75"]
)
def test_what_is_not_a_number_is_not_made_one(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("text", "ambiguous"),
    [("1,234", True), ("-$987.654", True), ("0,234", False), ("1234,567", False), ("1,23", False)],
)
def test_only_three_digits_after_a_short_whole_part_are_ambiguous(text, ambiguous):
    assert parse_number(text).ambiguous == ambiguous


DATES = {
    "2026-03-04": "2026-03-04",
    "2026/3/4": "2026-03-04",
    "2026年3月4日": "2026-03-04",
    "4 March 2026": "2026-03-04",
    "04-Mar-26": "2026-03-04",
    "4. März 2026": "2026-03-04",
    "Wed, Mar 4th, 2026": "2026-03-04",
    "25/03/2026": "2026-03-25",
    "3/25/1999 1:05 PM": "1999-03-25T13:05",
    "2026-03": "2026-03-01",
    "March 2026": "2026-03-01",
    "2026-03-04T05:06:07.891234Z": "2026-03-04T05:06:07.891",
    "2026-03-04 05:06:07+05:30": "2026-03-03T23:36:07",
    "2026-03-04 05:06 -0800": "2026-03-04T13:06",
}


@pytest.mark.parametrize(("text", "iso"), DATES.items())
def test_a_date_is_read_as_it_is_meant(text, iso):
    (days,) = set(parse_date(text).values())
    assert days * 86_400 == pytest.approx(datetime.fromisoformat(iso).replace(tzinfo=UTC).timestamp(), abs=1e-4)


@pytest.mark.parametrize(
    "text", ["2026-02-30", "1.2.10", "10-19", "May 5", "item 2026", "2026-03-04 25:00", "555-12-1234"]
)
def test_what_is_not_a_date_is_not_made_one(text):
    assert parse_date(text) == {}


def with_other_digits(texts):
    """Enough of them to be read in bulk. Zeros are common, since a leading one changes what a spelling may mean."""
    rng = np.random.default_rng(0)

    def digit(match):
        return rng.choice([match[0], "0", str(rng.integers(10))], p=[0.6, 0.15, 0.25])

    return [re.sub("[0-9]", digit, text) for text in texts for _ in range(60)]


def test_numbers_in_bulk_are_those_of_each_cell_alone():
    more = ["$1,234", "1.234 €", "$1,234,567,890,123,456.78", "$.05", "$1e3", "5 m2", "$5"]
    texts = with_other_digits([*NUMBERS, *more])
    bulk = parse_numbers(pl.Series(texts), np.ones(len(texts), bool))
    units = {place: unit for unit, places in bulk.units.items() for place in places}
    for place, number in enumerate(map(parse_number, texts)):
        mark = "." if bulk.point[place] else "," if bulk.comma[place] else ""
        found = (bulk.values[place], mark, bulk.ambiguous[place], units.get(place, ""))
        assert (None if np.isnan(found[0]) else found) == number, texts[place]


def test_dates_in_bulk_are_those_of_each_cell_alone():
    texts = with_other_digits([*DATES, "03/04/26 1:05:09 pm", "4 Oct 2026, 23:59", "Sat 3.4.2026t7:05", "46085.25"])
    bulk = parse_dates(pl.Series(texts), np.ones(len(texts), bool))
    for place, text in enumerate(texts):
        assert {o: days[place] for o, days in bulk.items() if not np.isnan(days[place])} == parse_date(text), text


@pytest.mark.parametrize("pattern", [NUMBER, DATE])
def test_polars_and_python_agree_on_the_patterns_that_they_share(pattern):
    texts = [*NUMBERS, *DATES]
    assert pl.Series(texts).str.contains(pattern).to_list() == [bool(re.match(pattern, text)) for text in texts]


RAW = np.random.default_rng(0).lognormal(3, 1, 2000)


@pytest.mark.parametrize(
    ("cells", "step"),
    [
        (RAW, 0),
        (RAW.round(2), 0.01),
        (-RAW.round(), 1),
        ((RAW * 100).round(-2), 100),
        ((RAW * 4).round() / 4, 0.25),
        ((RAW * 200).round() * 0.005, 0.005),
        (RAW.round(2) * 1e12, 1e10),
        (RAW.round(2) * 1e-12, 1e-14),
        (RAW.round(1) + 0.1 + 0.2, 0.1),
        ((RAW.round(2) + 1000.1) - 1000.1, 0.01),
        (RAW.round(2).astype(np.float32).astype(float), 0.01),
        (np.append(RAW.round(1), [RAW.mean(), 1e15]), 0.1),
        (np.arange(2000.0, 2003), 1),
        (np.arange(20260101.0, 20260131), 1),
        (1.7e12 + RAW.round(), 1),
        (1e9 + RAW.round(2), 0.01),
        (np.array([0.0, 100]), 1),
        (np.array([0.0, 0.5]), 0.1),
        (np.array([0.0]), 0),
        (np.array([5e-324, 1e-310]), 0),
    ],
)
def test_the_rounding_step_is_the_one_that_was_used(cells, step):
    assert rounding_step(np.unique(cells)) == step


def test_dates_are_whole_days_only_if_all_are():
    days = np.arange(20_000.0, 20_400)
    assert [date_step(np.append(days, 20_500 + part)) for part in (0, 1 / 24, 1 / 86_400, 1e-7)] == [
        1,
        1 / 24,
        1 / 86_400,
        0,
    ]
