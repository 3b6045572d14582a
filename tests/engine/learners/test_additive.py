import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, special

from briareus.learners.splines.additive import AdditiveBasis
from briareus.learners.splines.components import normal_equations
from briareus.learners.splines.grids import grids_of
from briareus.learners.splines.lasso import block_path
from briareus.learners.splines.smoothing import FREEDOM_COST, smooth_by_groups, smooth_by_spectrum
from briareus.models.options import ModelOptions
from tests.support.learners import Frame, friedman, rmse

CURVES = {"a": lambda x: np.sin(6 * x), "b": lambda x: 4 * (x - 0.5) ** 2, "c": lambda x: x}


def curved(rows, seed=0):
    """Three curves of correlated inputs, and an input that does nothing."""
    rng = np.random.default_rng(seed)
    x = (2 * rng.uniform(size=(4, rows)) + rng.uniform(size=rows)) / 3
    frame = Frame(**dict(zip("abcd", x, strict=True)))
    truth = sum(curve(frame.cells[name]) for name, curve in CURVES.items())
    return frame, truth + 0.3 * rng.normal(size=rows), truth


def test_the_normal_equations_are_those_of_scipys_linear_b_splines():
    frame, y, _ = curved(9000)
    inputs, weights = frame.inputs(), np.linspace(1, 2, 9000)
    a, b, c, _ = grids = grids_of(inputs, 5)
    hats = [
        interpolate.BSpline.design_matrix(x, [grid.knots[0], *grid.knots, grid.knots[-1]], 1).toarray()
        for grid, x in zip(grids, inputs.scaled, strict=True)
    ]
    design = np.column_stack([np.ones(9000), hats[0], np.einsum("ri,rj->rij", hats[1], hats[2]).reshape(9000, -1), y])
    assert_allclose(normal_equations([[a], [b, c]], inputs, y, weights), design.T * weights @ design, atol=1e-8)


def gcv_by_hat_matrix(design, y, ridge):
    hat = design @ np.linalg.solve(design.T @ design + np.diag(ridge), design.T)
    return np.mean((y - hat @ y) ** 2) / (1 - FREEDOM_COST * hat.trace() / len(y)) ** 2


def test_both_smoothers_find_the_least_gcv():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(80, 12))
    y = design @ (rng.normal(size=12) * np.repeat([1, 0.2], 6)) + rng.normal(size=80)
    gram, halves, grid = np.c_[design, y].T @ np.c_[design, y], np.repeat([0, 1], 6), np.logspace(-2, 4, 25)

    fit = smooth_by_spectrum(gram, 6, 80)
    assert fit.score == pytest.approx(gcv_by_hat_matrix(design, y, fit.penalties[0] * halves))
    assert fit.score <= 1.0005 * min(gcv_by_hat_matrix(design, y, penalty * halves) for penalty in grid)

    fit = smooth_by_groups(gram, halves, np.ones(2), 80, known_noise=False)
    assert fit.score == pytest.approx(gcv_by_hat_matrix(design, y, fit.penalties[halves]))
    assert fit.score <= 1.002 * min(gcv_by_hat_matrix(design, y, np.repeat([a, b], 6)) for a in grid for b in grid)


@pytest.mark.parametrize("method", ["direct", "backfitting"])
def test_each_components_curve_is_returned(method):
    frame, y, _ = curved(4000)
    model = frame.fit("additive", y, additive={"method": method})
    for component in model.components:
        (grid,) = component.grids
        curve = CURVES.get(grid.column, np.zeros_like)
        seen = curve(frame.cells[grid.column])
        assert_allclose(component.values[2:-2], curve(np.array(grid.positions[2:-2])) - seen.mean(), atol=0.06)
        assert component.spread == pytest.approx(seen.std(), abs=0.02)
    assert model.degrees_of_freedom < model.parameter_count / 2


def test_partitions_combine_into_nearly_the_direct_fit():
    frame, y, truth = curved(12_000)
    inputs = frame.inputs()
    basis = AdditiveBasis.choose(inputs, y, ModelOptions(additive={"method": "backfitting"}), len(y))
    sums = [basis.sums(inputs.take(rows), y[rows]) for rows in np.split(np.arange(12_000), 8)]
    combined, alone = (rmse(basis.solve(own).predict(inputs), truth) for own in (sum(sums), sums[0]))
    assert combined < 1.2 * rmse(frame.fit("additive", y).predict(inputs), truth)
    assert combined < 0.6 * alone


@pytest.mark.parametrize("method", ["direct", "backfitting"])
def test_only_the_pair_that_interacts_gets_a_surface(method):
    frame, y, truth = friedman(3000)
    model = frame.fit("additive", y, additive={"pairs": 3, "method": method})
    assert [[grid.column for grid in own.grids] for own in model.components if len(own.grids) == 2] == [["x0", "x1"]]
    assert rmse(model.predict(frame.inputs()), truth) < 0.25


@pytest.mark.parametrize("method", ["direct", "backfitting"])
def test_two_classes_get_a_logistic_link(method):
    frame, _, truth = curved(6000)
    chance = special.expit(2 * truth - 2)
    y = np.random.default_rng(1).random(6000) < chance
    model = frame.fit("additive", y, additive={"method": method})
    assert model.describe(frame.wording).startswith("logit(y) = ")
    assert rmse(model.predict(frame.inputs()), chance) < 0.025
    assert frame.fit("additive", y, additive={"link": "identity"}).link == "identity"


def test_separable_classes_get_a_finite_and_right_fit():
    frame, _, _ = curved(300)
    y = frame.cells["a"] > 0.5
    assert np.mean((frame.fit("additive", y).predict(frame.inputs()) > 0.5) == y) > 0.99


def test_the_block_lasso_starts_with_one_input_and_keeps_those_that_matter():
    frame, y, _ = friedman(1500, columns=12)
    model = frame.fit("additive", y, additive={"lasso": True})
    path = model.lasso_path
    assert [step.columns for step in path[:2]] == [[], ["x3"]]
    assert np.all(np.diff([step.bound for step in path]) > 0)
    assert [step.columns for step in path if step.chosen] == [["x0", "x1", "x2", "x3", "x4"]]
    assert len(model.components) == 5
    assert "The block LASSO leaves out x5" in model.describe(frame.wording)


def test_the_block_path_matches_proximal_gradient_descent():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 9)) + rng.normal(size=(100, 1)) / 2
    y = x[:, :5] @ rng.normal(size=5) + rng.normal(size=100)
    blocks, shares = np.arange(9).reshape(3, 3), np.array([0.7, 0.3, 0.02])
    orthonormal = np.hstack([np.linalg.qr(x[:, block])[0] for block in blocks])
    largest = np.linalg.norm((y @ orthonormal).reshape(3, 3), axis=1).max()
    for share, sizes in zip(shares, block_path(np.c_[x, y].T @ np.c_[x, y], blocks, shares), strict=True):
        beta = np.zeros((3, 3))
        for _ in range(500):
            beta += ((y - orthonormal @ beta.ravel()) @ orthonormal).reshape(3, 3) / 3
            beta *= np.maximum(1 - share * largest / 3 / np.linalg.norm(beta, axis=1, keepdims=True), 0)
        assert_allclose(sizes, np.linalg.norm(beta, axis=1), atol=1e-2)


def test_newton_steps_do_not_run_away_on_a_rare_class():
    for seed in range(30):
        frame, y = Frame.of(np.exp(3 * np.random.default_rng(seed).normal(size=(4, 15)))), np.arange(15) == 0
        assert rmse(frame.fit("additive", y).predict(frame.inputs()), y) <= 1.1 * y.std()
