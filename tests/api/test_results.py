from datetime import date, timedelta

import numpy as np
import polars as pl
import psycopg
import pytest
from polars.testing import assert_frame_equal

import briareus
from tests.support.client import Client, problem
from tests.support.tables import csv, edited, manual, orders

OPTIONS = manual("qty", "price", "region")


@pytest.fixture(scope="module")
def table():
    """Three chunks, with gaps in an output and an input."""
    return edited(edited(orders(9000), 5, total=None), 6, price=None)


@pytest.fixture(scope="module")
def job(api, table):
    return api.analyze(table, OPTIONS)


@pytest.fixture(scope="module")
def local(table):
    return briareus.analyze(csv(table), OPTIONS)


@pytest.mark.parametrize("path", ["columns", "scalings", "models"])
def test_results_are_those_of_the_python_call(api, job, local, path):
    assert api.items(job, path, limit=1) == local.results.model_dump(mode="json")[path]


def test_a_column_filter_names_the_nearest_column(api, job):
    assert [model["column"] for model in api.items(job, "models", column="weight")] == ["weight"]
    for path in ("models", "errors", "errors.csv"):
        assert "'weight'" in problem(api.get(f"/jobs/{job['id']}/{path}?column=wieght"), 422, "unknown_column")


def test_every_way_to_the_errors_agrees(api, job, local):
    expected = local.errors()
    assert len(expected) == 2 * 9000 - 1
    assert api.items(job, "errors", limit=7000) == expected.to_dicts()
    assert api.result(job, "errors")["items"] == expected.head(100).to_dicts()
    assert_frame_equal(pl.read_csv(api.result(job, "errors.csv")), expected, check_exact=True)

    by_row = expected.sort("row", "column")
    assert api.items(job, "errors", limit=5000, order="row") == by_row.to_dicts()
    assert_frame_equal(pl.read_csv(api.result(job, "errors.csv", order="row")), by_row, check_exact=True)


def test_error_filters(api, job, local):
    expected = local.errors("total").filter(pl.col("quantile_error") >= 0.003)
    assert 20 < len(expected) < 8000
    assert api.items(job, "errors", limit=150, column="total", min_error=0.003) == expected.to_dicts()
    assert [(error["key"], error["column"]) for error in api.items(job, "errors", row=5)] == [("A0005", "weight")]
    assert api.items(job, "errors", row=9001) == []
    assert api.result(job, "errors.csv", row=9001) == b"row,key,column,actual,predicted,quantile_error\n"


def test_rows_are_ranked_across_outputs(api, job, local):
    expected = local.row_errors()
    assert api.items(job, "rows", limit=5000, order="row") == expected.to_dicts()
    worst = expected.sort("max_quantile_error", descending=True, maintain_order=True)
    assert api.items(job, "rows", limit=5000, order="max") == worst.to_dicts()


def test_a_table_of_many_blocks_gives_the_same_results_on_any_workers(api):
    table = orders(450_000)
    job, local = api.analyze(table), briareus.analyze(csv(table), threads=1)
    assert api.items(job, "models") == local.results.model_dump(mode="json")["models"]
    assert api.result(job, "errors")["items"] == local.errors().head(100).to_dicts()
    assert_frame_equal(pl.read_csv(api.result(job, "errors.csv")), local.errors(), check_exact=True)


def test_labels_and_dates_come_back_as_text_and_formulas_stay_inert(api):
    days = np.random.default_rng(0).integers(0, 300, 200).tolist()
    start = [date(2026, 1, 1) + timedelta(day) for day in days]
    table = pl.DataFrame({"start": start, "end": [day + timedelta(7) for day in start]}).with_columns(
        half=pl.Series(["=1+1" if day < 150 else "late" for day in days]), number=-pl.Series(days) / 2
    )
    job = api.analyze(table, manual("start"))
    first = {error["column"]: error["predicted"] for error in api.items(job, "errors", row=1)}
    assert first == {"end": str(table["end"][0]), "half": table["half"][0], "number": pytest.approx(-days[0] / 2)}
    exported = pl.read_csv(api.result(job, "errors.csv"), infer_schema=False)
    assert set(exported.filter(column="half")["actual"]) == {"'=1+1", "late"}
    assert set(exported.filter(column="end")["actual"]) == set(table["end"].cast(pl.String))
    assert exported.filter(column="number")["actual"].cast(pl.Float64).max() <= 0


def test_two_jobs_are_compared_column_by_column(api, job, table):
    unscaled = api.analyze(table, OPTIONS | {"scaling": {"enabled": False}})
    comparison = api.result(job, "comparison", baseline=unscaled["id"])
    total = next(column for column in comparison["columns"] if column["column"] == "total")
    assert (total["accuracy"], total["size"]) == ("better", "fewer")
    assert sum(row[verdict] for row in comparison["tally"] for verdict in ("better", "same", "worse")) == 2


def test_results_can_be_queried_in_plain_sql(distributed_service, table, local):
    with Client(distributed_service.url) as api:
        job = api.analyze(table, OPTIONS)
    with psycopg.connect(distributed_service.env["BRIAREUS_DATABASE_URL"]) as connection:

        def query(fields, view, rest=""):
            return connection.execute(f"SELECT {fields} FROM {view} WHERE job_id = %s {rest}", [job["id"]]).fetchall()

        fields = "row_number, key, column_name, actual, predicted, quantile_error"
        order = "ORDER BY quantile_error DESC, row_number, column_name"
        assert query(fields, "quantile_errors", order) == local.errors().rows()
        assert query(fields, "worst_errors", f"{order} LIMIT 200") == local.errors().head(200).rows()
        models = local.results.models
        assert query("text", "models", "ORDER BY position") == [(model.text,) for model in models]
        assert query("count(*)", "tree_nodes") == [(sum(model.nodes for model in models),)]
        best = min(local.results.scalings[1].candidates, key=lambda candidate: candidate.a2)
        rest = "AND column_name = 'price' ORDER BY a2 LIMIT 1"
        assert query("family, a2", "scaling_candidates", rest) == [(best.family, best.a2)]


@pytest.mark.parametrize(
    ("path", "nearest"),
    [("findings?min_scor=3", "min_score"), ("errors.csv?colum=total", "column"), ("report?wiat=1", "wait")],
)
def test_a_misspelt_parameter_does_not_pass_for_no_filter(api, job, path, nearest):
    assert f"The nearest is {nearest!r}" in problem(api.get(f"/jobs/{job['id']}/{path}"), 422, "invalid_request")
