from dataclasses import asdict

import polars as pl
import pytest

import briareus
from tests.support.client import problem
from tests.support.tables import csv, edited, orders, with_bad_order

GOOD = {"region": "north", "qty": 4, "price": 10, "total": 40, "weight": 1.6}


def spoilt(table, count):
    return table.with_columns(
        total=pl.when(pl.int_range(pl.len()) < count).then(pl.col("total") * 10).otherwise("total")
    )


@pytest.fixture(scope="module")
def table():
    return edited(with_bad_order(orders(2000)), 9, qty=30, price=20.0, total=600.0, weight=13.5)


@pytest.fixture(scope="module")
def job(api, table):
    return api.analyze(table)


def score(api, job, *records, **more):
    reply = api.post(f"/jobs/{job['id']}/score", json={"records": records, **more})
    assert reply.json()["job_id"] == job["id"]
    return reply.json()["results"]


def test_findings_are_those_of_the_python_call(api, job, table):
    local = briareus.analyze(csv(table))
    assert api.items(job, "findings", limit=70, include="all") == [asdict(f) for f in local.findings("all")]
    assert [(f["key"], f["column"]) for f in api.items(job, "findings")] == [("A0137", "total"), ("A0009", "weight")]
    assert (job["summary"]["flagged_rows"], job["summary"]["flagged_cells"]) == (2, {"total": 1, "weight": 1})
    relations = {relation["text"]: relation["share"] for relation in api.items(job, "relations")}
    assert relations == {"total ≈ qty × price": 0.9995, "weight ≈ 0.4 × qty": 0.9995}


def test_the_threshold_and_the_smallest_deviation_move_without_a_refit(api, job):
    everything = api.items(job, "findings", include="all")
    assert api.items(job, "findings", min_score=everything[9]["score"]) == everything[:10]
    assert api.items(job, "findings", min_score=everything[0]["score"]) == everything[:1]
    assert api.items(job, "findings", min_deviation=["weight:2", "total:100"]) == everything[:1]
    assert api.items(job, "findings", column="weight") == everything[1:2]
    path = f"/jobs/{job['id']}/findings"
    assert "'total'" in problem(api.get(path, params={"min_deviation": "totl:1"}), 422, "unknown_column")
    assert "COLUMN:AMOUNT" in problem(api.get(path, params={"min_deviation": "5"}), 422, "invalid_options")


def test_a_job_without_checks_never_reads_as_clean(api):
    job = api.analyze(orders(), {"checks": {"enabled": False}})
    assert (job["summary"]["flagged_rows"], job["summary"]["unchecked_rows"]) == (None, 400)
    problem(api.get(f"/jobs/{job['id']}/findings"), 409, "checks_disabled")
    assert score(api, job, GOOD)[0]["status"] == "unchecked"
    problem(api.submit(orders(), {"reference": job["id"]}, wait=60), 422, "invalid_options")


def test_fitted_rows_score_as_they_did_in_the_job(api, job, table):
    results = score(api, job, *table.head(150).to_dicts())
    assert [cell | {"line": cell["row"] + 1} for row in (136, 8) for cell in results[row]["findings"]] == api.items(
        job, "findings"
    )
    errors = api.items(job, "errors", row=137, order="row")
    fields = ("column", "predicted", "quantile_error")
    assert [[p[f] for f in fields] for p in results[136]["predictions"]] == [[e[f] for f in fields] for e in errors]


def test_a_record_scores_the_same_alone_in_a_batch_and_however_it_is_spelt(api, job):
    wrong = GOOD | {"total": 900}
    alone = score(api, job, wrong)[0]["score"]
    batch = score(api, job, *orders(40).to_dicts(), wrong | {"qty": 4.0}, wrong | {"qty": "4"})
    assert [result["score"] for result in batch[40:]] == [alone, alone]
    loaded = api.analyze(pl.DataFrame([wrong]), {"reference": job["id"]})
    assert api.items(loaded, "findings")[0]["score"] == alone


def test_every_field_of_a_result_is_the_same_alone_and_in_a_batch(api, job):
    records = [*orders(40, seed=5).to_dicts(), GOOD | {"total": 900}, GOOD | {"qty": -1e9}, GOOD | {"price": None}]
    alone = [score(api, job, record)[0] for record in records]
    for place, result in enumerate(alone, 1):
        result["findings"] = [finding | {"row": place, "line": place} for finding in result["findings"]]
    assert score(api, job, *records) == alone


def test_new_values_get_a_result_with_notices(api, job):
    records = [
        GOOD | {"region": "moon"},
        GOOD | {"price": -3},
        GOOD | {"qty": 44, "total": 440, "weight": 17.6},
        dict.fromkeys(GOOD),
        {"qty": 4, "price": 10, "totl": 900},
        GOOD | {"price": ["ten"]},
        GOOD,
    ]
    results = score(api, job, *records)
    statuses = ["normal", "flagged", "normal", "unchecked", "normal", "flagged", "normal"]
    assert [result["status"] for result in results] == statuses
    codes = ["new_label", "beyond_range", "beyond_range", "missing_value", "unknown_field", "unreadable_value"]
    assert [result["notices"][0]["code"] for result in results[:-1]] == codes
    assert "'total'" in results[4]["notices"][0]["message"]
    assert results[-1]["notices"] == []


def test_wilder_values_score_higher_and_predictions_stay_bounded(api, job):
    scores = [result["score"] for result in score(api, job, *(GOOD | {"total": t} for t in (900, 1e4, 1e6, 1e9)))]
    assert scores == sorted(set(scores))
    name = job["summary"]["inputs"][0]
    for prediction in score(api, job, GOOD | {name: 4000})[0]["predictions"]:
        assert prediction["extrapolated"]
        assert prediction["predicted"] < 3 * orders(2000)[prediction["column"]].max()


def test_an_empty_field_can_be_asked_for(api, job):
    (expected,) = score(api, job, GOOD | {"total": None}, expect_missing=True)[0]["expected"]
    assert expected["column"] == "total"
    assert 38.5 < expected["low"] < 40 < expected["high"] < 41.5


@pytest.mark.parametrize(
    ("batch", "verdict", "reason"),
    [
        (orders(1000, 5), "pass", "0 of 1,000 rows are flagged."),
        (spoilt(orders(1000, 5), 3), "warn", "3 of 1,000 rows are flagged, most often for total."),
        (spoilt(orders(1000, 5), 50), "fail", "50 of 1,000 rows are flagged, most often for total; the limit is 1%."),
        (orders().head(0), "fail", "The table has no rows."),
        (orders().drop("total"), "fail", "The table has no column total."),
        (orders().with_columns(total=None), "fail", "total is blank in 400 of 400 rows."),
        (orders().with_columns(pl.col("total") * 100), "fail", "total seems to be in other units"),
        (orders().with_columns(pl.col("weight") * 2.2), "fail", "weight seems to be in other units"),
        (orders().with_columns(extra=1, order="Z" + pl.col("order")), "pass", "0 of 400 rows are flagged."),
    ],
)
def test_a_new_table_gets_a_verdict_with_its_cause(api, job, batch, verdict, reason):
    summary = api.analyze(batch, {"reference": job["id"]})["summary"]
    assert summary["verdict"] == verdict
    assert summary["verdict_reason"].startswith(reason)


def test_the_limits_of_a_verdict_can_be_moved(api, job):
    options = {"reference": job["id"], "verdict": {"warn_above": 0.01, "fail_above": 0.1}}
    verdicts = [api.analyze(spoilt(orders(1000, 5), n), options)["summary"]["verdict"] for n in (3, 50)]
    assert verdicts == ["pass", "warn"]


def test_many_bad_rows_are_paged_and_exported_whole(api, job):
    checked = api.analyze(spoilt(orders(1000, 5), 450), {"reference": job["id"]})
    findings = api.items(checked, "findings", limit=100)
    assert sorted(finding["row"] for finding in findings) == list(range(1, 451))
    exported = pl.read_csv(api.result(checked, "findings.csv"), infer_schema_length=None)
    assert exported.drop("alternatives").to_dicts() == [
        {k: v for k, v in f.items() if k != "alternatives"} for f in findings
    ]
