"""Real processes killed, frozen and starved. benchmarks/faults.py runs the long form of the streams."""

import os
import resource
import signal

import psutil
import psycopg
import pytest

from tests.support import faults, servers
from tests.support.client import Client, problem
from tests.support.misbehaving.sitecustomize import WAITS_FOR_A_FILE
from tests.support.servers import wait_for
from tests.support.tables import orders

SHORT_LEASE = {"BRIAREUS_LEASE_SECONDS": "3"}
HELD = {"seed": WAITS_FOR_A_FILE}


@pytest.fixture(scope="module")
def cluster(misbehaving, tmp_path_factory):
    with servers.Cluster((1, 1), SHORT_LEASE | misbehaving, tmp_path_factory.mktemp("logs") / "log") as started:
        yield started


@pytest.fixture
def api(cluster, marks):
    for mark in marks.iterdir():
        mark.unlink()
    with Client(cluster.api.url) as client:
        yield client


def holders(marks):
    """The processes that have begun the held step."""
    return {int(mark.suffix[1:]) for mark in marks.glob(f"{WAITS_FOR_A_FILE}.*")}


def worker_of(cluster, pid):
    return next(worker for worker in cluster.workers if psutil.Process(pid).ppid() == worker.popen.pid)


def unavailable(reply):
    assert int(reply.headers["retry-after"]) > 0
    return problem(reply, 503, "unavailable")


def test_a_cluster_loses_and_repeats_nothing_under_every_kind_of_fault(cluster):
    outcome = faults.run(cluster.api.url, faults.cluster_faults(cluster), 20, 10, seed=1, longest_seconds=1)
    assert (outcome.accepted, outcome.lost, outcome.duplicated, outcome.different) == (20, 0, 0, 0)


def test_the_embedded_service_loses_and_repeats_nothing_under_every_kind_of_fault(tmp_path):
    with servers.embedded(tmp_path, env=SHORT_LEASE) as service:
        outcome = faults.run(service.url, faults.embedded_faults(service), 9, 3, seed=1, longest_seconds=1)
    assert (outcome.accepted, outcome.lost, outcome.duplicated, outcome.different) == (9, 0, 0, 0)


def test_workers_take_over_from_a_frozen_one_with_no_api_running(cluster, api, marks):
    job = api.submit(orders(), HELD).json()
    (first,) = wait_for(lambda: holders(marks))
    with worker_of(cluster, first).frozen(), cluster.api.frozen():
        wait_for(lambda: holders(marks) - {first})
        (marks / "go").touch()
        with psycopg.connect(cluster.env["BRIAREUS_DATABASE_URL"], autocommit=True) as sql:
            ended = "SELECT finished_at FROM jobs WHERE id = %s AND status = 'succeeded'"
            wait_for(lambda: sql.execute(ended, [job["id"]]).fetchone())
    finished = api.job(job)
    api.analyze(orders())
    assert api.job(job) == finished


def test_sigterm_hands_a_running_step_to_another_worker(cluster, api, marks):
    lost = 'briareus_workers_lost_total{stage="select"}'
    before, job = api.metrics()[lost], api.submit(orders(), HELD).json()
    (first,) = wait_for(lambda: holders(marks))
    worker = worker_of(cluster, first)
    worker.popen.send_signal(signal.SIGTERM)
    assert worker.popen.wait(60) == 0
    wait_for(lambda: holders(marks) - {first})
    (marks / "go").touch()
    assert api.job(job, wait=180)["status"] == "succeeded"
    assert api.metrics()[lost] == before
    worker.start()


def test_an_unreachable_database_gives_503_and_costs_a_waiting_job_nothing(cluster, api, marks):
    job = api.submit(orders(), HELD).json()
    wait_for(lambda: holders(marks))
    stored = api.get("/datasets").json()["total"]
    with cluster.postgres.killed():
        (marks / "go").touch()
        for reply in api.submit(orders()), api.get(f"/jobs/{job['id']}"), api.get(f"{api.url}/readyz"):
            assert "127.0.0.1" not in unavailable(reply)
        assert api.get(f"{api.url}/healthz").is_success
    assert api.job(job, wait=180)["status"] == "succeeded"
    assert api.get("/datasets").json()["total"] == stored


def test_workers_outlive_redis_restarts(cluster, api):
    """What Celery's pin is for; see docs/deployment.md."""
    for _ in range(int(os.environ.get("REDIS_RESTARTS", 1))):
        with cluster.redis.killed():
            job = api.submit(orders()).raise_for_status().json()
        assert api.job(job, wait=60)["status"] == "succeeded"
        assert [worker.popen.poll() for worker in cluster.workers] == [None, None]


def test_a_job_is_accepted_while_redis_is_frozen(cluster, api):
    with cluster.redis.frozen():
        job = api.submit(orders()).raise_for_status().json()
    assert api.job(job, wait=180)["status"] == "succeeded"


def test_a_full_postgres_disk_gives_503_and_no_half_stored_job(cluster, api):
    counts = "SELECT (SELECT count(*) FROM jobs), (SELECT count(*) FROM datasets), (SELECT count(*) FROM upload_chunks)"
    with psycopg.connect(cluster.env["BRIAREUS_DATABASE_URL"], autocommit=True) as sql:
        before = sql.execute(counts).fetchone()
        sql.execute("""
            CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER no_room BEFORE INSERT ON upload_chunks FOR EACH ROW WHEN (NEW.chunk = 9)
            EXECUTE FUNCTION no_room()
        """)
        unavailable(api.submit(bytes(12 * 2**20)))
        wait_for(lambda: sql.execute(counts).fetchone() == before)
        sql.execute("DROP FUNCTION no_room CASCADE")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's files, which needs Linux")
def test_a_full_local_disk_gives_503_and_no_half_stored_job(tmp_path):
    with servers.embedded(tmp_path, workers=1) as service, Client(service.url) as api:
        limit = resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE, (1_200_000, limit[1]))
        assert "no room" in unavailable(api.submit(os.urandom(2_000_000)))
        assert "database" in unavailable(api.submit(os.urandom(1_100_000)))
        assert api.get("/datasets").json()["total"] == api.get("/jobs").json()["total"] == 0
        resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE, limit)
        api.analyze(orders())
