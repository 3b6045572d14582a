"""What holds for every learner and each of its variants."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import TypeAdapter

from briareus.learners.catalogue import BASES, LEARNERS, Predictor
from briareus.learners.splines import screening
from briareus.models.options import ModelOptions
from briareus.table.columns import NEW_LEVEL
from tests.support.learners import Frame, friedman, rmse

VARIANTS = {name: (name, {}) for name in LEARNERS if name != "tree"} | {
    "backfitting": ("additive", {"additive": {"method": "backfitting", "pairs": 1}}),
    "lasso": ("additive", {"additive": {"lasso": True, "pairs": 1}}),
    "gaussian": ("rbf", {"rbf": {"kernel": "gaussian", "degree": 0, "centres": 60}}),
    "plates": ("rbf", {"rbf": {"kernel": "thin_plate", "degree": 2, "centres": 60}}),
}


@pytest.fixture(params=VARIANTS)
def fit(request):
    learner, options = VARIANTS[request.param]
    return lambda frame, y: frame.fit(learner, y, **options)


def mixed(rows=500, seed=0):
    """y depends on a number, on a label, and on whether the number is missing."""
    rng = np.random.default_rng(seed)
    x, other, label = rng.uniform(0, 10, rows), rng.normal(size=rows), rng.integers(0, 4, rows).astype(float)
    x[rng.random(rows) < 0.1] = np.nan
    truth = np.where(np.isnan(x), 30, 2 * x) + np.array([0, 8, -5, 3])[label.astype(int)]
    return Frame(["label"], x=x, other=other, label=label), truth + 0.3 * rng.normal(size=rows), truth


def test_labels_and_missing_cells_are_learned(fit):
    frame, y, truth = mixed()
    assert rmse(fit(frame, y).predict(frame.inputs()), truth) < 0.3


def test_new_labels_gaps_and_far_values_get_bounded_predictions(fit):
    frame, y, _ = mixed()
    odd = frame.inputs(x=[5, 5, 1000, -1e300, 5], other=[0, 0, 0, 1e9, np.nan], label=[NEW_LEVEL, np.nan, 0, 0, 0])
    predicted = fit(frame, y).predict(odd)
    assert np.all(np.abs(predicted - y.mean()) < np.ptp(y))
    assert 4 < predicted[0] < 19


def test_a_row_is_predicted_alike_in_any_batch_and_after_storage(fit):
    frame, y, _ = mixed()
    model, inputs, stored = fit(frame, y), frame.inputs(), TypeAdapter(Predictor)
    together = model.predict(inputs)
    for rows in ([7], [3, 499], np.arange(1, 500, 3)):
        assert_array_equal(model.predict(inputs.take(np.array(rows))), together[rows])
    assert model.predict(inputs.take(np.arange(0))).shape == (0,)
    assert_array_equal(stored.validate_json(stored.dump_json(model)).predict(inputs), together)
    assert_array_equal(fit(frame, y).predict(inputs), together)


@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e100, 0), (1e3, 1.7e12)])
def test_units_do_not_matter(fit, unit, origin):
    frame, y, truth = mixed(200)
    moved = Frame(["label"], **frame.cells | {"x": origin + unit * frame.cells["x"]})
    model = fit(moved, unit * y)
    assert rmse(model.predict(moved.inputs()) / unit, truth) < 0.4
    assert "y = " in model.describe(moved.wording)


@pytest.mark.parametrize("rows", [1, 2, 3, 15])
@pytest.mark.parametrize("shape", ["no inputs", "constant inputs", "constant output", "twins", "wide", "classes"])
def test_degenerate_tables_get_a_finite_fit(fit, shape, rows):
    rng = np.random.default_rng(rows)
    x, y = rng.normal(size=(2, rows))
    frame, y = {
        "no inputs": (Frame(), y),
        "constant inputs": (Frame(["b"], a=np.ones(rows), b=np.zeros(rows)), y),
        "constant output": (Frame(a=x, b=y), np.full(rows, 0.1)),
        "twins": (Frame(a=x, b=x, c=-2 * x), x),
        "wide": (Frame.of(rng.normal(size=(20, rows))), y),
        "classes": (Frame(["b"], a=x, b=np.arange(rows)), 1.0 * (x > 0)),
    }[shape]
    model = fit(frame, y)
    assert rmse(model.predict(frame.inputs(rows)), y) <= 1.5 * y.std() + 1e-9
    assert model.describe(frame.wording)
    assert model.parameter_count >= 1


@pytest.mark.parametrize("learner", BASES)
def test_sums_over_blocks_give_the_fit_to_all_rows(learner):
    frame, y, _ = friedman(900)
    inputs = frame.inputs()
    basis = BASES[learner].choose(inputs, y, ModelOptions(learner=learner), len(y))
    blocks = np.split(np.argsort(frame.cells["x0"]), [0, 1, 400])
    merged = basis.solve(sum(basis.sums(inputs.take(rows), y[rows]) for rows in blocks))
    assert merged.rows == 900
    # The search for the penalties stops at a tolerance, so rounding can move it a little.
    assert_allclose(merged.predict(inputs), frame.fit(learner, y).predict(inputs), atol=1e-3)


@pytest.mark.parametrize("learner", ["additive", "thin_plate", "mars", "bmars", "rbf"])
def test_of_very_many_inputs_those_that_matter_are_kept(learner, monkeypatch):
    monkeypatch.setattr(screening, "MAX_NUMERIC_INPUTS", 4)
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (30, 600))
    x[:10] = x[0] + 0.01 * x[:10]  # near copies, which must not crowd out the weaker input
    frame, truth = Frame.of(x), 3 * x[0] + x[29] ** 2
    y = truth + 0.05 * rng.normal(size=600)
    assert len(screening.screened(frame.inputs(), y).columns) <= 4
    assert rmse(frame.fit(learner, y).predict(frame.inputs()), truth) < 0.05
