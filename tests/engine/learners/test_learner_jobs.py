"""The learners inside whole jobs."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from briareus import analyze
from briareus.errors import InvalidOptions
from briareus.learners.catalogue import BASES, LEARNERS
from briareus.pipeline import plan
from tests.support.learners import rmse
from tests.support.tables import manual, orders


def model_of(analysis, column):
    return next(model for model in analysis.results.models if model.column == column)


def waves(rows):
    """Sorted by `a`, with gaps in the output."""
    rng = np.random.default_rng(0)
    a, b = np.sort(rng.uniform(size=rows)), rng.uniform(size=rows)
    truth = np.sin(6 * a) + b**2
    y = np.where(np.arange(rows) % 100 == 0, np.nan, truth + 0.5 * rng.normal(size=rows))
    return pl.DataFrame({"a": a, "b": b, "y": y, "side": np.where(y > 0.3, "up", "down")}).fill_nan(None), truth


@pytest.mark.parametrize("learner", [name for name in LEARNERS if name != "tree"])
@pytest.mark.parametrize("scaled", [True, False])
def test_a_product_is_learned_on_scaled_and_unscaled_columns(learner, scaled):
    options = manual("qty", "price", model={"learner": learner}, scaling={"enabled": scaled})
    analysis = analyze(orders(200), options)
    total = model_of(analysis, "total")
    assert total.learner == learner
    # A sum cannot follow a product unless it is a sum of logarithms.
    assert total.median_quantile_error < (0.01 if scaled or learner not in ("linear", "lav", "additive") else 0.1)
    assert model_of(analysis, "region").classification.classes == ["east", "north", "south", "west"]


@pytest.mark.parametrize(
    "model", [*({"learner": name} for name in BASES), {"learner": "additive", "additive": {"method": "backfitting"}}]
)
def test_every_row_counts_on_any_number_of_threads(model, monkeypatch):
    monkeypatch.setattr(plan, "CELLS_PER_BLOCK", 1)
    monkeypatch.setattr(plan, "MAX_SUM_STEPS", 3)
    table, truth = waves(20_000)
    options = manual("a", "b", model=model, sample_rows=300, scaling={"enabled": False})
    analysis = analyze(table, options, threads=1)
    assert [own.rows for own in model_of(analysis, "y").formula.predictors] == [19_800]
    assert [own.rows for own in model_of(analysis, "side").formula.predictors] == [20_000, 20_000]
    errors = analysis.errors("y").sort("row")
    # The sample alone is out by about 0.1.
    assert rmse(errors["predicted"].cast(float).to_numpy(), truth[errors["row"].to_numpy() - 1]) < 0.05
    assert analyze(table, options, threads=3).results.model_dump_json() == analysis.results.model_dump_json()


def test_auto_gives_each_output_the_simplest_learner_that_suits_it():
    rng = np.random.default_rng(0)
    a, b, noise = *rng.uniform(size=(2, 600)), rng.normal(size=(4, 600)) / 20
    table = {
        "a": a,
        "b": b,
        "flat": a - 2 * b + noise[0],
        "stepped": np.where((a > 0.5) & (b > 0.3), 3 - a, b) + noise[1],
        "wavy": np.sin(6 * a) + np.cos(4 * b) + 4 * noise[2],
        "rippled": np.sin(15 * np.hypot(a - 0.5, b - 0.5)) + noise[3],
    }
    analysis = analyze(table, manual("a", "b", model={"learner": "auto"}, scaling={"enabled": False}))
    chosen = {model.column: model.learner for model in analysis.results.models}
    assert chosen.pop("rippled") in ("thin_plate", "rbf")
    assert chosen == {"flat": "linear", "stepped": "tree", "wavy": "additive"}
    league = model_of(analysis, "wavy").league
    assert sorted(trial.learner for trial in league) == sorted(LEARNERS)
    assert np.all(np.diff([trial.held_out.mean_sq_quantile_error for trial in league]) >= 0)
    assert [trial.learner for trial in league if trial.chosen] == ["additive"]
    # Those that fall behind a simpler learner are not run on every fold.
    stepped = {trial.learner: trial for trial in model_of(analysis, "stepped").league}
    assert (stepped["tree"].finalist, stepped["tree"].held_out.rows) == (True, 600)
    assert (stepped["rbf"].finalist, stepped["rbf"].held_out.rows) == (False, 150)


@pytest.mark.parametrize("learner", ["linear", "lav"])
def test_the_best_subset_becomes_the_models_inputs(learner):
    x = np.random.default_rng(0).normal(size=(7, 200))
    table = {f"x{i}": x[i] for i in range(6)} | {"y": x[1] - 2 * x[4] + x[6] / 100}
    results = analyze(
        table, manual("x0", model={"learner": learner, "subsets": {}}, scaling={"enabled": False})
    ).results
    search, model = results.subsets[-1], results.models[-1]
    assert (search.column, search.subsets[0].columns, model.inputs) == ("y", ["x1", "x4"], ["x1", "x4"])
    assert_allclose([term.coefficient for term in model.formula.predictors[0].terms], [1, -2], atol=0.01)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"subsets": {}}, "needs the learner 'linear' or 'lav', not 'tree'"),
        ({"learner": "lav", "subsets": {"min_size": 5}}, "max_size must be at least that"),
        ({"rbf": {"kernel": "thin_plate", "degree": 0}}, "needs a degree of 1 or 2"),
        ({"lav": {"quantil": 0.9}}, "The nearest is 'quantile'"),
    ],
)
def test_options_that_cannot_work_are_refused(model, message):
    with pytest.raises(InvalidOptions, match=message):
        analyze(orders(), {"model": model})


def test_the_default_job_loads_none_of_these_kernels_nor_their_libraries():
    program = """
import sys, briareus
from tests.support.tables import orders
briareus.analyze(orders())
own = [m for name, m in sys.modules.items() if name.startswith("briareus.learners.") and ".tree" not in name]
kernels = [v for m in own for v in vars(m).values() if hasattr(v, "overloads") and v.__module__ == m.__name__]
assert kernels and not any(kernel.overloads for kernel in kernels)
assert not {"scipy.optimize", "scipy.stats", "scipy.sparse", "scipy.spatial", "scipy.ndimage"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
