"""Scoring over HTTP, beside scikit-learn's IsolationForest behind the same FastAPI and uvicorn."""

import argparse
import http.client
import json
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext
from urllib.parse import urlsplit

import httpx
import numpy as np

from benchmarks.harness import print_table, related
from tests.support import servers
from tests.support.client import Client

FITTED_ROWS, BATCH, ROUNDS, WARM_UP = 20_000, 5_000, 10, 20


def serve_forest(port, columns):
    """The peer as a careful user would deploy it: default trees, plain arrays, no thread hop and no access log."""
    import uvicorn
    from fastapi import Body, FastAPI, Response
    from sklearn.ensemble import IsolationForest

    table = related(FITTED_ROWS, columns)
    forest, names, app = IsolationForest(random_state=0).fit(table.to_numpy()), list(table), FastAPI()

    @app.get("/healthz")
    async def health():
        return {}

    @app.post("/score")
    async def score(records: list[dict[str, float]] = Body(embed=True)):  # noqa: B008
        scores = forest.decision_function(np.array([[record[name] for name in names] for record in records]))
        results = [{"score": score, "flagged": score < 0} for score in scores.tolist()]
        return Response(json.dumps({"results": results}), media_type="application/json")

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


@contextmanager
def forest_service(columns):
    port = servers.free_port()
    with servers.Process(sys.executable, "-m", "benchmarks.scoring", "--columns", columns, "--serve-forest", port):
        servers.wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False))
        yield f"http://127.0.0.1:{port}/score"


def seconds_each(url, bodies):
    """One request after another on a kept connection, with the lightest client that there is."""
    address, seconds = urlsplit(url), []
    connection = http.client.HTTPConnection(address.netloc)
    for body in bodies:
        start = time.perf_counter()
        connection.request("POST", address.path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        content = reply.read()
        seconds.append(time.perf_counter() - start)
        assert reply.status == 200, content
    connection.close()
    return seconds


@contextmanager
def fitting(url, columns):
    """Keeps a job running."""
    content, done = related(200_000, columns).to_csv(index=False).encode(), threading.Event()

    def run_jobs():
        while not done.is_set():
            api.post(f"/datasets/{dataset['id']}/jobs", params={"wait": 600}).raise_for_status()

    with Client(url) as api:
        dataset = api.post("/datasets", files={"file": content}).json()
        jobs = threading.Thread(target=run_jobs)
        jobs.start()
        servers.wait_for(lambda: api.get("/jobs", params={"status": "running"}).json()["total"])
        try:
            yield
        finally:
            done.set()
            jobs.join()


def latencies(urls, bodies):
    """Milliseconds by service. They take turns, so that each meets the same disturbances."""
    seconds = {name: [] for name in urls}
    for turn in range(ROUNDS):
        for name, url in urls.items():
            seconds[name] += seconds_each(url, bodies[turn::ROUNDS])
    return {name: 1000 * np.quantile(own, [0.5, 0.99]) for name, own in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=10)
    parser.add_argument("--requests", type=int, default=2000, help="single records to time, for each service and state")
    parser.add_argument("--postgresql", action="store_true", help="use PostgreSQL and Celery, not the embedded service")
    parser.add_argument("--serve-forest", type=int, metavar="PORT", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    columns = arguments.columns
    if arguments.serve_forest:
        return serve_forest(arguments.serve_forest, columns)

    records = related(max(BATCH, arguments.requests), columns, seed=1).to_dict("records")
    singles = [json.dumps({"records": [record]}).encode() for record in records[: arguments.requests]]
    batch = json.dumps({"records": records[:BATCH]}).encode()
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.distributed() if arguments.postgresql else servers.embedded(folder) as service,
        forest_service(columns) as forest,
        Client(service.url) as api,
    ):
        job = api.analyze(related(FITTED_ROWS, columns).to_csv(index=False).encode())
        urls = {"Briareus": f"{service.url}/v1/jobs/{job['id']}/score", "IsolationForest": forest}
        latencies(urls, singles[:WARM_UP])
        rates = [
            {"service": name, "records a second": BATCH / np.median(seconds_each(url, [batch] * 7))}
            for name, url in urls.items()
        ]
        rows = []
        for state, load in ("idle", nullcontext()), ("a job fitting", fitting(service.url, columns)):
            with load:
                ours, theirs = latencies(urls, singles).values()
            rows += [
                {"machine": state, "measure": measure, "Briareus": a, "IsolationForest": b, "times faster": b / a}
                for measure, a, b in zip(["median", "99th percentile"], ours, theirs, strict=True)
            ]
    print_table(f"One record of {columns} columns over HTTP, in milliseconds", rows)
    print_table(f"Batches of {BATCH:,} records over HTTP", rates)
    return None


if __name__ == "__main__":
    main()
