from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats

from briareus.learners.options import StudyOptions, SubsetOptions
from briareus.learners.subsets.search import search_subsets
from briareus.learners.subsets.study import run_study
from tests.support.learners import Frame


def table(columns, rows=80, seed=0, noise="normal"):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows)) + rng.normal(size=rows)
    return x, 3 * x[1] - 2 * x[4] + x[5] + getattr(rng, noise)(size=rows) / 2


def plane(x, y, quantile):
    """Coefficients, the constant first, by NumPy or from the duals of a linear programme."""
    design = np.vstack([np.ones(len(y)), x])
    if quantile is None:
        return np.linalg.lstsq(design.T, y)[0]
    return -optimize.linprog(-y, A_eq=design, b_eq=np.zeros(len(design)), bounds=(-1, 1)).eqlin.marginals


def residuals(x, y, coefficients):
    return y - coefficients[0] - coefficients[1:] @ x


def error(x, y, quantile):
    left = residuals(x, y, plane(x, y, quantile))
    return np.sqrt(np.mean(left**2)) if quantile is None else np.abs(left).mean()


def search(frame, y, quantile, **options):
    return search_subsets("y", frame.inputs(), y, SubsetOptions(**options), quantile, seed=0)


@pytest.mark.parametrize("quantile", [None, 0.5])
def test_enumeration_ranks_subsets_as_separate_fits_do(quantile):
    x, y = table(6)
    found = search(Frame.of(x), y, quantile, min_size=2, max_size=2, keep=15)
    expected = sorted((error(x[list(own)], y, quantile), own) for own in combinations(range(6), 2))
    assert (found.search, found.evaluated) == ("exhaustive", 15)
    assert [own.columns for own in found.subsets] == [[f"x{i}" for i in own] for _, own in expected]
    assert [own.error for own in found.subsets] == pytest.approx([own for own, _ in expected])


@pytest.mark.parametrize("quantile", [None, 0.5])
@pytest.mark.parametrize("method", ["exhaustive", "stepwise", "genetic"])
def test_every_search_finds_the_true_columns(method, quantile):
    x, y = table(12, rows=300)
    found = search(Frame.of(x), y, quantile, search=method, min_size=2, max_size=5)
    assert (found.search, found.subsets[0].columns) == (method, ["x1", "x4", "x5"])
    assert all(2 <= len(own.columns) <= 5 for own in found.subsets)


def test_the_genetic_search_finds_a_pair_that_stepwise_moves_miss():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 200))
    y = rng.normal(size=200)
    x[19], x[:6] = x[18] + y / 20, x[:6] + y
    best = {
        method: search(Frame.of(x), y, None, search=method, max_size=3).subsets[0].columns
        for method in ("stepwise", "genetic")
    }
    assert best["genetic"] == ["x18", "x19"] != best["stepwise"]


@pytest.mark.parametrize("quantile", [None, 0.5])
def test_sixty_columns_get_a_stated_heuristic(quantile):
    x, y = table(60, rows=400)
    found = search(Frame.of(x), y, quantile)
    assert found.search == "genetic"
    assert "523,685 subsets are too many to enumerate, so a genetic search" in found.text
    assert {"x1", "x4", "x5"} <= set(found.subsets[0].columns)


@pytest.mark.parametrize("quantile", [None, 0.5])
def test_labels_enter_together_and_copies_do_no_harm(quantile):
    rng = np.random.default_rng(0)
    label, x = rng.integers(0, 4, 100), rng.normal(size=100)
    frame = Frame(["label"], label=label, x=x, copy=x, constant=np.ones(100))
    found = search(frame, np.array([0, 5, -3, 1])[label] + x, quantile, max_size=30)
    assert [own.columns for own in found.subsets[:2]] == [["label", "x"], ["label", "copy"]]
    assert found.subsets[0].error < 1e-6


def test_the_study_matches_a_plain_rerun():
    x, y = table(10, rows=30)
    study = run_study("y", Frame.of(x).inputs(), y, StudyOptions(size=3), seed=0)
    training, validation = np.split(np.random.default_rng(0).permutation(30), 2)
    errors = []
    for quantile in (0.5, None):
        ranked = sorted(
            map(list, combinations(range(10), 3)), key=lambda s: error(x[s][:, training], y[training], quantile)
        )
        fits = [(own, plane(x[own][:, training], y[training], quantile)) for own in ranked[:6]]
        errors.append(np.abs([residuals(x[own][:, validation], y[validation], fit) for own, fit in fits]))
    lav, squares = errors
    assert [own.models for own in study.comparisons] == [1, 2, 6]
    assert study.comparisons[2].model_dump() == pytest.approx(
        {
            "top_percent": 5,
            "models": 6,
            "lav_mean_absolute_deviation": lav.mean(),
            "least_squares_mean_absolute_deviation": squares.mean(),
            "share_lav_closer": np.mean(lav < squares),
            "relative_efficiency": np.sqrt(np.mean(lav**2) / np.mean(squares**2)),
            "lav_error_deviation": lav.std(),
            "least_squares_error_deviation": squares.std(),
        }
    )
    assert study.normality_p_value == pytest.approx(stats.jarque_bera(y).pvalue)


@pytest.mark.parametrize(("noise", "lav_wins"), [("normal", False), ("standard_cauchy", True)])
def test_lav_wins_the_study_only_under_heavy_tails(noise, lav_wins):
    x, y = table(8, rows=200, noise=noise)
    top = run_study("y", Frame.of(x).inputs(), y, StudyOptions(splits=20), seed=0).comparisons[2]
    assert (top.share_lav_closer > 0.5) == lav_wins
    assert (top.lav_mean_absolute_deviation < top.least_squares_mean_absolute_deviation) == lav_wins
