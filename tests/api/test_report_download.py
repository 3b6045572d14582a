from concurrent.futures import ThreadPoolExecutor

import briareus
from tests.support.client import problem
from tests.support.reports import data_of
from tests.support.tables import csv, orders, with_bad_order

BUILT = 'briareus_step_seconds_count{stage="report"}'


def test_a_worker_builds_the_report_once_and_it_is_the_one_that_python_gives(api):
    table = with_bad_order(orders(9000))
    job, before = api.analyze(table), api.metrics()[BUILT]
    with ThreadPoolExecutor(4) as pool:
        workbook, *pages = pool.map(lambda path: api.result(job, path), ["findings.xlsx", *["report"] * 3])
    assert workbook.startswith(b"PK")
    assert len(set(pages)) == 1
    assert (api.metrics()[BUILT], api.job(job)) == (before + 1, job)
    assert data_of(pages[0].decode()) == data_of(briareus.analyze(csv(table)).report())


def test_the_report_loses_its_rows_with_the_dataset_as_an_imported_model_has_none(api):
    job = api.analyze(with_bad_order())
    reply = api.get(f"/jobs/{job['id']}/report")
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'sha256-")
    assert data_of(reply.text)["findings"][0]["key"] == "A0137"

    imported = api.post("/models", json=api.result(job, "model")).json()
    api.delete(f"/datasets/{job['dataset_id']}")
    bare = data_of(api.result(job, "report").decode())
    assert bare == data_of(api.result(imported, "report").decode())
    assert [model["column"] for model in bare["models"]] == job["summary"]["outputs"]
    assert "A0" not in str(bare)
    assert not any("cells" in column for column in bare["columns"])


def test_a_failed_job_has_no_report(api):
    failed = api.submit(orders(5), wait=60).json()
    problem(api.get(f"/jobs/{failed['job_id']}/report"), 409, "results_not_ready")


def test_jobs_without_checks_or_without_rows_have_reports(api):
    unchecked = api.analyze(orders(), {"checks": {"enabled": False}})
    assert b"No cells were checked" in api.result(unchecked, "report")
    empty = api.analyze(orders().head(0), {"reference": api.analyze(orders())["id"]})
    assert b"This table fails" in api.result(empty, "report")
