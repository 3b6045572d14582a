"""With `gate=true`, only a finished pass or warn is 2xx."""

import gzip
from uuid import uuid4

import pytest

from tests.support.client import problem
from tests.support.tables import csv, orders, with_bad_order


@pytest.fixture(scope="module")
def against(api):
    api.put("/aliases/gate", json={"job_id": api.analyze(orders())["id"]}).raise_for_status()
    return {"reference": "gate"}


def batch(bad_rows):
    table = orders(1000, seed=1)
    for row in range(1, bad_rows + 1):
        table = with_bad_order(table, 10 * row)
    return table


@pytest.mark.parametrize(("bad_rows", "verdict"), [(0, "pass"), (3, "warn")])
def test_a_pass_or_a_warning_opens_the_gate(api, against, bad_rows, verdict):
    job = api.submit(batch(bad_rows), against, gate=True).raise_for_status().json()
    assert (job["status"], job["summary"]["verdict"]) == ("succeeded", verdict)
    assert job["options"]["reference"] == api.job({"id": "gate"})["id"]


@pytest.mark.parametrize("table", [batch(50), batch(0).drop("total"), batch(0).head(0)])
def test_a_failing_verdict_has_a_status_of_its_own(api, against, table):
    reply = api.submit(table, against, gate=True)
    job = api.job({"id": reply.json()["job_id"]})
    assert problem(reply, 412, "verdict_fail") == job["summary"]["verdict_reason"]


def test_an_expired_wait_keeps_the_gate_shut_and_can_be_resumed(api, against):
    key, table = {"Idempotency-Key": str(uuid4())}, orders(100_000, seed=1)
    options = against | {"verdict": {"fail_above": 1}}
    expired = api.submit(table, options, gate=True, wait=0.0001, headers=key)
    problem(expired, 408, "wait_expired")
    assert api.submit(table, options, gate=True, headers=key).json()["id"] == expired.json()["job_id"]


def test_nothing_but_a_verdict_opens_the_gate(api, against):
    assert "reference" in problem(api.submit(orders(), gate=True), 422, "invalid_options")
    assert "'gate'" in problem(api.submit(orders(), against, gated=True), 422, "invalid_request")
    problem(api.submit(orders(), {"reference": "absent"}, gate=True), 404, "not_found")
    problem(api.submit(gzip.compress(csv(orders()))[:500], against, gate=True), 422, "unreadable_file")
