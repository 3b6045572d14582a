"""What the scale stage offers for a column."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from briareus.scaling.families import FAMILIES
from briareus.scaling.options import ScalingOptions
from briareus.scaling.search import ColumnScalings, find_scalings
from briareus.scaling.transform import IDENTITY, Scaling, polyline
from briareus.table.columns import Column
from briareus.table.inference.rounding import rounding_step

EVERY_FAMILY = list(FAMILIES)
COLUMNS = {
    "bell": lambda rng, n: rng.normal(0, 1, n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "counts": lambda rng, n: rng.poisson(3, n),
    "two humps": lambda rng, n: rng.normal(20 * rng.integers(0, 2, n)),
    "mostly zero": lambda rng, n: np.where(rng.random(n) < 0.9, 0, rng.uniform(5, 80, n)),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "huge": lambda rng, n: rng.gamma(2, 1e12, n),
    "tiny": lambda rng, n: rng.gamma(2, 1e-12, n),
    "tiny around zero": lambda rng, n: rng.normal(0, 1e-12, n),
    "years": lambda rng, n: rng.integers(1990, 2027, n),
    "epoch milliseconds": lambda rng, n: 1_700_000_000_000 + rng.integers(0, 10**10, n),
    "a second of epoch microseconds": lambda rng, n: 1_700_000_000_000_000 + rng.integers(0, 1000, n),
    "a minimum of -1e7": lambda rng, n: np.r_[-1e7, rng.random(n - 1)],
    "one 1e15": lambda rng, n: np.r_[1e15, rng.random(n - 1)],
}


def scalings_of(values, **options):
    values = np.asarray(values, float)
    seen = np.unique(values[~np.isnan(values)])
    kind = "integer" if (seen == np.rint(seen)).all() else "continuous"
    column = Column(name="x", type=kind, role="auto", reason="", step=rounding_step(seen))
    return find_scalings(column, values, ScalingOptions(**options))


@pytest.mark.parametrize("rows", [20, 150, 3000])
@pytest.mark.parametrize("kind", COLUMNS)
def test_every_version_is_finite_strictly_increasing_and_invertible(kind, rows):
    values = COLUMNS[kind](np.random.default_rng(rows), rows).astype(float)
    found = scalings_of(values, families=EVERY_FAMILY)
    assert ColumnScalings.model_validate_json(found.model_dump_json()) == found
    assert found.versions[-1] == IDENTITY

    seen = np.unique(values)
    beyond = np.ptp(seen) * np.array([0.01, 1, 1e3, 1e9])
    x = np.r_[seen[0] - beyond[::-1], seen, seen[-1] + beyond]
    gaps = np.minimum(np.diff(x, prepend=-np.inf), np.diff(x, append=np.inf))
    for scaling in found.versions:
        scaled = scaling.forward(x)
        assert (np.diff(scaled) > 0).all()
        # Each value comes back far nearer to itself than to its neighbours.
        assert (np.abs(scaling.inverse(scaled) - x) <= 0.01 * gaps).all()
        extremes = np.array([-1.7e308, -1e100, 0, 1e100, 1.7e308])
        assert np.isfinite(scaling.forward(extremes)).all()
        assert np.isfinite(scaling.inverse(extremes)).all()


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        (stats.norm(50, 8), "normal_cdf(x)"),
        (stats.lognorm(1.2), "normal_cdf(log(x))"),
        (stats.uniform(-3, 5), "uniform_cdf(x)"),
        (stats.expon(10, 2), "exponential_cdf(x)"),
        (stats.truncnorm(-0.5, 2), "truncated_normal_cdf(x)"),
    ],
)
def test_the_simplest_family_that_fits_comes_first_and_evens_the_column_out(distribution, expected):
    values = distribution.rvs(5000, np.random.default_rng(0))
    best = scalings_of(values).versions[0]
    assert best.describe("x") == expected
    assert stats.kstest(best.forward(values), "uniform").statistic < 0.02


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_unit_does_not_change_the_curve(factor):
    values = np.random.default_rng(0).gamma(2, 5, 1000) - 3
    plain, scaled = scalings_of(values).versions[0], scalings_of(values * factor).versions[0]
    assert_allclose(scaled.forward(values * factor), plain.forward(values), atol=1e-6)


@pytest.mark.parametrize("kind", ["1, 2 and 1,000", "mostly zero"])
def test_no_smooth_family_is_offered_for_a_lumpy_column(kind):
    rng = np.random.default_rng(0)
    values = COLUMNS[kind](rng, 500) if kind in COLUMNS else rng.choice([1, 2, 1000], 500)
    found = scalings_of(values, families=EVERY_FAMILY)
    assert found.candidates == []
    assert not any(version.family for version in found.versions)


def test_zeros_stay_near_the_other_values_under_the_logarithm():
    logarithm = scalings_of(np.random.default_rng(0).poisson(3, 500)).logarithm
    assert logarithm.describe("x") == "log(x + 1)"


def test_options_limit_the_powers_and_families():
    values = np.random.default_rng(0).gamma(3, 2, 1000)
    found = scalings_of(values, powers=[0.5, 1], families=["gamma"])
    assert {(candidate.power, candidate.family) for candidate in found.candidates} == {(0.5, "gamma"), (1, "gamma")}
    assert found.logarithm == IDENTITY
    assert scalings_of(values, enabled=False).versions == [IDENTITY]


def test_missing_cells_and_row_order_change_nothing():
    values = np.random.default_rng(0).gamma(3, 2, 1000)
    assert scalings_of(np.r_[np.nan, values[::-1], np.nan]) == scalings_of(values)


@pytest.mark.parametrize("power", [0, 0.25, 0.5])
def test_a_power_is_scipys_box_cox_up_to_its_constants(power):
    x = np.geomspace(0.1, 100, 30)
    powered = Scaling(power=power, shift=2, floor=0.5).forward(x)
    assert_allclose((powered - 1) / power if power else powered, stats.boxcox(x + 2, power))


def test_polyline_matches_interp_and_goes_on_at_the_mean_slope():
    rng = np.random.default_rng(0)
    xs, ys = np.r_[0, np.sort(rng.random(9)), 1], np.r_[0, np.sort(rng.random(9)), 2]
    inside = np.r_[xs, rng.random(100)]
    assert_allclose(polyline(xs, ys, inside), np.interp(inside, xs, ys), atol=1e-14)
    assert_allclose(polyline(xs, ys, np.array([-3, 5, np.nan])), [-6, 10, np.nan])
