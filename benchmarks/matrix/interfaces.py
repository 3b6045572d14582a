"""The contestants that are programs of their own: the command, and the service in both its forms."""

import json
import subprocess
import time
from collections import Counter
from functools import partial

import psutil

from benchmarks.matrix.measuring import JOB_REPEAT_SECONDS, MOST_REPEATS, Cost, measured, peak
from tests.support import servers
from tests.support.client import Client


def command_cost(*arguments, env=None):
    start, most = time.perf_counter(), 0
    process = subprocess.Popen([servers.BRIAREUS, *map(str, arguments)], stdout=subprocess.DEVNULL, env=env)
    while process.poll() is None:
        most = max(most, peak(process.pid))
        time.sleep(0.01)
    assert process.returncode in (0, 1), arguments  # 1 is a failed verdict.
    return Cost(time.perf_counter() - start, most)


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
    def __init__(self, workers, api, *others):
        """The programs are the service's own; PostgreSQL and Redis are not counted in the memory."""
        self._workers, self._programs, self._api = workers, (api, *others), Client(api.url, timeout=660)

    def _restart(self):
        """A process keeps some of the memory of its last jobs, which is not to count against the next table."""
        log = self._programs[0].log
        for program in self._programs:
            program.stop()
        log.write_text("")
        for program in self._programs:
            program.start()
        servers.wait_until_warm(log, self._workers)

    def run(self, path, options, results=()):
        self._restart()
        before = self._api.metrics()
        jobs = []
        _, cost = measured(lambda: jobs.append(self._job(path, options)), self._pids(), seconds=JOB_REPEAT_SECONDS)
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
