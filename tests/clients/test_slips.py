"""The slips that a newcomer makes with curl are answered with their cure."""

import pytest

from tests.support.client import Client, problem
from tests.support.tables import csv, orders

JSON, FORM = {"Content-Type": "application/json"}, {"Content-Type": "application/x-www-form-urlencoded"}
TABLE = {"file": csv(orders())}


@pytest.fixture(scope="module")
def local(embedded_service):
    with Client(embedded_service.url) as api:
        yield api


@pytest.fixture(scope="module")
def job(local):
    return local.analyze(orders())


@pytest.mark.parametrize(
    ("path", "sent", "code", "cure"),
    [
        ("/jobs/{id}/score", {"content": '{"records": []}', "headers": FORM}, "invalid_request", "--json"),
        ("/jobs/{id}/score", {"content": '{"records": [,]}', "headers": JSON}, "invalid_request", "at character 13"),
        ("/jobs/{id}/score", {"json": {"qty": 4}}, "invalid_request", '{"records": ['),
        ("/jobs/{id}/score", {"json": [{"qty": 4}]}, "invalid_request", '{"records": ['),
        ("/jobs", {"files": {"file": (None, "orders.csv")}}, "invalid_request", "-F file=@"),
        ("/jobs", {"content": TABLE["file"], "headers": FORM}, "invalid_request", "-F file=@"),
        ("/jobs", {"files": TABLE, "data": {"reference": "orders"}}, "invalid_request", '{"reference": ...}'),
        ("/jobs?reference=orders", {"files": TABLE}, "invalid_request", '{"reference": ...}'),
    ],
)
def test_a_wrong_request_names_its_cure(local, job, path, sent, code, cure):
    assert cure in problem(local.post(path.format(**job), **sent), 422, code)


def test_a_wrong_path_or_method_points_to_the_list(local, job):
    assert "/docs" in problem(local.get(f"/jobs/{job['id']}/finding"), 404, "not_found")
    assert "/docs" in problem(local.get(f"/jobs/{job['id']}/score"), 405, "method_not_allowed")
