"""The sample that every stage fits on."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from briareus.sample import ROWS_PER_LEVEL, draw_sample
from briareus.table.columns import Column

COLUMNS = [
    Column(name="time", type="integer", role="auto", reason=""),
    Column(name="label", type="nominal", role="auto", reason="", levels=["common", "rare", "once"]),
    Column(name="seldom", type="continuous", role="auto", reason=""),
]
TIME = np.arange(50_000.0)
CELLS = {
    "time": TIME,
    "label": np.r_[np.zeros(49_949), np.ones(50), 2],
    "seldom": np.where(TIME < 12, TIME, np.nan),
}


def test_it_is_an_even_shuffled_draw_of_whole_rows():
    sample = draw_sample(COLUMNS, CELLS, 2000, seed=0)
    rows = sample["time"].astype(int)
    assert 2000 <= len(set(rows)) == len(rows) < 2050
    assert_array_equal(sample["label"], CELLS["label"][rows])
    assert stats.kstest(rows[:500] / len(TIME), "uniform").pvalue > 0.01


def test_it_keeps_rare_labels_and_the_values_of_a_nearly_empty_column():
    sample = draw_sample(COLUMNS, CELLS, 500, seed=0)
    assert np.sum(sample["label"] == 1) >= ROWS_PER_LEVEL
    assert np.sum(sample["label"] == 2) == 1
    assert np.sum(~np.isnan(sample["seldom"])) == 12


@pytest.mark.parametrize("size", [500, 50_000])
def test_it_depends_on_the_seed_and_not_on_the_order_of_rows_or_columns(size):
    order = np.random.default_rng(0).permutation(len(TIME))
    shuffled = {name: CELLS[name][order] for name in reversed(CELLS)}
    first = draw_sample(COLUMNS, CELLS, size, seed=0)["time"]
    assert_array_equal(draw_sample(COLUMNS[::-1], shuffled, size, seed=0)["time"], first)
    assert not np.array_equal(draw_sample(COLUMNS, CELLS, size, seed=1)["time"][:100], first[:100])


def test_copies_of_a_row_are_taken_in_proportion():
    sample = draw_sample(COLUMNS[:1], {"time": np.maximum(TIME, 15_000)}, 1000, seed=0)
    assert np.sum(sample["time"] == 15_000) == pytest.approx(300, abs=2)
