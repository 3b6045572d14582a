"""The ways to run a job, each timed by the clock with the peak memory of its largest process. It needs Linux."""

import contextlib
import io
import json
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support import servers
from tests.support.client import Client

# A quick case is run again until it has taken this long, and its best time counts.
REPEAT_SECONDS, MOST_REPEATS = 1.5, 5


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _peak(pid):
    with contextlib.suppress(OSError, TypeError):  # The process has ended.
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6
    return 0


def measured(work, pids=("self",), repeats=MOST_REPEATS):
    """The last result of `work()`, and its cost in the given processes."""
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    times = []
    while len(times) < repeats and sum(times) < REPEAT_SECONDS:
        result, start = None, time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, Cost(min(times), max(map(_peak, pids)))


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Python:
    def __init__(self, threads):
        self.threads = threads

    def run(self, path, options, results=()):
        """The costs of the job, of each of its stages, and of those `results` that this interface has."""
        return in_new_process(self._run, path, options, results)

    def _run(self, path, options, results):
        import briareus
        from briareus.precompile import example

        def analyze():
            starts.clear()
            note = lambda stage, _: starts.setdefault(stage, time.perf_counter())  # noqa: E731
            analysis = briareus.analyze(path, options, threads=self.threads, progress=note)
            starts[None] = time.perf_counter()
            return analysis

        starts = {}
        briareus.analyze(example(), options)
        found, cost = measured(analyze)
        stages = zip(starts, starts.values(), list(starts.values())[1:], strict=False)
        costs = {"job": cost} | {f"stage {stage}": Cost(end - start, 0) for stage, start, end in stages}
        calls = {
            "findings": found.findings,
            "findings, all": partial(found.findings, "all"),
            "rows": found.row_errors,
            "errors.csv": found.errors,
            "model": lambda: found.model_file().model_dump_json(),
            "sql": found.sql,
            "report": found.report,
            "findings.xlsx": lambda: found.write_workbook(io.BytesIO()),
            "reference job": partial(found.check, path, threads=self.threads),
        }
        return costs | {name: measured(calls[name])[1] for name in results if name in calls}


def command_cost(*arguments, env=None):
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([servers.BRIAREUS, *map(str, arguments)], stdout=subprocess.DEVNULL, env=env)
    while process.poll() is None:
        peak = max(peak, _peak(process.pid))
        time.sleep(0.01)
    assert process.returncode in (0, 1), arguments  # 1 is a failed verdict.
    return Cost(time.perf_counter() - start, peak)


class Command:
    def __init__(self, threads):
        self.threads = threads

    def run(self, path, options, results=()):
        """Each run repeats the job, so one run writes all the files."""
        shared = path, "--options", json.dumps(options), "--threads", self.threads
        costs = {"job": command_cost("analyze", *shared)}
        files = {"findings.csv": "--findings", "model": "--model", "report": "--report", "findings.xlsx": "--workbook"}
        if outputs := [word for name in files if name in results for word in (files[name], path.with_name(name))]:
            costs["job with every file"] = command_cost("analyze", *shared, *outputs)
        if "model" in results and "reference job" in results:
            costs["reference job"] = command_cost("check", *shared, "--against", path.with_name("model"))
        return costs


# Each result's path under its job. A worker builds the last two once, so they are timed once.
ROUTES = {
    "findings": "findings",
    "findings, all": "findings?include=all",
    "findings, one row": "findings?include=all&row=250",
    "errors": "errors",
    "errors, second page": "errors?cursor={cursor}",
    "errors, in row order": "errors?order=row",
    "errors, at least 0.5": "errors?min_error=0.5",
    "rows": "rows",
    **{name: name for name in ("columns", "scalings", "selection", "models", "relations", "model", "sql")},
    "findings.csv": "findings.csv?include=all",
    "errors.csv": "errors.csv",
    "report": "report",
    "findings.xlsx": "findings.xlsx",
}
BUILT_ONCE = "report", "findings.xlsx"
RESULTS = [*ROUTES, "reference job"]


class Http:
    def __init__(self, url, *programs):
        """`programs` are the service's own; PostgreSQL and Redis are not counted in the memory."""
        self._api, self._programs = Client(url, timeout=660), programs

    def run(self, path, options, results=()):
        before = self._api.metrics()
        jobs = []
        _, cost = measured(lambda: jobs.append(self._job(path, options)), self._pids())
        costs = {"job": cost} | self._stages(self._api.metrics() - before, len(jobs))
        job = jobs[-1]
        for name in results:
            if name in ROUTES:
                cursor = self._api.result(job, "errors")["next_cursor"] if "{" in ROUTES[name] else None
                download = partial(self._download, f"/jobs/{job['id']}/{ROUTES[name].format(cursor=cursor)}")
                costs[name] = measured(download, self._pids(), 1 if name in BUILT_ONCE else MOST_REPEATS)[1]
            else:
                check = partial(self._job, path, {"reference": job["id"]})
                costs[name] = measured(lambda check=check: jobs.append(check()), self._pids())[1]
        for job in jobs:
            self._api.delete(f"/datasets/{job['dataset_id']}").raise_for_status()
        return costs

    def _job(self, path, options):
        with path.open("rb") as file:
            job = self._api.submit(file, options, path.name, wait=600).raise_for_status().json()
        while job["status"] != "succeeded":
            assert job["status"] in ("queued", "running"), job
            job = self._api.job(job, wait=600)
        return job

    def _download(self, address):
        with self._api.stream("GET", address) as reply:
            return sum(map(len, reply.raise_for_status().iter_raw()))

    def _pids(self):
        parents = [psutil.Process(program.popen.pid) for program in self._programs]
        return [process.pid for parent in parents for process in (parent, *parent.children(True))]

    @staticmethod
    def _stages(metrics: Counter, jobs):
        """Workers' seconds, which add up over the workers."""
        spent = {name.split('"')[1]: value for name, value in metrics.items() if "step_seconds_sum" in name}
        return {f"stage {stage}": Cost(seconds / jobs, 0) for stage, seconds in spent.items()}


def outlier_tree_cost(path, threads):
    """From a frame that is already in memory, with dates as numbers, as it advises, and without free text."""
    import pandas as pd
    from outliertree import OutlierTree

    table = pd.read_csv(path)
    for name in table.select_dtypes(exclude="number"):
        if name in ("day", "time_hour"):
            table[name] = pd.to_datetime(table[name]).astype("int64") / 1e12
        elif table[name].nunique() > 200:
            del table[name]
        else:
            table[name] = table[name].astype("category")
    return measured(lambda: OutlierTree(nthreads=threads).fit(table, outliers_print=0, return_outliers=True))[1]
