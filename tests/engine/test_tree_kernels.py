"""The tree's kernels against refitting from the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from briareus.learners.tree import secret
from briareus.learners.tree.exact import SplitRule, exact_splitter
from briareus.learners.tree.grower import LEAF, Problem, grow
from briareus.learners.tree.leaves import fit_planes
from briareus.learners.tree.limits import MARGIN, fit_limits
from briareus.learners.tree.pruning import cheapest_subtree, prune_on_rows, routed

EXACT = exact_splitter(SplitRule(4.0))


def problem_of(x, y, labels=None, min_leaf=10):
    features = np.array([*x, *([] if labels is None else [labels])], float)
    levels = np.array([0] * len(x) + ([] if labels is None else [labels.max() + 1]))
    return Problem(np.column_stack([np.ones(len(y)), *x, y]), features, levels, min_leaf)


def bumpy(seed, rows=400):
    rng = np.random.default_rng(seed)
    x, labels = rng.normal(size=(2, rows)).round(1), rng.integers(0, 5, rows)
    return problem_of(x, np.sin(2 * x[0]) + np.abs(x[1]) + labels % 2 + 0.2 * rng.normal(size=rows), labels)


def squared_error(design):
    return np.sum((design[:, -1] - design[:, :-1] @ np.linalg.lstsq(design[:, :-1], design[:, -1])[0]) ** 2)


def error_of_split(design, is_left):
    return squared_error(design[is_left]) + squared_error(design[~is_left])


def members(nodes, problem):
    """Each node's rows, by asking its ancestors' questions."""
    found = {0: np.arange(len(problem.design))}
    for node in np.flatnonzero(nodes.left != LEAF):
        values = problem.features[nodes.feature[node], found[node]]
        if problem.levels[nodes.feature[node]]:
            is_left = nodes.goes_left[node, values.astype(int)]
        else:
            is_left = values <= (nodes.below[node] + nodes.above[node]) / 2
        found[nodes.left[node]], found[nodes.left[node] + 1] = found[node][is_left], found[node][~is_left]
    return found


@pytest.mark.parametrize("splitter", [EXACT, secret.secret_splitter], ids=["exact", "secret"])
@pytest.mark.parametrize("seed", range(3))
def test_each_node_holds_its_rows_and_their_products(splitter, seed):
    problem = bumpy(seed)
    nodes, rows = grow(problem, splitter, 6)
    assert len(nodes.left) > 10
    for node, own in members(nodes, problem).items():
        assert sorted(rows[nodes.start[node] :][: nodes.size[node]]) == own.tolist()
        assert len(own) >= problem.min_leaf
        assert_allclose(nodes.gram[node], (problem.design[own].T @ problem.design[own])[np.triu_indices(4)], atol=1e-9)


@pytest.mark.parametrize("decimals", [1, 9], ids=["ties", "distinct"])
@pytest.mark.parametrize("seed", range(8))
def test_the_exact_split_is_the_best_of_refitting_both_sides(seed, decimals):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, 150)).round(decimals)
    past = x[seed % 3] > rng.uniform(-1, 1)
    problem = problem_of(x, x[0] + past * (3 + 2 * x[seed % 3]) + 0.1 * rng.normal(size=150))
    nodes, _ = grow(problem, EXACT, 1)
    sides = [values <= cut for values in x for cut in np.unique(values)]
    least = min(error_of_split(problem.design, side) for side in sides if 10 <= side.sum() <= 140)
    assert error_of_split(problem.design, x[nodes.feature[0]] <= nodes.below[0]) == pytest.approx(least)


@pytest.mark.parametrize("seed", range(3))
def test_a_nominal_split_is_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    x, labels = rng.normal(size=(1, 300)), rng.integers(0, 6, 300)
    problem = problem_of(x, 5 * x[0] + rng.normal(size=6)[labels] + 0.1 * rng.normal(size=300), labels)
    nodes, _ = grow(problem, EXACT, 1)
    least = min(error_of_split(problem.design, subset >> labels & 1 == 1) for subset in range(1, 32))
    assert error_of_split(problem.design, nodes.goes_left[0, labels]) == pytest.approx(least)


def test_min_gain_is_a_log_likelihood():
    problem = bumpy(0)
    own = members(grow(problem, EXACT, 1)[0], problem)
    after = squared_error(problem.design[own[1]]) + squared_error(problem.design[own[2]])
    gain = 400 / 2 * np.log(squared_error(problem.design) / after)
    assert [len(grow(problem, exact_splitter(SplitRule(gain + d)), 1)[0].left) for d in (-0.01, 0.01)] == [3, 1]


def test_planes_match_least_squares_at_every_node():
    problem = bumpy(0)
    nodes, _ = grow(problem, EXACT, 3)
    planes = fit_planes(nodes.left, nodes.gram, 4, 0.0, 0.0)
    for node, own in members(nodes, problem).items():
        design = problem.design[own]
        assert_allclose(planes.coefficients[node], np.linalg.lstsq(design[:, :-1], design[:, -1])[0], atol=1e-7)
        assert planes.error[node] == pytest.approx(squared_error(design))


def test_planes_drop_copied_and_idle_terms():
    rng = np.random.default_rng(0)
    used, idle, noise = rng.normal(size=(3, 200))
    nodes, _ = grow(problem_of([used, used, idle], 1 + 2 * used + 0.1 * noise), EXACT, 0)
    line = stats.linregress(used, 1 + 2 * used + 0.1 * noise)
    assert_allclose(fit_planes(nodes.left, nodes.gram, 5, 0.0, 9.0).coefficients[0], [line.intercept, line.slope, 0, 0])


def test_shrinking_leaves_an_exact_rule_exact():
    x = np.linspace(-1, 1, 60)[None]
    nodes, _ = grow(problem_of(x, np.abs(x[0])), EXACT, 1)
    assert_allclose(fit_planes(nodes.left, nodes.gram, 3, 30.0, 4.0).coefficients[1:], [[0, -1], [0, 1]], atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_limits_are_the_best_of_clipping_at_every_step(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1, 500))
    y = np.tanh(2 * x[0]) + 0.2 * rng.normal(size=500)
    problem = problem_of(x, y)
    nodes, rows = grow(problem, EXACT, 0)
    limits = fit_limits(problem.design, rows, nodes, np.array([0]), np.array([[0.0, 1.0]]), 4.0)
    steps = np.linspace(y.min(), y.max(), 101)
    best = [np.argmin([np.sum((clip(x[0], step) - y) ** 2) for step in steps]) for clip in (np.maximum, np.minimum)]
    assert_allclose(limits.values[0], np.array(best) / 100)
    assert limits.binding[0].all()


def test_a_straight_line_gets_only_the_margin():
    x = np.linspace(0, 1, 50)[None]
    problem = problem_of(x, 2 * x[0])
    nodes, rows = grow(problem, EXACT, 0)
    limits = fit_limits(problem.design, rows, nodes, np.array([0]), np.array([[0.0, 2.0]]), 4.0)
    assert (limits.values[0].tolist(), limits.binding.any()) == ([-MARGIN, 1 + MARGIN], False)


def leaves(left, node=0):
    return [node] if left[node] == LEAF else leaves(left, left[node]) + leaves(left, left[node] + 1)


def prunings(left, node=0):
    """The leaves of every subtree."""
    yield [node]
    if left[node] != LEAF:
        yield from (a + b for a in prunings(left, left[node]) for b in prunings(left, left[node] + 1))


@pytest.mark.parametrize("seed", range(3))
def test_cheapest_subtree_beats_every_other(seed):
    left = np.r_[1 + 2 * np.arange(7), np.full(8, LEAF)]
    cost = np.random.default_rng(seed).uniform(0.5, 1.5, 15) / 2 ** np.floor(np.log2(np.arange(1, 16)))
    assert leaves(cheapest_subtree(left, cost)) == min(prunings(left), key=lambda kept: cost[kept].sum())


@pytest.mark.parametrize("seed", range(3))
def test_pruning_on_other_rows_leaves_their_least_error(seed):
    nodes, _ = grow(bumpy(seed), exact_splitter(SplitRule(0.1)), 4)
    planes, held = fit_planes(nodes.left, nodes.gram, 4, 0.0, 0.0), bumpy(seed + 10, rows=60)
    errors = {
        node: np.sum((held.design[own] @ np.r_[planes.coefficients[node], -1]) ** 2)
        for node, own in members(nodes, held).items()
    }
    least = min(sum(errors[node] for node in kept) for kept in prunings(nodes.left))
    holding, rows = routed(nodes, held)
    pruned = prune_on_rows(holding, planes, held.design, rows, False)
    assert sum(errors[node] for node in leaves(pruned)) == pytest.approx(least)


@pytest.mark.parametrize(("bend", "kept"), [(0.1, False), (0.2, False), (0.4, True), (1, True)])
def test_the_balanced_pruner_keeps_a_split_that_saves_bits(bend, kept):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1, 300))
    problem = problem_of(x, bend * np.abs(x[0]) + 0.1 * rng.normal(size=300))
    nodes, rows = grow(problem, EXACT, 1)
    planes, own = fit_planes(nodes.left, nodes.gram, 3, 0.0, 0.0), members(nodes, problem)

    def bits(node):
        errors = np.abs(problem.design[own[node]] @ np.r_[planes.coefficients[node], -1])
        return 2 * 64 + np.sum(2 * np.log2(np.floor(1000 * errors / np.ptp(problem.design[:, -1])) + 1) + 1)

    assert (64 + bits(1) + bits(2) < bits(0)) == kept
    assert (prune_on_rows(nodes, planes, problem.design, rows, True)[0] != LEAF) == kept


def test_pseudo_classes_are_a_fixed_point_of_em_by_scipy():
    rng = np.random.default_rng(0)
    points = stats.zscore(np.r_[rng.normal(0, 1, (150, 3)), rng.normal(2, [0.5, 1, 2], (250, 3))])
    share = secret.pseudo_classes(points.T.copy())
    densities = [
        weights.sum()
        * stats.multivariate_normal(
            np.average(points, axis=0, weights=weights),
            np.cov(points.T, aweights=weights, bias=True) + secret.REGULARISER * np.eye(3),
        ).pdf(points)
        for weights in (share, 1 - share)
    ]
    assert_allclose(share, densities[0] / sum(densities), atol=0.01)
    assert abs(share[:150].mean() - share[150:].mean()) > 0.85


@pytest.mark.parametrize("spread", [1, 2.5])
def test_the_loh_shih_threshold_is_where_the_weighted_densities_cross(spread):
    base = stats.zscore(np.random.default_rng(0).normal(size=100))
    values, share = np.r_[base, base, 5 + spread * base], np.r_[np.ones(200), np.zeros(100)]
    crossing = optimize.brentq(lambda x: 2 * stats.norm.pdf(x) - stats.norm.pdf(x, 5, spread), 0, 5)
    order = np.argsort(values)
    assert secret.loh_shih_threshold(values[order], share[order]) == pytest.approx(crossing)


def test_a_nominal_cut_loses_the_most_gini_impurity():
    codes = np.repeat(np.arange(5.0), 20)
    share = np.random.default_rng(0).beta(1 + codes**2, 4)

    def impurity(part):
        return len(part) * 2 * part.mean() * (1 - part.mean()) / 100

    gains = {cut: impurity(share) - impurity(share[:cut]) - impurity(share[cut:]) for cut in (20, 40, 60, 80)}
    assert secret.best_cut(codes, share, True, 10) == pytest.approx(max(gains.items(), key=lambda item: item[1]))
