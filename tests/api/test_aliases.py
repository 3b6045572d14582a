from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import problem
from tests.support.tables import manual, orders


@pytest.fixture(scope="module")
def two_jobs(api):
    return [api.analyze(orders(), manual(*inputs)) for inputs in (["qty"], ["qty", "price"])]


def point(api, name, job):
    return api.put(f"/aliases/{name}", json={"job_id": job["id"]})


def test_an_alias_works_wherever_its_jobs_id_does(api, two_jobs):
    first, second = two_jobs
    alias = point(api, "orders.v1", first).json()
    assert api.get("/aliases/orders.v1").json() == alias
    assert alias in api.get("/aliases").json()["items"]
    named = {"id": "orders.v1"}
    assert api.job(named) == first
    for path in "models", "errors.csv":
        assert api.result(named, path) == api.result(first, path)
    by_alias, by_id = (api.result(second, "comparison", baseline=name) for name in ("orders.v1", first["id"]))
    assert by_alias == by_id
    assert point(api, "orders.v2", named).json()["job_id"] == first["id"]


def test_a_named_job_cannot_be_deleted(api):
    job = api.analyze(orders())
    point(api, "kept", job)
    for name in job["id"], "kept":
        assert "kept" in problem(api.delete(f"/jobs/{name}"), 409, "conflict")
    assert api.delete("/aliases/kept").status_code == 204
    problem(api.get("/jobs/kept"), 404, "not_found")
    problem(api.delete("/aliases/kept"), 404, "not_found")
    assert api.delete(f"/jobs/{job['id']}").status_code == 204


def test_an_alias_needs_a_succeeded_job_and_a_plain_name(api, two_jobs):
    failed = {"id": api.submit(orders(3), wait=180).json()["job_id"]}
    problem(point(api, "broken", failed), 409, "results_not_ready")
    problem(point(api, "absent", {"id": "no\0such"}), 404, "not_found")
    problem(point(api, "two words", two_jobs[0]), 422, "invalid_request")
    problem(point(api, two_jobs[1]["id"], two_jobs[0]), 422, "invalid_options")


def test_an_alias_moves_at_once_and_is_never_absent(api, two_jobs):
    point(api, "moving", two_jobs[0])
    whole = [api.result(job, "selection") for job in two_jobs]
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda _: api.result({"id": "moving"}, "selection"), range(80))
        for job in two_jobs * 10:
            point(api, "moving", job).raise_for_status()
            assert api.job({"id": "moving"}) == job
        assert all(selection in whole for selection in seen)


def test_naming_and_deleting_a_job_at_once_never_both_succeed(api):
    with ThreadPoolExecutor(2) as pool:
        for number, job in enumerate([api.analyze(orders(40)) for _ in range(4)]):
            racing = pool.submit(point, api, f"race{number}", job), pool.submit(api.delete, f"/jobs/{job['id']}")
            assert [future.result().status_code for future in racing] in ([200, 409], [404, 204])
