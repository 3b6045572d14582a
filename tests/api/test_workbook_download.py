import io
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from tests.support.client import problem
from tests.support.tables import orders, with_bad_order

BUILT = 'briareus_step_seconds_count{stage="workbook"}'


def test_a_worker_builds_the_workbook_once_and_leaves_the_job_as_it_was(api):
    table = with_bad_order()
    job, before = api.analyze(table), api.metrics()[BUILT]
    with ThreadPoolExecutor(3) as pool:
        (content,) = set(pool.map(lambda _: api.result(job, "findings.xlsx"), range(3)))
    assert api.result(job, "findings.xlsx", wait=0) == content
    assert (api.metrics()[BUILT], api.job(job)) == (before + 1, job)
    sheet = pl.read_excel(io.BytesIO(content), infer_schema_length=None)
    assert sheet["total"].to_list() == table["total"].to_list()
    assert sheet.drop_nulls("Briareus findings")["order"].to_list() == ["A0137"]

    api.delete(f"/datasets/{job['dataset_id']}")
    problem(api.get(f"/jobs/{job['id']}/findings.xlsx"), 409, "dataset_deleted")


def test_a_workbook_of_several_chunks_can_be_fetched_after_the_wait_ran_out(api):
    job = api.analyze(orders(40_000))
    early = api.get(f"/jobs/{job['id']}/findings.xlsx", params={"wait": 0})
    assert "still being built" in problem(early, 503, "unavailable")
    content = api.result(job, "findings.xlsx")
    assert len(content) > 2**20
    assert pl.read_excel(io.BytesIO(content), columns=["order"]).height == 40_000


def test_a_job_without_checks_has_no_workbook(api):
    job = api.analyze(orders(), {"checks": {"enabled": False}})
    problem(api.get(f"/jobs/{job['id']}/findings.xlsx"), 409, "checks_disabled")
