import numpy as np
import polars as pl
import pytest

from briareus import analyze
from briareus.learners.catalogue import LEARNERS
from tests.support.client import problem
from tests.support.tables import csv, manual, orders


def test_auto_returns_its_league_table(api):
    job = api.analyze(orders(150), manual("qty", "price", "region", model={"learner": "auto"}))
    (total,) = api.items(job, "models", column="total")
    assert sorted(trial["learner"] for trial in total["league"]) == sorted(LEARNERS)
    assert total["learner"] == "linear"
    assert total["text"].startswith("log(total) = ")


@pytest.mark.parametrize(
    "model", [{"learner": "bmars"}, {"learner": "additive", "additive": {"method": "backfitting"}}]
)
def test_workers_fit_every_row_as_one_process_does(api, model):
    table, options = orders(3000), manual("qty", "price", model=model, sample_rows=200)
    served = api.items(api.analyze(table, options), "models")
    assert served == [own.model_dump(mode="json") for own in analyze(csv(table), options).results.models]
    assert {predictor["rows"] for own in served for predictor in own["formula"]["predictors"]} == {3000}


def test_subsets_and_studies_have_paths_of_their_own(api):
    x = np.random.default_rng(0).normal(size=(6, 60))
    table = pl.DataFrame({f"x{i}": x[i] for i in range(5)} | {"y": x[1] - 2 * x[4] + x[5] / 10})
    model = {"learner": "lav", "subsets": {"keep": 3, "max_size": 2}, "study": {"size": 2}, "lav": {"bootstrap": 50}}
    job = api.analyze(table, manual("x0", model=model))
    assert [own["column"] for own in api.items(job, "subsets", limit=2)] == ["x1", "x2", "x3", "x4", "y"]
    ((search,), (study,), (fitted,)) = (api.items(job, path, column="y") for path in ("subsets", "studies", "models"))
    assert search["subsets"][0]["columns"] == fitted["inputs"] == ["x1", "x4"]
    assert len(search["subsets"]) == len(fitted["formula"]["predictors"][0]["intervals"]) == 3
    assert (study["subsets"], [own["top_percent"] for own in study["comparisons"]]) == (10, [1, 2, 5])
    reply = api.get(f"/jobs/{job['id']}/subsets", params={"column": "Y"})
    assert "The nearest is 'y'" in problem(reply, 422, "unknown_column")


def test_a_job_without_a_search_has_empty_lists(api):
    job = api.analyze(orders(100))
    assert api.items(job, "subsets") == api.items(job, "studies") == []
