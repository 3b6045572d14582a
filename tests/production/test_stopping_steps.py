"""Steps that crash, hang or fail, in real workers of both kinds."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from briareus_store.ledger import MAX_LOSSES
from tests.support import servers
from tests.support.client import Client, problem
from tests.support.misbehaving.sitecustomize import (
    KILLS_ITS_PROCESS,
    PANICS,
    QUOTES_ITS_CELLS,
    SPINS_IN_A_KERNEL,
    WAITS_FOR_A_FILE,
)
from tests.support.servers import wait_for
from tests.support.tables import edited, orders

# The lease is long so that nothing here can owe its recovery to one running out.
SETTINGS = {"BRIAREUS_STEP_SECONDS": "6", "BRIAREUS_LEASE_SECONDS": "600"}


@pytest.fixture(scope="module", params=["embedded", "distributed"])
def service(request, misbehaving, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    options = {"env": misbehaving | SETTINGS, "log": folder / "log"}
    started = servers.embedded(folder, **options) if request.param == "embedded" else servers.distributed(**options)
    with started as running:
        yield running


@pytest.fixture
def api(service, marks):
    for mark in marks.iterdir():
        mark.unlink()
    with Client(service.url) as client:
        yield client


def began(marks, seed):
    return [int(mark.suffix[1:]) for mark in marks.glob(f"{seed}.*")]


def test_a_step_that_keeps_killing_its_process_fails_only_its_own_job(api, marks):
    poison = api.submit(orders(), {"seed": KILLS_ITS_PROCESS}).json()
    others = [api.submit(orders(seed=seed)).json() for seed in range(3)]
    error = api.job(poison, wait=180)["error"]
    assert error["code"] == "worker_lost"
    assert "select stage" in error["detail"]
    assert len(began(marks, KILLS_ITS_PROCESS)) == MAX_LOSSES
    assert [api.job(job, wait=180)["status"] for job in others] == ["succeeded"] * 3


def test_cancelling_and_the_time_limit_each_stop_a_kernel(api, marks):
    cancelled, overdue = (api.submit(orders(), {"seed": SPINS_IN_A_KERNEL}).json() for _ in range(2))
    wait_for(lambda: len(began(marks, SPINS_IN_A_KERNEL)) == 2)
    assert api.post(f"/jobs/{cancelled['id']}/cancel").json()["status"] == "cancelled"
    error = api.job(overdue, wait=180)["error"]
    assert (error["code"], "BRIAREUS_STEP_SECONDS" in error["detail"]) == ("time_limit", True)
    wait_for(lambda: not any(map(psutil.pid_exists, began(marks, SPINS_IN_A_KERNEL))))
    assert (api.job(cancelled)["status"], api.job(cancelled)["error"]) == ("cancelled", None)


def test_a_fault_shows_no_cells_to_the_caller_or_the_log(service, api):
    table = edited(orders(), 1, region="confidential")
    reply = api.submit(table, {"seed": QUOTES_ITS_CELLS}, wait=180, headers={"X-Request-ID": "mine-1"})
    assert "select stage" in problem(reply, 500, "internal_error")
    assert reply.headers["x-request-id"] == "mine-1"

    def lines():
        found = [line for line in service.logged() if line.get("job_id") == reply.json()["job_id"]]
        return len(found) == 2 and {line["logger"].partition(".")[0]: line for line in found}

    logged = wait_for(lines)
    assert (logged["briareus_service"]["request_id"], logged["briareus_service"]["status"]) == ("mine-1", 500)
    (exception,) = logged["briareus_worker"]["exceptions"]
    assert (exception["type"], exception["frames"][-1].split()[-1]) == ("ValueError", "misbehave")
    assert "confidential" not in service.log.read_text() + reply.text
    assert api.metrics()['briareus_failures_total{code="internal_error"}'] == 1


def test_a_panic_in_polars_is_logged_like_any_fault(service, api):
    assert "select stage" in problem(api.submit(orders(), {"seed": PANICS}, wait=180), 500, "internal_error")
    wait_for(lambda: "PanicException" in service.log.read_text())
    assert "panicked" not in service.log.read_text()


def test_stopping_answers_waiting_clients_and_loses_no_job(service, api, marks):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(api.submit, orders(), {"seed": WAITS_FOR_A_FILE}, wait=600)
        wait_for(lambda: began(marks, WAITS_FOR_A_FILE))
        service.stop()
        reply = waiting.result()
    assert (reply.status_code, reply.json()["status"]) == (202, "running")
    (marks / "go").touch()
    service.start()
    assert api.job(reply.json(), wait=180)["status"] == "succeeded"
