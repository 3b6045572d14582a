import httpx
import polars as pl
import pytest

from tests.support import servers
from tests.support.client import Client, problem
from tests.support.tables import csv, orders


def test_a_job_is_accepted_at_once_and_can_be_waited_for(api):
    reply = api.submit(orders(), filename="orders.csv")
    assert reply.status_code == 202
    assert reply.json()["status"] == "queued"
    assert reply.headers["location"] == f"/v1/jobs/{reply.json()['id']}"

    job = api.get(f"/jobs/{reply.json()['id']}", params={"wait": 180}).json()
    assert (job["status"], job["progress"], job["stage"], job["filename"]) == ("succeeded", 1, None, "orders.csv")
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["summary"]["rows"] == 400
    assert "price" in job["summary"]["inputs"]
    assert "total" in job["summary"]["outputs"]


def test_a_dataset_serves_many_jobs(api):
    reply = api.post("/datasets", files={"file": ("orders.csv", csv(orders()))})
    assert reply.status_code == 201
    dataset = reply.json()
    assert api.get(f"/datasets/{dataset['id']}").json() == dataset
    assert api.get("/datasets").json()["items"][0] == dataset

    path = f"/datasets/{dataset['id']}/jobs"
    first = api.post(path, params={"wait": 180}).json()
    second = api.post(path, params={"wait": 180}, json={"selection": {"max_inputs": 1}}).json()
    assert [len(job["summary"]["inputs"]) for job in (first, second)] == [2, 1]

    page = api.get("/jobs", params={"dataset_id": dataset["id"], "limit": 1}).json()
    assert (page["items"], page["total"]) == ([second], 2)
    page = api.get("/jobs", params={"dataset_id": dataset["id"], "cursor": page["next_cursor"]}).json()
    assert (page["items"], page["next_cursor"]) == ([first], None)


def test_deleting_a_dataset_keeps_models_and_removes_rows(api):
    job = api.analyze(orders())
    assert api.delete(f"/datasets/{job['dataset_id']}").status_code == 204
    problem(api.get(f"/datasets/{job['dataset_id']}"), 404, "not_found")
    problem(api.get(f"/jobs/{job['id']}/errors"), 409, "dataset_deleted")
    assert len(api.items(job, "models")) == 2


def test_deleting_a_job_keeps_its_dataset(api):
    job = api.analyze(orders())
    assert api.delete(f"/jobs/{job['id']}").status_code == 204
    problem(api.get(f"/jobs/{job['id']}/models"), 404, "not_found")
    assert api.get(f"/datasets/{job['dataset_id']}").is_success


def test_a_cancelled_job_has_no_results_and_blocks_no_other(api):
    job = api.submit(orders(200_000)).json()
    assert "wait" in problem(api.get(f"/jobs/{job['id']}/models"), 409, "results_not_ready")
    assert api.post(f"/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
    finished = api.analyze(orders())
    assert api.get(f"/jobs/{job['id']}").json()["status"] == "cancelled"
    problem(api.post(f"/jobs/{finished['id']}/cancel"), 409, "conflict")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"selction": {}}, "The nearest is 'selection'"),
        ({"model": {"pruner": "best"}}, "options.model.pruner: Input should be 'balanced' or 'accuracy'"),
        ({"seed": float("nan")}, "options.seed"),
        ([1], "options"),
    ],
)
def test_bad_options_are_refused_at_once_and_store_nothing(api, options, expected):
    before = api.get("/datasets").json()["total"]
    assert expected in problem(api.submit(orders(), options), 422, "invalid_options")
    assert api.get("/datasets").json()["total"] == before


def test_bad_requests_are_problems(api):
    assert "empty" in problem(api.submit(b""), 422, "unreadable_file")
    assert "file" in problem(api.post("/jobs"), 422, "invalid_request")
    assert "limit" in problem(api.get("/jobs", params={"limit": 0}), 422, "invalid_request")
    problem(api.get("/jobs", params={"cursor": "nonsense"}), 422, "invalid_cursor")
    problem(api.get("/jobs/a%00b"), 404, "not_found")
    problem(api.get("/nowhere"), 404, "not_found")


@pytest.mark.parametrize(
    ("table", "options", "code", "expected"),
    [
        (orders(), {"columns": {"totl": {"role": "output"}}}, "unknown_column", "The nearest is 'total'"),
        (orders(3), {}, "too_few_rows", "at least 20"),
        (pl.DataFrame({"a": [1] * 50, "b": ["x"] * 50}), {}, "nothing_to_model", "Nothing to model"),
    ],
)
def test_a_failed_job_answers_its_waiting_caller_with_the_cause(api, table, options, code, expected):
    reply = api.submit(table, options, wait=180)
    assert expected in problem(reply, 422, code)
    job = api.get(f"/jobs/{reply.json()['job_id']}").json()
    assert (job["status"], job["error"]["code"]) == ("failed", code)


def test_an_accepted_job_survives_a_killed_service(tmp_path):
    with servers.embedded(tmp_path, workers=1) as service, Client(service.url) as api:
        job = api.submit(orders(50_000)).json()
        servers.wait_for(lambda: api.get(f"/jobs/{job['id']}").json()["status"] == "running")
        service.kill()
        service.start()
        assert api.get(f"/jobs/{job['id']}", params={"wait": 180}).json()["status"] == "succeeded"
        assert api.result(job, "errors", column="total")["total"] == 50_000


def test_the_docs_need_no_other_host(embedded_service):
    with httpx.Client(base_url=embedded_service.url, trust_env=False) as http:
        page = http.get("/docs").text
        assert "swagger-ui" in page
        assert "//" not in page.replace("<!DOCTYPE", "")
        operations = [op for path in http.get("/openapi.json").json()["paths"].values() for op in path.values()]
    assert {"submit_job", "list_errors"} <= {operation["operationId"] for operation in operations}
