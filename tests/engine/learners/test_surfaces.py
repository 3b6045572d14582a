"""Thin-plate splines and radial basis functions, against SciPy's exact ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator

from briareus.errors import InvalidOptions
from tests.support.learners import Frame, friedman, rmse


def hill(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(2, rows))
    truth = np.sin(5 * x[0]) * np.cos(3 * x[1])
    return x, truth + 0.1 * rng.normal(size=rows), truth


def test_finite_elements_come_close_to_the_exact_thin_plate_spline():
    x, y, truth = hill(500)
    frame = Frame.of(x)
    model = frame.fit("thin_plate", y, thin_plate={"nodes": 20})
    # The roughness of Σ c r² log r is 8π cᵀAc.
    exact = RBFInterpolator(x.T, y, smoothing=8 * np.pi * model.alpha)(x.T)
    # The elements are penalised only inside the square, so the two differ near its edges.
    predicted, inner = model.predict(frame.inputs()), (np.abs(x - 0.5) < 0.3).all(axis=0)
    assert rmse(predicted[inner], exact[inner]) < 0.005
    assert rmse(predicted, truth) < 0.03


def test_a_plane_costs_the_spline_nothing():
    x, _, _ = hill(100)
    frame, y = Frame.of(x), 1 + 2 * x[0] - 3 * x[1]
    assert_allclose(frame.fit("thin_plate", y).predict(frame.inputs()), y, atol=1e-8)


def test_the_spline_takes_the_best_two_inputs_even_if_neither_helps_alone():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (6, 1000))
    frame = Frame.of(x)
    model = frame.fit("thin_plate", 3 * x[1] * x[4] + 0.5 * x[0] + 0.1 * rng.normal(size=1000))
    assert model.inputs == ["x1", "x4"]
    assert "lies over x1 and x4" in model.describe(frame.wording)


def test_one_input_gives_a_smoothing_spline():
    x, _, _ = hill(1000)
    frame, truth = Frame(x=x[0]), np.sin(5 * x[0])
    assert rmse(frame.fit("thin_plate", truth + (x[1] - 0.5) / 3).predict(frame.inputs()), truth) < 0.02


@pytest.mark.parametrize(
    ("kernel", "theirs", "degree"),
    [("gaussian", "gaussian", 0), ("multiquadric", "multiquadric", 1), ("thin_plate", "thin_plate_spline", 2)],
)
def test_a_small_table_is_solved_exactly(kernel, theirs, degree):
    x, y, _ = hill(120)
    frame, (new, _, _) = Frame.of(x), hill(50, seed=1)
    model = frame.fit("rbf", y, rbf={"kernel": kernel, "degree": degree})
    units = np.array([own.unit for own in model.coordinates])
    exact = RBFInterpolator(x.T / units, y, smoothing=model.alpha, kernel=theirs, epsilon=1, degree=degree)
    assert model.exact
    assert_allclose(model.predict(frame.inputs(x0=new[0], x1=new[1])), exact(new.T / units), atol=1e-4)


def test_a_large_table_gets_chosen_centres_and_idle_inputs_shrink():
    frame, y, truth = friedman(3000)
    model = frame.fit("rbf", y, rbf={"centres": 150})
    units = [own.unit for own in model.coordinates]
    assert not model.exact
    assert len(model.centres) == 150 * 7
    assert min(units[5:]) > 2 * max(units[:5])
    assert rmse(model.predict(frame.inputs()), truth) < 0.35


@pytest.mark.parametrize("learner", ["rbf", "thin_plate"])
def test_one_location_twice_gets_a_finite_fit_between_its_values(learner):
    x, _, y = hill(60)
    frame = Frame.of(np.c_[x, x[:, 0]])
    model = frame.fit(learner, np.r_[y, y[0] + 0.2])
    assert y[0] - 0.02 < model.predict(frame.inputs())[0] < y[0] + 0.2
    if learner == "rbf":
        assert "Dropped as redundant: the centres of 1 repeated row." in model.describe(frame.wording)


def test_a_quadratic_in_very_many_inputs_is_refused():
    frame, y, _ = friedman(50, columns=31)
    with pytest.raises(InvalidOptions, match="at most 30 numeric inputs, and there are 31"):
        frame.fit("rbf", y, rbf={"degree": 2})
