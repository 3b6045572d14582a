"""Retried submissions, and the ways to follow a job."""

import json
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from tests.support.client import problem
from tests.support.tables import orders


def events(api, job):
    with api.stream("GET", f"/jobs/{job['id']}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        return [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]


def test_a_retried_submit_returns_the_same_job_and_stores_nothing_more(api):
    key, before = {"Idempotency-Key": str(uuid4())}, api.get("/datasets").json()["total"]
    with ThreadPoolExecutor(4) as pool:
        (job_id,) = set(pool.map(lambda _: api.submit(orders(), headers=key).json()["id"], range(4)))
    assert api.analyze(orders(), {"seed": 0}, headers=key)["id"] == job_id
    assert api.get("/datasets").json()["total"] == before + 1
    for table, options in (orders(seed=1), {}), (orders(), {"seed": 1}):
        assert job_id in problem(api.submit(table, options, headers=key), 422, "idempotency_key_reused")


def test_a_retried_start_returns_the_same_job(api):
    path, key = f"/datasets/{api.analyze(orders())['dataset_id']}/jobs", {"Idempotency-Key": str(uuid4())}
    first, again, other = (api.post(path, headers=headers).json()["id"] for headers in (key, key, {}))
    assert first == again != other


def test_a_stray_parameter_is_refused(api):
    assert "'wait'" in problem(api.submit(orders(), wiat=5), 422, "invalid_request")
    reply = api.post("/jobs", files={"file": b"a\n1\n"}, data={"gate": "true"})
    assert "address" in problem(reply, 422, "invalid_request")


def test_events_follow_a_job_to_its_end(api):
    job = api.submit(orders(60_000)).json()
    seen = events(api, job)
    assert seen[-1] == api.job(job)
    assert (seen[0]["finished_at"], seen[-1]["status"]) == (None, "succeeded")
    progress = [event["progress"] for event in seen]
    assert progress == sorted(progress)
    assert events(api, job) == seen[-1:]
    problem(api.get("/jobs/absent/events"), 404, "not_found")
