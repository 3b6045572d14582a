"""Figure 4.10 against ranks counted one value at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from briareus.bisection import knots_below
from briareus.quantile_error import Quantiles


def ranks(column, x):
    x = min(max(x, column.min()), column.max())
    below, equal = np.sum(column < x), np.sum(column == x)
    if equal:
        return below, below + equal - 1
    lower, upper = column[column < x].max(), column[column > x].min()
    return (below - 1 + (x - lower) / (upper - lower),) * 2


def slow_error(column, actual, predicted):
    (low, high), (other_low, other_high) = ranks(column, actual), ranks(column, predicted)
    return max(0, low - other_high, other_low - high) / (len(column) - 1)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_errors_match_counting(decimals):
    rng = np.random.default_rng(decimals)
    column = rng.normal(size=150).round(decimals)
    predicted = np.r_[rng.normal(0, 2, 100), rng.choice(column, 50)]
    expected = [slow_error(column, *pair) for pair in zip(column, predicted, strict=True)]
    assert_allclose(Quantiles.of(column).error(column, predicted), expected, atol=1e-14)


def test_a_worked_example_with_ties_gaps_and_extremes():
    quantiles = Quantiles.of(np.array([1, 2, 2, np.nan, 2, 10]))
    actual, predicted = np.array([[2, 2], [1, 2], [2, 6], [1, 1e300], [10, 11], [np.nan, 2], [2, np.nan]]).T.copy()
    assert_allclose(quantiles.error(actual, predicted), [0, 0.25, 0.125, 1, 0, np.nan, np.nan])


@pytest.mark.parametrize(("n_columns", "most"), [(50, 20_000), (500, 2000), (5000, 1000)])
def test_a_long_column_is_held_in_bounded_space_with_its_ties_and_extremes(n_columns, most):
    rng = np.random.default_rng(0)
    column = np.r_[rng.lognormal(size=90_000), np.ones(10_000)]
    quantiles = Quantiles.model_validate_json(Quantiles.of(column, n_columns).model_dump_json())
    assert 0.8 * most < len(quantiles.values) <= most
    assert (quantiles.at(0), quantiles.at(0.5), quantiles.at(1)) == (column.min(), 1, column.max())
    actual, predicted = rng.choice(column, (2, 60))
    expected = [slow_error(column, *pair) for pair in zip(actual, predicted, strict=True)]
    assert_allclose(quantiles.error(actual, predicted), expected, atol=2 / most)


@pytest.mark.parametrize("count", [1, 2, 47, 1000])
def test_bisection_matches_searchsorted(count):
    rng = np.random.default_rng(count)
    knots = np.sort(rng.normal(size=count))
    x = np.r_[rng.normal(size=600), knots, -np.inf, np.inf]
    assert knots_below(knots, x).tolist() == np.maximum(np.searchsorted(knots, x, side="right") - 1, 0).tolist()
