"""The checks' kernels against SciPy and slow, obvious twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import briareus
from briareus.checks import rulers
from briareus.checks.clusters import Clusters, pooled_evidence
from briareus.checks.forest import MEAN, VARIANCE
from briareus.checks.neighbours import _chi_squares
from briareus.checks.planes import _least_squares
from briareus.checks.sample import matrix
from briareus.checks.slips import _meant
from briareus.table.columns import Column
from briareus.table.records import read_records
from tests.support.tables import orders


def ruler_of(cells):
    column = Column(name="x", type="continuous", role="auto", reason="")
    return rulers.Rulers.of([rulers.Ruler.of(column, cells)])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", rulers.SCALES)
def test_readings_rise_and_can_be_undone(seed, scale):
    rng = np.random.default_rng(seed)
    packed = ruler_of(rng.lognormal(0, 1.5, 500) - seed % 2)
    cells, first = np.sort(rng.standard_cauchy(300) * 10), np.zeros(300, np.int64)
    readings = rulers.read(packed, first, cells)[scale]
    assert (np.diff(readings) > 0).all()
    assert_allclose(rulers.cells_at(packed, first, first + scale, readings), cells, rtol=1e-8, atol=1e-9)


def test_a_normal_column_reads_as_its_own_scores_and_density():
    packed, cells = ruler_of(stats.norm.ppf((np.arange(5000) + 0.5) / 5000)), np.linspace(-8, 8, 1601)
    readings = rulers.read(packed, np.zeros(len(cells), np.int64), cells)
    inner = np.abs(cells) < 2
    assert_allclose(readings[rulers.NORMAL, inner], cells[inner], atol=0.01)
    # The wild share of the density lies mostly outside the grid.
    assert integrate.trapezoid(readings[rulers.CHANCE], cells) == pytest.approx(1, abs=0.05)
    assert_allclose(readings[rulers.CHANCE, inner], stats.norm.pdf(cells[inner]), rtol=0.1)


@pytest.mark.parametrize(("columns", "tail"), [(3, 14), (15, 18)])
def test_a_mixtures_conditionals_are_ratios_of_scipys_densities(columns, tail):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(400, columns)) @ rng.normal(size=(columns, columns)) + 6 * (rng.random((400, 1)) < 0.5)
    clusters = Clusters.fit(rulers.RAW, points, np.zeros(points.shape), 10, rng)
    means, precisions = clusters.means.reshape(-1, columns), clusters.precisions.reshape(-1, columns, columns)
    shares, z = clusters.weights / np.sqrt(np.linalg.det(precisions)), (points[:20] - clusters.centre) / clusters.spread

    def density(kept):
        parts = zip(shares, means, np.linalg.inv(precisions), strict=True)
        return sum(w * stats.multivariate_t(m[kept], s[np.ix_(kept, kept)], tail).pdf(z[:, kept]) for w, m, s in parts)

    every = np.arange(columns)
    expected = [np.log(density(every) / density(np.delete(every, i)) / clusters.spread[i]) for i in every]
    readings = np.ones((rulers.FIELDS, columns, 20))
    readings[rulers.RAW] = points[:20].T
    evidence, say = pooled_evidence([clusters], readings, np.full(columns, np.nan), np.ones((columns, 20), bool))
    assert_allclose(-evidence, expected, rtol=1e-6, atol=1e-6)
    assert (say == 1).all()


def test_a_trimming_round_is_least_squares_on_the_kept_rows():
    rng = np.random.default_rng(0)
    design, kept = np.vstack([np.ones(90), rng.normal(size=(5, 5)) @ rng.normal(size=(5, 90))]), rng.random(90) < 0.7
    expected = np.linalg.lstsq(design[:-1, kept].T, design[-1, kept])[0]
    coefficients, sizes = _least_squares(design, kept)
    assert_allclose(coefficients, expected, rtol=1e-6)
    assert_allclose(sizes, np.abs(design[-1] - expected @ design[:-1]), atol=1e-6)


def test_a_columns_tellingness_is_the_sum_over_its_bins():
    rng = np.random.default_rng(0)
    bins, rows, values = rng.choice([0, 1, 2, 7], (3, 80)), np.arange(0, 80, 2), rng.normal(size=(2, 40))
    groups = [[values[:, line == b] for b in set(line)] for line in bins[[2, 0]][:, rows]]
    expected = [sum(group.shape[1] * (group.mean(axis=1) ** 2).sum() - 2 for group in own) for own in groups]
    assert_allclose(_chi_squares(bins.astype(np.uint32), np.array([2, 0]), rows, *values), expected)


def test_evidence_is_that_of_walking_each_tree_by_hand():
    rng = np.random.default_rng(0)
    table = orders(2000).with_columns(fee=np.abs(orders(2000)["price"].to_numpy() - 25) + rng.normal(3, 0.3, 2000))
    fitted = briareus.analyze(table).fitted
    checker, rows = fitted.checker, read_records(table.head(50).to_dicts(), fitted.columns)[0]
    cells, place = matrix(checker.columns, rows.cells), checker.places["fee"]
    judged, trees = checker.judge.judge(cells), checker.checks[place].numbers
    assert max(len(tree.noise) for tree in trees) > 1
    for row, reading in enumerate(judged.readings.T):
        total = np.log(reading[place, rulers.CHANCE])
        for tree, forecast in zip(trees, judged.forecasts.T[row, place], strict=False):
            node, branches = 0, tree.branches
            while branches.left[node] >= 0:
                node = branches.left[node] + (cells[branches.column[node], row] > branches.threshold[node])
            mean = tree.planes.reshape(len(tree.noise), -1)[node] @ [1, *reading[tree.regressors, tree.scale]]
            assert forecast[MEAN] == pytest.approx(mean)
            assert forecast[VARIANCE] == pytest.approx(tree.noise[node] ** 2, rel=0.01)
            density = stats.t(tree.tail, mean, np.sqrt(forecast[VARIANCE])).pdf(reading[place, tree.scale])
            total -= tree.weight * np.log(density * reading[place, rulers.SLOPE + tree.scale])
        assert judged.evidence[place, row] == pytest.approx(total, abs=1e-3)


@pytest.mark.parametrize("text", ["1234.5", "-90.2", "7.0", "550.1"])
def test_the_values_meant_are_those_of_editing_the_digits(text):
    x, digits = float(text), text.replace("-", "").replace(".", "")
    swaps = [digits[:i] + digits[i + 1] + digits[i] + digits[i + 2 :] for i in range(len(digits) - 1)]
    expected = [x * 10.0**power for power in (-3, -2, -1, 1, 2, 3)] + [-x]
    expected += [np.sign(x) * int(swap) / 10 for swap in swaps if swap != digits]
    assert_allclose(np.sort(_meant(*np.array([[x], [0.1], [-np.inf], [np.inf]]))[2]), np.sort(expected))
