import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

from briareus.learners.simplex import fit_quantile
from tests.support.learners import Frame


def loss(residuals, quantile):
    return np.maximum(quantile * residuals, (quantile - 1) * residuals).sum()


def optimum(design, y, quantile):
    """From the dual linear programme."""
    found = optimize.linprog(
        -y, A_eq=sparse.csr_array(design), b_eq=np.zeros(len(design)), bounds=(quantile - 1, quantile), method="highs"
    )
    return -found.fun


def problem(kind, rows, rng):
    x = rng.normal(size=(4, rows))
    y = x.sum(axis=0) + rng.standard_cauchy(rows)
    if kind == "ties":
        x, y = rng.integers(0, 3, (4, rows)).astype(float), rng.integers(0, 4, rows).astype(float)
    elif kind == "mostly exact":
        x = x.round()
        y = x.sum(axis=0) + 50 * (rng.random(rows) < 0.1)
    elif kind == "redundant":
        x[3], x[2] = x[0] - 2 * x[1], 0
    elif kind == "repeated rows":
        x, y = x[:, np.arange(rows) % 7], y[np.arange(rows) % 7]
    elif kind == "rare and far":
        x[0], x[1] = np.arange(rows) == 1, np.exp(3 * x[1])
    elif kind == "sorted":
        x, y = x[:, np.argsort(y)], np.sort(y)
    return np.vstack([np.ones(rows), x]), y


@pytest.mark.parametrize(
    "kind", ["plain", "ties", "mostly exact", "redundant", "repeated rows", "rare and far", "sorted"]
)
@pytest.mark.parametrize(("rows", "draws"), [(3, 3), (6, 5), (40, 10), (4000, 1)])
def test_the_optimum_is_the_linear_programmes(kind, rows, draws):
    rng = np.random.default_rng(rows)
    for quantile in (0.5, 0.02, 0.8) * draws:
        design, y = problem(kind, rows, rng)
        coefficients, optimal = fit_quantile(design, y, quantile)
        assert optimal
        assert loss(y - coefficients @ design, quantile) == pytest.approx(optimum(design, y, quantile), 1e-7, 1e-7)


def test_wild_outputs_do_not_move_the_plane():
    x = np.arange(100.0)
    model = Frame(x=x).fit("lav", np.where(x % 10 == 0, 1e15, 3 + 2 * x))
    assert_allclose([model.intercept, model.terms[0].coefficient], [3, 2], rtol=1e-12)


def test_a_quantile_leaves_its_share_of_rows_below():
    rng = np.random.default_rng(0)
    frame = Frame(x=rng.uniform(1, 5, 1000))
    y = frame.cells["x"] * rng.exponential(size=1000)
    model = frame.fit("lav", y, lav={"quantile": 0.9})
    assert np.sum(y < model.predict(frame.inputs())) == pytest.approx(900, abs=2)
    assert "the 0.9 quantile of y" in model.describe(frame.wording)


@pytest.mark.parametrize("learner", ["lav", "linear"])
def test_the_seventh_weekday_is_named_and_dropped(learner):
    day = np.arange(70) % 7
    frame = Frame(**{name: day == i for i, name in enumerate(["mon", "tue", "wed", "thu", "fri", "sat", "sun"])})
    model = frame.fit(learner, day**2)
    assert [feature.column for feature in model.redundant] == ["sun"]
    assert "Dropped as redundant: sun." in model.describe(frame.wording)
    assert_allclose(model.predict(frame.inputs()), day**2, atol=1e-9)


def test_bootstrap_intervals_cover_the_truth_as_often_as_they_claim():
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(60):
        x = rng.normal(size=200)
        slope = (
            Frame(x=x).fit("lav", 2 * x + rng.normal(size=200), lav={"bootstrap": 100, "confidence": 0.8}).intervals[1]
        )
        covered.append(slope.low < 2 < slope.high)
        widths.append(slope.high - slope.low)
    assert 0.68 < np.mean(covered) < 0.95
    # The median's standard error under normal noise is √(π / 2n).
    assert np.mean(widths) == pytest.approx(2 * 1.28 * np.sqrt(np.pi / 400), rel=0.15)
