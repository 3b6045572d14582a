"""A stream of jobs under kills and freezes at seeded moments, checked against undisturbed runs."""

import contextlib
import hashlib
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

import httpx
import psutil

from tests.support.client import Client
from tests.support.servers import wait_for
from tests.support.tables import csv, orders, with_bad_order

# The last has several steps in a stage.
ROWS = (300, 1000, 3000, 40_000)
COMPARED = ("columns", "scalings", "selection", "models", "errors.csv", "relations", "findings.csv")


def cluster_faults(cluster):
    """Each takes a random generator, and gives a context within which the fault holds."""
    return {
        "kill a pool child": lambda rng: _child_killed(rng.choice(cluster.workers), rng),
        "freeze a pool child": lambda rng: _child_frozen(rng.choice(cluster.workers), rng),
        "kill a worker": lambda rng: rng.choice(cluster.workers).killed(),
        "freeze a worker": lambda rng: rng.choice(cluster.workers).frozen(),
        "kill the API": lambda _: cluster.api.killed(),
        "freeze the API": lambda _: cluster.api.frozen(),
        "kill Redis": lambda _: cluster.redis.killed(),
        "freeze Redis": lambda _: cluster.redis.frozen(),
        "kill PostgreSQL": lambda _: cluster.postgres.killed(),
        "freeze PostgreSQL": lambda _: cluster.postgres.frozen(),
    }


def embedded_faults(service):
    return {
        "kill a child": lambda rng: _child_killed(service, rng),
        "kill the service": lambda _: service.killed(),
        "freeze the service": lambda _: service.frozen(),
    }


@dataclass
class Outcome:
    accepted: int
    lost: int
    """Accepted, but not succeeded."""
    duplicated: int
    """Jobs beyond one for each submission, and endings beyond one for each job."""
    different: int
    """Succeeded, with other results than an undisturbed run's."""
    steps_taken_back: int
    backlog_at_recovery: int
    """Jobs that had yet to end when the last fault did."""
    seconds_after_recovery: float
    """From the end of the last fault to the end of the last job."""


def run(url, faults, jobs, rounds, seed, longest_seconds):
    """Submit `jobs` jobs over `rounds` faults, each kind in turn in a shuffled order, then check them all."""
    rng, contents = random.Random(seed), [csv(with_bad_order(orders(rows, seed=rows))) for rows in ROWS]
    kinds = [kind for _ in range(rounds) for kind in rng.sample(list(faults), len(faults))][:rounds]
    chosen = [rng.randrange(len(contents)) for _ in range(jobs)]
    with Client(url) as api:
        expected = [_results(api, api.analyze(content)) for content in contents]
        before, submitted, over = _counts(api), [], threading.Event()
        with ThreadPoolExecutor(8) as pool, Client(url, timeout=3) as impatient:
            try:
                for done, kind in enumerate(kinds, 1):
                    for number in range(len(submitted), jobs * done // rounds):
                        submitted.append(pool.submit(_submit, impatient, contents[chosen[number]], number, over))
                    _wait_for_work(impatient)
                    time.sleep(rng.uniform(0, 0.2))
                    with faults[kind](rng):
                        time.sleep(longest_seconds * rng.random() ** 3)
                    recovered = time.time()
                accepted = [future.result(120) for future in submitted]
            finally:
                over.set()
        ended = [api.job(job, wait=max(0, recovered + 120 - time.time())) for job in accepted]
        seconds = time.time() - recovered
        succeeded = [(job, table) for job, table in zip(ended, chosen, strict=True) if job["status"] == "succeeded"]
        stored, uploads, endings, taken_back = (now - then for now, then in zip(_counts(api), before, strict=True))
        return Outcome(
            accepted=len({job["id"] for job in accepted}),
            lost=jobs - len(succeeded),
            duplicated=max(stored, uploads, endings, jobs) - jobs,
            different=sum(_results(api, job) != expected[table] for job, table in succeeded),
            steps_taken_back=taken_back,
            backlog_at_recovery=sum(not job["finished_at"] or _time(job["finished_at"]) > recovered for job in ended),
            seconds_after_recovery=seconds,
        )


def _submit(api, content, number, over):
    """As a careful client would: again and again, under one key, until it has an answer."""
    while not over.is_set():
        with contextlib.suppress(httpx.TransportError):
            reply = api.submit(content, headers={"Idempotency-Key": f"job {number}"})
            if reply.status_code != 503:
                return reply.raise_for_status().json()
        time.sleep(0.2)
    return None


def _time(text):
    return datetime.fromisoformat(text).timestamp()


def _results(api, job):
    found = [api.result(job, path) for path in COMPARED]
    digests = [hashlib.sha256(x if isinstance(x, bytes) else json.dumps(x).encode()).digest() for x in found]
    return job["summary"], job["notices"], digests


def _counts(api):
    metrics = api.metrics()
    events = "briareus_jobs_ended_total", "briareus_workers_lost_total"
    totals = [api.get(path, params={"limit": 1}).json()["total"] for path in ("/jobs", "/datasets")]
    return totals + [int(sum(v for name, v in metrics.items() if name.startswith(event))) for event in events]


def _pool_child(parent, rng):
    """None while the pool is starting. Of a parent's descendants, only those that run steps use the database."""
    with contextlib.suppress(psutil.NoSuchProcess, IndexError):
        return rng.choice([child for child in parent.children() if _uses_database(child)])


def _uses_database(process):
    return process.net_connections("tcp") or any(file.path.endswith(".sqlite") for file in process.open_files())


def _wait_for_work(api):
    """So that faults fall on running steps more often than on an idle service."""
    with contextlib.suppress(TimeoutError, httpx.HTTPStatusError):
        wait_for(lambda: api.metrics()['briareus_steps{state="running"}'], seconds=2)


@contextlib.contextmanager
def _child_killed(parent, rng):
    wait_for(lambda: _pool_child(parent, rng)).kill()
    yield


@contextlib.contextmanager
def _child_frozen(parent, rng):
    child = wait_for(lambda: _pool_child(parent, rng))
    child.suspend()
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.resume()
