"""Settings, migrations, readiness, limits, metrics and backups."""

import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from alembic import command

import briareus_migrations
from briareus.table.limits import Limits
from briareus_store.settings import Settings
from tests.support import ledger, servers
from tests.support.client import Client, problem
from tests.support.servers import briareus, wait_for
from tests.support.tables import orders

DOCS = Path(__file__).parents[2] / "docs"


def test_the_docs_list_every_setting():
    names = [*(set(Settings.model_fields) - {"limits"}), *(f"limits__{name}" for name in Limits.model_fields)]
    listed = re.findall(r"^\| `BRIAREUS_(\w+)`", (DOCS / "deployment.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in names)


def test_a_bad_setting_is_named_without_its_value():
    error = briareus("migrate", env={"BRIAREUS_DATABASE_URL": "mysql:hunter2"}, status=2)
    assert "database_url" in error
    assert "hunter2" not in error


def test_the_migrations_match_the_tables(database):
    with database.write() as connection:
        command.check(briareus_migrations.config(connection))


def test_migrations_may_run_at_once(env):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: briareus("migrate", env=env), range(3))) == {"The database is up to date."}


@pytest.mark.parametrize("env", ["postgresql"], indirect=True)
def test_readiness_follows_the_schemas_version(env):
    with servers.Api(env=env) as service, Client(service.url) as api:
        for path in f"{service.url}/readyz", "/jobs":
            assert "briareus migrate" in problem(api.get(path), 503, "unavailable")
        with servers.database_of(env) as database:
            briareus_migrations.upgrade(database)
            assert api.get(f"{service.url}/readyz").is_success
            with database.write() as connection:
                connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        assert "newer" in problem(api.get(f"{service.url}/readyz"), 503, "unavailable")


@pytest.fixture(scope="module")
def without_workers(postgres, redis):
    limits = {"MAX_UNFINISHED_JOBS": "2", "MAX_JSON_BYTES": "1000", "LIMITS__UPLOAD_BYTES": "100000"}
    env = servers.migrated(postgres, redis) | {f"BRIAREUS_{name}": value for name, value in limits.items()}
    with servers.Api(env=env) as service, Client(service.url) as api:
        yield service, api


def test_a_full_queue_answers_429_until_it_has_room(without_workers):
    _, api = without_workers
    queued = [api.submit(orders()).json() for _ in range(2)]
    refused = api.submit(orders())
    problem(refused, 429, "queue_full")
    assert int(refused.headers["retry-after"]) > 0
    assert api.metrics()['briareus_jobs{status="queued"}'] == api.metrics()['briareus_steps{state="waiting"}'] == 2
    for job in queued:
        api.delete(f"/jobs/{job['id']}")
    api.delete(f"/jobs/{api.submit(orders()).raise_for_status().json()['id']}")


def test_a_body_over_its_limit_is_a_problem(without_workers):
    _, api = without_workers
    for size in 100_001, 2 * 2**20:
        assert "100,000 bytes" in problem(api.submit(bytes(size)), 413, "limit_exceeded")
        problem(api.post("/datasets", files={"file": bytes(size)}), 413, "limit_exceeded")
    problem(api.put("/aliases/a", json={"job_id": "x" * 1000}), 413, "limit_exceeded")
    json = {"Content-Type": "application/json"}
    problem(api.put("/aliases/a", content=iter([b" " * 1001]), headers=json), 413, "limit_exceeded")


def test_200_waiting_clients_hold_no_connection_and_block_no_read(without_workers):
    service, api = without_workers
    job = api.submit(orders()).json()
    with ExitStack() as stack, psycopg.connect(service.env["BRIAREUS_DATABASE_URL"], autocommit=True) as sql:
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", service.port), 60)) for _ in range(200)]
        for client in clients:
            client.sendall(f"GET /v1/jobs/{job['id']}?wait=600 HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        wait_for(lambda: api.metrics()["briareus_waiting_clients"] == 200)
        assert api.get("/jobs", params={"status": "queued"}).json()["items"] == [job]
        in_use = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state <> 'idle'"
        assert sql.execute(in_use).fetchone()[0] < 5
        api.post(f"/jobs/{job['id']}/cancel")
        assert all(b'"cancelled"' in stack.enter_context(client.makefile("rb")).read() for client in clients)


def test_the_first_job_after_an_install_says_that_kernels_are_compiling(tmp_path):
    no_kernels = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    with servers.embedded(tmp_path, workers=1, env=no_kernels) as service, Client(service.url) as api:
        job = api.submit(orders()).json()
        wait_for(lambda: api.job(job)["stage"] == "compiling kernels")
        assert api.job(job)["status"] == "running"


def test_metrics_count_steps_jobs_and_requests(api):
    before = api.metrics()
    api.analyze(orders())
    api.submit(orders(3), wait=180)
    added = api.metrics() - before
    assert added['briareus_jobs_ended_total{status="succeeded"}'] >= 1
    assert added['briareus_failures_total{code="too_few_rows"}'] == 1
    assert added['briareus_step_seconds_count{stage="summarise"}'] >= 1
    assert added['briareus_step_seconds_sum{stage="summarise"}'] > 0
    assert added['briareus_request_seconds_count{operation="submit_job",status="202"}'] == 1


def test_a_backup_taken_during_a_job_restores_and_the_job_finishes(env, tmp_path, request):
    with servers.database_of(env) as database:
        briareus_migrations.upgrade(database)
        finished = ledger.submit(database, owner="local")
        ledger.drain(database)
        interrupted = ledger.submit(database, owner="local")
        ledger.compute(database, ledger.claim(database)).commit(0)
        ledger.claim(database, lease_seconds=0)
        if url := env.get("BRIAREUS_DATABASE_URL"):
            restored = env | {"BRIAREUS_DATABASE_URL": request.getfixturevalue("postgres").new_database()}
            dump, restore = map(servers.program, ("pg_dump", "pg_restore"))
            subprocess.run([dump, "--format=custom", "--file", tmp_path / "dump", url], check=True)
            into = "--dbname", restored["BRIAREUS_DATABASE_URL"]
            subprocess.run([restore, "--no-owner", "--single-transaction", *into, tmp_path / "dump"], check=True)
        else:
            restored = {"BRIAREUS_DATA_DIR": str(tmp_path / "backup")}
            briareus("backup", tmp_path / "backup", env=env)
    with ExitStack() as stack:
        if url:
            stack.enter_context(servers.celery_worker(restored, 1))
        api = stack.enter_context(Client(stack.enter_context(servers.Api("--workers", 1, env=restored)).url))
        assert api.job(dict(interrupted), wait=180)["status"] == "succeeded"
        assert api.result(dict(interrupted), "errors.csv") == api.result(dict(finished), "errors.csv")


def test_an_operator_is_told_why_the_database_refuses(postgres, redis):
    env = {"BRIAREUS_DATABASE_URL": postgres.url("absent"), "BRIAREUS_BROKER_URL": redis.url}
    assert 'database "absent" does not exist' in briareus("migrate", env=env, status=2)
