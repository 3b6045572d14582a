import numpy as np
import pytest
from numpy.testing import assert_allclose

from briareus.learners.splines.factors import hats, hinges
from briareus.learners.splines.forward import TERM_COST, ForwardPass
from briareus.learners.splines.grids import grids_of
from briareus.learners.splines.mars import prune
from tests.support.learners import Frame, friedman, rmse


def refit(columns, y):
    """The squared error and the rank of a least-squares fit with a constant."""
    design = np.column_stack([np.ones(len(y)), *columns])
    coefficients, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-7)
    return np.sum((y - design @ coefficients) ** 2), rank


def values(term, inputs):
    return np.prod([np.ones(len(inputs)), *(factor.of(inputs) for factor in term)], axis=0)


@pytest.mark.parametrize("kind", [hinges, hats])
def test_every_candidates_gain_is_that_of_a_refit(kind):
    frame, y, _ = friedman(300, columns=5)
    inputs = frame.inputs()
    grids = grids_of(inputs, 6)
    choices = [kind(grid) for grid in grids]
    search = ForwardPass(inputs, y, grids, choices, 2, 50)
    for parent, grid, choice in [(0, 0, 2), (0, 3, 0), (1, 1, 3), (0, 2, 1)]:
        search._add(parent, choices[grid].factors(choice))
    columns = [values(term, inputs) for term in search.terms]
    (error, rank), gains = refit(columns, y), search._gains(noise=1)
    assert np.count_nonzero(gains) > 40
    for parent, grid, choice in zip(*np.nonzero(gains), strict=True):
        added = [values([*search._parents[parent], factor], inputs) for factor in choices[grid].factors(choice)]
        new_error, new_rank = refit(columns + added, y)
        assert gains[parent, grid, choice] == pytest.approx(
            error - new_error - TERM_COST * (new_rank - rank - 1), abs=1e-5
        )


def test_pruning_matches_refitting_without_each_term():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(9, 60)) + rng.normal(size=60)
    y = np.array([2, 0, 1, 0, 0.4, 0, 0.2, 0, 0]) @ x + rng.normal(size=60)
    kept, visited = list(range(9)), []
    while kept:
        visited.append((refit(x[kept], y)[0] / (1 - (1 + 2.5 * len(kept)) / 60) ** 2, list(kept)))
        kept.remove(min(kept, key=lambda i: refit(x[[j for j in kept if j != i]], y)[0]))
    assert prune(np.cov(x, y) * 59, 60, 3) == min(visited)[1]


def test_a_kink_is_found_and_told_in_the_users_units():
    frame = Frame(units=np.random.default_rng(0).permutation(np.arange(400) % 40 * 5))
    units = frame.cells["units"]
    text = frame.fit("mars", np.where(units < 100, 2 * units, 200 + 5 * (units - 100))).describe(frame.wording)
    assert text.splitlines()[:3] == [
        "y = 200  [400 rows]",
        "  + 5 × max(0, units − 100)",
        "  − 2 × max(0, 100 − units)",
    ]


@pytest.mark.parametrize("learner", ["mars", "bmars"])
def test_the_anova_decomposition_finds_friedmans_structure(learner):
    frame, y, truth = friedman(3000)
    model = frame.fit(learner, y)
    assert rmse(model.predict(frame.inputs()), truth) < 0.35
    spreads = {tuple(function.columns): function.spread for function in model.anova}
    assert {columns for columns, spread in spreads.items() if spread > 0.5 and len(columns) > 1} == {("x0", "x1")}
    assert spreads["x3",] == pytest.approx(10 / 12**0.5, rel=0.1)
    assert {own.column for own in model.importances if own.importance > 10} == {"x0", "x1", "x2", "x3", "x4"}
    assert_allclose(model.importances[0].importance, 100)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_depth_and_size_are_bounded(degree):
    x = np.random.default_rng(0).uniform(size=(4, 800))
    model = Frame.of(x).fit("mars", x.prod(axis=0), mars={"degree": degree, "max_terms": 15})
    assert len(model.terms) <= 15
    assert max(len(term.factors) for term in model.terms) == degree
    assert all(len({factor.column for factor in term.factors}) == len(term.factors) for term in model.terms)


def test_hats_go_from_coarse_to_fine_and_resolve_a_narrow_bump():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=3000)
    frame, truth = Frame(x=x), 3 * x + np.exp(-(((x - 0.6) / 0.03) ** 2))
    model = frame.fit("bmars", truth + 0.05 * rng.normal(size=3000))
    widths = [np.ptp(term.factors[0].knots) for term in model.terms]
    assert widths[0] > 0.99
    assert min(widths) < 0.1
    assert rmse(model.predict(frame.inputs()), truth) < 0.02
