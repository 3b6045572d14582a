"""One worker against two; what each part spends; 200 waiting clients; and the API's memory.

Run with `python -m benchmarks.scaling_out`. It needs Linux, PostgreSQL's and Redis's programs, and the `test` extra.
A worker here is one process held to one core. The API, the databases and this client share those cores.
"""

import argparse
import contextlib
import os
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import psycopg

from benchmarks.harness import print_table, related, timed
from tests.support import servers
from tests.support.client import Client

WAITING_CLIENTS = 200


@contextlib.contextmanager
def worker_on(core, cluster, log):
    pin = partial(os.sched_setaffinity, 0, {sorted(os.sched_getaffinity(0))[core]})
    command = servers.BRIAREUS, "worker", "--workers", 1
    with servers.Process(*command, env=cluster.env, log=log, preexec_fn=pin, stdout=subprocess.DEVNULL) as worker:
        servers.wait_until_warm(log, 1)
        yield worker


def cpu_seconds(*programs):
    processes = [process for own in programs for process in (psutil.Process(own.popen.pid), *own.children())]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def run_jobs(api, datasets):
    jobs = [api.post(f"/datasets/{dataset['id']}/jobs").json() for dataset in datasets]
    ended = [api.job(job, wait=600) for job in reversed(jobs)]
    assert all(job["status"] == "succeeded" for job in ended)
    return ended[0]


def scale_out(cluster, api, folder, given):
    def upload(rows, seed=0):
        return api.post(
            "/datasets", files={"file": pl.from_pandas(related(rows, seed=seed)).write_csv().encode()}
        ).json()

    loads = {
        f"{given.jobs} jobs of 5,000 rows": [upload(5000, seed) for seed in range(given.jobs)],
        f"one job of {given.rows:,} rows": [upload(given.rows)],
    }
    speed, costs, stages = {name: {"load": name} for name in loads}, [], {}
    with contextlib.ExitStack() as stack:
        workers = []
        for core, label in enumerate(["one worker (s)", "two workers (s)"]):
            workers.append(stack.enter_context(worker_on(core, cluster, folder / f"worker{core}")))
            parts = {
                "workers": workers,
                "PostgreSQL": [cluster.postgres],
                "API": [cluster.api],
                "Redis": [cluster.redis],
            }
            for name, datasets in loads.items():
                metrics, before = api.metrics(), {part: cpu_seconds(*own) for part, own in parts.items()}
                job, speed[name][label] = timed(partial(run_jobs, api, datasets), clock=time.perf_counter)
                if core == 0:
                    spent = {
                        f"{part} (s)": (cpu_seconds(*own) - before[part]) / len(datasets) for part, own in parts.items()
                    }
                    costs.append({"load": name, **spent})
                    for sample, seconds in (api.metrics() - metrics).items():
                        if sample.startswith("briareus_step_seconds_sum"):
                            stage = sample.split('"')[1]
                            stages.setdefault(stage, {"stage": stage})[name] = seconds / len(datasets)
        small, huge = loads.values()
        running = api.post(f"/datasets/{huge[0]['id']}/jobs").json()
        servers.wait_for(lambda: api.job(running)["stage"] not in (None, "read"))
        beside = timed(partial(run_jobs, api, small[:1]), clock=time.perf_counter)[1]
        api.job(running, wait=600)
        alone = timed(partial(run_jobs, api, small[:1]), clock=time.perf_counter)[1]
    print_table(
        "Workers", [row | {"speed-up": row["one worker (s)"] / row["two workers (s)"]} for row in speed.values()]
    )
    print_table("Processor time for each job, on one worker", costs)
    print_table("Seconds in each stage for each job, on one worker", list(stages.values()))
    print_table("A job of 5,000 rows on two workers", [{"alone (s)": alone, "beside the large job (s)": beside}])
    return job


def waiting_clients(cluster, api, finished):
    """No worker is running, so the jobs stay queued."""

    def state(clients):
        seconds = [timed(partial(api.result, finished, "columns"), clock=time.perf_counter)[1] for _ in range(500)]
        with psycopg.connect(cluster.env["BRIAREUS_DATABASE_URL"]) as sql:
            query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'briareus'"
            (connections,) = sql.execute(query).fetchone()
        return {
            "waiting clients": clients,
            "median read (ms)": 1000 * np.median(seconds),
            "99th percentile (ms)": 1000 * np.percentile(seconds, 99),
            "API threads": psutil.Process(cluster.api.popen.pid).num_threads(),
            "database connections": connections,
        }

    rows = [state(0)]
    with contextlib.ExitStack() as stack:
        for _ in range(WAITING_CLIENTS):
            job = api.submit(b"a,b\n").json()
            client = stack.enter_context(socket.create_connection(("127.0.0.1", cluster.api.port)))
            client.sendall(f"GET /v1/jobs/{job['id']}?wait=600 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        servers.wait_for(lambda: api.metrics()["briareus_waiting_clients"] == WAITING_CLIENTS)
        rows.append(state(WAITING_CLIENTS))
    print_table("Reading a job's columns while clients wait, each for a job of its own", rows)


def memory(cluster, api, finished, upload_megabytes):
    def upload(megabytes):
        with tempfile.TemporaryFile() as file:
            file.truncate(megabytes * 2**20)
            api.post("/datasets", files={"file": file}).raise_for_status()
        return megabytes

    def export(**params):
        with api.stream("GET", f"/jobs/{finished['id']}/errors.csv", params=params) as reply:
            return sum(map(len, reply.raise_for_status().iter_raw())) / 2**20

    transfers = {
        "small upload": partial(upload, upload_megabytes // 10),
        "large upload": partial(upload, upload_megabytes),
        "one column's errors": partial(export, column=finished["summary"]["outputs"][0]),
        "all errors, by row": partial(export, order="row"),
        "all errors, worst first": export,
    }
    process, rows = psutil.Process(cluster.api.popen.pid), []
    with ThreadPoolExecutor(1) as pool:
        for name, transfer in transfers.items():
            sizes, running = [process.memory_info().rss], pool.submit(transfer)
            while not running.done():
                time.sleep(0.01)
                sizes.append(process.memory_info().rss)
            rows.append({"transfer": name, "MB": running.result(), "before": sizes[0] >> 20, "peak": max(sizes) >> 20})
    print_table("The API's resident memory in MB", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=20)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--upload", type=int, default=500, help="megabytes")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.Cluster(workers=(), log=Path(folder, "api"), durable=True) as cluster,
        Client(cluster.api.url, timeout=660) as api,
    ):
        finished = scale_out(cluster, api, Path(folder), given)
        memory(cluster, api, finished, given.upload)
        waiting_clients(cluster, api, finished)


if __name__ == "__main__":
    main()
