"""Each key sees only its own, on every route that the OpenAPI document lists."""

import re
import socket

import pytest

from briareus_service.access import is_loopback
from briareus_store import keys, tables
from tests.support import servers
from tests.support.client import Client, problem
from tests.support.servers import briareus
from tests.support.tables import csv, orders

OPEN = {"/healthz", "/readyz"}
NO_SUCH_ID = "0" * 32


@pytest.fixture(scope="module", params=["embedded", "distributed"])
def service(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    options = {"workers": 1, "log": folder / "log"}
    started = servers.embedded(folder, **options) if request.param == "embedded" else servers.distributed(**options)
    with started as running:
        yield running


def new_key(service, owner, **options):
    with servers.database_of(service.env) as database, database.write() as connection:
        return keys.create(connection, owner, **options)


@pytest.fixture(scope="module")
def ann(service):
    with Client(service.url, new_key(service, "ann")) as client:
        yield client


@pytest.fixture(scope="module")
def bob(service):
    with Client(service.url, new_key(service, "bob")) as client:
        yield client


@pytest.fixture(scope="module")
def anns_job(ann):
    job = ann.analyze(orders(), headers={"Idempotency-Key": "nightly"})
    ann.put("/aliases/orders", json={"job_id": job["id"]}).raise_for_status()
    return job


def operations(api):
    paths = api.get(f"{api.url}/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def call(api, method, path, job_id, dataset_id):
    """A request that would be good, were these ids the caller's."""
    address = api.url + path.format(job_id=job_id, dataset_id=dataset_id, name="orders")
    body = {"PUT": {"job_id": job_id}, "POST": {"records": [{"qty": 4}]} if path.endswith("/score") else {}}
    params = {"baseline": job_id} if path.endswith("/comparison") else {}
    return api.request(method, address, json=body.get(method), params=params)


def test_another_keys_ids_get_the_same_404_as_ids_that_never_were(ann, bob, anns_job):
    with_ids = [(method, path) for method, path in operations(bob) if "{" in path]
    assert len(with_ids) >= 18
    for method, path in with_ids:
        absent = problem(call(bob, method, path, NO_SUCH_ID, NO_SUCH_ID), 404, "not_found")
        for name in anns_job["id"], "orders":
            detail = problem(call(bob, method, path, name, anns_job["dataset_id"]), 404, "not_found")
            assert re.sub("'.*'", "", detail) == re.sub("'.*'", "", absent)
    assert ann.job({"id": "orders"}) == anns_job


def test_the_same_requests_find_the_ids_of_their_own_key(ann, anns_job):
    for method, path in operations(ann):
        if "{" in path and method != "DELETE":
            assert call(ann, method, path, "orders", anns_job["dataset_id"]).status_code != 404, path


def test_lists_ids_in_queries_aliases_and_idempotency_keys_are_per_key(service, ann, anns_job):
    with Client(service.url, new_key(service, "cat")) as cat:
        for method, path in operations(cat):
            if method == "GET" and re.fullmatch(r"/v1/\w+", path):
                assert cat.get(cat.url + path).json() == {"items": [], "total": 0, "next_cursor": None}
        problem(cat.get("/jobs", params={"dataset_id": anns_job["dataset_id"]}), 404, "not_found")
        own = cat.analyze(orders(), headers={"Idempotency-Key": "nightly"})
        assert own["id"] != anns_job["id"]
        for name in anns_job["id"], "orders":
            problem(cat.get(f"/jobs/{own['id']}/comparison", params={"baseline": name}), 404, "not_found")
            problem(cat.submit(orders(), {"reference": name}), 404, "not_found")
            problem(cat.post(f"/datasets/{own['dataset_id']}/jobs", json={"reference": name}), 404, "not_found")
        cat.put("/aliases/orders", json={"job_id": own["id"]}).raise_for_status()
        assert [api.job({"id": "orders"})["id"] for api in (ann, cat)] == [anns_job["id"], own["id"]]


@pytest.mark.parametrize("key", [None, "briareus_00000000_wrong"])
def test_every_route_but_the_health_checks_needs_a_valid_key(service, anns_job, key):
    with Client(service.url, key) as stranger:
        for method, path in operations(stranger):
            reply = call(stranger, method, path, anns_job["id"], anns_job["dataset_id"])
            if path in OPEN:
                assert reply.is_success
            else:
                problem(reply, 401, "unauthorized")
                assert reply.headers["www-authenticate"] == "Bearer"


def test_keys_are_neither_stored_nor_logged(service, ann, anns_job):
    secret = ann.headers["Authorization"].rpartition("_")[2]
    ann.get(f"/jobs/{secret}", params={"key": secret})
    with servers.database_of(service.env) as database, database.read() as connection:
        stored = str(connection.execute(tables.api_keys.select()).all())
    assert "ann" in stored
    assert secret not in stored + service.log.read_text()
    assert {"owner": "ann", "job_id": anns_job["id"], "message": "submit_job"}.items() <= next(
        line for line in service.logged() if line.get("status") == 202
    ).items()


def test_a_key_that_has_just_read_a_job_is_refused_once_revoked(tmp_path):
    with servers.embedded(tmp_path, workers=1) as service, Client(service.url, new_key(service, "brief")) as api:
        job = api.analyze(orders())
        assert api.job(job) == api.job(job) == job
        with Client(service.url, "briareus_wrong") as stranger:
            problem(stranger.get(f"/jobs/{job['id']}"), 401, "unauthorized")
        briareus("keys", "revoke", briareus("keys", "list", env=service.env).split()[0], env=service.env)
        problem(api.get(f"/jobs/{job['id']}"), 401, "unauthorized")


def test_the_first_key_closes_a_running_service_and_revoking_it_does_not_reopen_it(tmp_path):
    with servers.embedded(tmp_path, workers=1) as service, Client(service.url) as keyless:
        dataset = keyless.post("/datasets", files={"file": csv(orders())}).json()
        key = briareus("keys", "create", "local", env=service.env)
        problem(keyless.get("/datasets"), 401, "unauthorized")
        assert "--another" in briareus("keys", "create", "local", env=service.env, status=2)
        with Client(service.url, key) as api:
            assert api.get("/datasets", headers={"Host": "briareus.example"}).json()["items"] == [dataset]
            briareus("keys", "revoke", briareus("keys", "list", env=service.env).split()[0], env=service.env)
            problem(api.get("/datasets"), 401, "unauthorized")
        problem(keyless.get("/datasets"), 401, "unauthorized")
        with Client(service.url, new_key(service, "local", another=True)) as successor:
            assert successor.get("/datasets").json()["items"] == [dataset]


def test_without_keys_the_service_refuses_to_listen_beyond_loopback(tmp_path):
    # The port is taken, so nothing would be opened even if the refusal failed.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = "--host", "0.0.0.0", "--port", taken.getsockname()[1], "--data-dir", tmp_path
        assert "briareus keys create" in briareus("serve", *arguments, status=2)
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "localhost.example"]))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Host": "127.0.0.1.site.example:8000", "Origin": "http://127.0.0.1.site.example:8000"},
        {"Origin": "https://site.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
)
def test_without_keys_a_web_page_cannot_use_the_service(embedded_service, headers):
    with Client(embedded_service.url) as api:
        problem(api.get("/jobs", headers=headers), 403, "foreign_origin")
        problem(api.submit(orders(), headers=headers), 403, "foreign_origin")


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_keys_the_services_own_pages_can(embedded_service, host):
    with Client(embedded_service.url) as api:
        assert api.get("/jobs", headers={"Host": host, "Origin": f"http://{host}"}).is_success
