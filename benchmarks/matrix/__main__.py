"""The benchmark matrix. It prints each measurement, then each goal, and exits with 1 if one is missed.

It needs Linux, PostgreSQL's and Redis's programs, and the `test` and `bench` extras.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import print_table
from benchmarks.matrix import goals
from benchmarks.matrix.interfaces import RESULTS, Command, Http, command_cost
from benchmarks.matrix.measuring import Cost, Python, in_new_process, outlier_tree_cost
from benchmarks.matrix.tables import FORMATS, REAL, generated
from briareus.models.options import ModelOptions
from tests.support import servers
from tests.support.client import Client

INTERFACES = "Python", "command", *goals.SERVICES, goals.PEER
LEARNERS = ModelOptions.model_json_schema()["properties"]["learner"]["enum"]
MOST_CELLS = 50_000_000
# The largest table for each of these, in cells, unless --full is given. A workbook takes seconds for a million.
USUAL_CELLS = {"every result": 10_000_000, "other options": 10_000_000, "xlsx": 1_000_000}
# Neither a format nor a learner changes what the checks cost.
NO_CHECKS = {"checks": {"enabled": False}}
# Beyond these the peer takes many minutes, and so do the spline learners beyond that many columns.
PEER_CELLS, SLOW_COLUMNS = 10_000_000, 65
# The benchmarks that race one part of Briareus against its own peer, and whether each takes --data.
RACES = {
    **dict.fromkeys(["findings --large", "trees", "thesis", "learners", "learners_jobs"], True),
    **dict.fromkeys(["scaling", "reading", "scoring", "scoring --postgresql", "scaling_out", "report"], False),
}


class Matrix:
    def __init__(self, given, folder, interfaces):
        self.given, self.folder, self.interfaces = given, folder, interfaces
        shapes = [generated(rows, columns) for columns in given.columns for rows in given.rows]
        self.tables = [table for table in shapes if table.cells <= MOST_CELLS] + REAL * given.real

    def fits(self, table, work):
        return self.given.full or table.cells <= USUAL_CELLS[work]

    def saved(self, frame, form):
        FORMATS[form](frame, path := self.folder / f"table.{form}")
        return path

    def jobs(self):
        """The default job with its stages, and then every result of it."""
        costs = {}
        for table in self.tables:
            path = self.saved(table.make(), "csv")
            results = [
                name
                for name in self.given.results
                if name in goals.FIRST_PAGES or self.fits(table, "xlsx" if name.endswith("xlsx") else "every result")
            ]
            costs[table] = {name: own.run(path, {}, results) for name, own in self.interfaces.items()}
            if goals.PEER in self.given.interfaces and table.cells <= PEER_CELLS and table.columns <= SLOW_COLUMNS:
                costs[table][goals.PEER] = {"job": in_new_process(outlier_tree_cost, path, self.given.threads)}
            show(f"{table}: the default job, its stages and its results", costs[table])
        return goals.of_jobs(costs)

    def formats(self):
        def cases(table):
            frame, forms = table.make(), [f for f in self.given.formats if f != "xlsx" or self.fits(table, "xlsx")]
            return {form: (self.saved(frame, form), NO_CHECKS) for form in forms}

        return self._vary("in each format", cases, "read")

    def learners(self):
        def cases(table):
            path = self.saved(table.make(), "csv")
            learners = self.given.learners if self.given.full or table.columns <= SLOW_COLUMNS else ()
            return {learner: (path, NO_CHECKS | {"model": {"learner": learner}}) for learner in learners}

        return self._vary("with each learner", cases, "model")

    def _vary(self, title, cases_of, stage):
        """An interface adds the same to every case, so without --full only the first is used."""
        jobs = defaultdict(dict)
        for table in filter(lambda table: self.fits(table, "other options"), self.tables):
            shown, cases = defaultdict(dict), cases_of(table)
            for name, interface in list(self.interfaces.items())[: None if self.given.full else 1]:
                for case, (path, options) in cases.items():
                    costs = interface.run(path, options)
                    shown[name][case] = jobs[f"{name}, {case}"][table] = costs["job"]
                    shown[f"{name}, {stage} stage"][case] = costs.get(f"stage {stage}")
            if cases:
                show(f"{table} {title}, without checks", shown)
        return [goal for way, costs in jobs.items() for goal in goals.of_growth(way, costs)]

    def starts(self):
        path = self.saved(generated(500, 10).make(), "csv")
        command_cost("analyze", path)
        costs = {
            "briareus --help": min(command_cost("--help") for _ in range(3)),
            "briareus analyze, warm": min(command_cost("analyze", path) for _ in range(3)),
        }
        start, cold = time.perf_counter(), {"NUMBA_CACHE_DIR": str(self.folder / "kernels")}
        with servers.embedded(self.folder / "new", self.given.threads, cold) as service, Client(service.url) as api:
            api.analyze(path.read_bytes())
            costs["first job after an install"] = Cost(time.perf_counter() - start, 0)
        show("Starting", {"cost": costs})
        return goals.of_starts(costs)

    def races(self):
        for module, takes_data in RACES.items() if self.given.data else ():
            data = ["--data", self.given.data] * takes_data
            subprocess.run([sys.executable, "-m", *f"benchmarks.{module}".split(), *data], check=True, env=ONE_THREAD)
        return ()


SWEEPS = "starts", "jobs", "formats", "learners", "races"
ONE_THREAD = dict(os.environ)


def show(title, costs):
    """`costs[column][row]`, as seconds and megabytes."""

    def cell(cost):
        return "" if cost is None else f"{cost.seconds:.3g} s" + f", {cost.megabytes:,.0f} MB" * bool(cost.megabytes)

    tasks = dict.fromkeys(task for own in costs.values() for task in own)
    print_table(title, [{"": task} | {name: cell(own.get(task)) for name, own in costs.items()} for task in tasks])


@contextlib.contextmanager
def started(names, threads, folder):
    interfaces = {"Python": Python(threads), "command": Command(threads)}
    with contextlib.ExitStack() as stack:
        if "SQLite" in names:
            service = stack.enter_context(servers.embedded(folder / "data", threads, log=folder / "embedded.log"))
            interfaces["SQLite"] = Http(threads, service)
        if "PostgreSQL" in names:
            cluster = stack.enter_context(servers.Cluster([threads], log=folder / "cluster.log", durable=True))
            interfaces["PostgreSQL"] = Http(threads, cluster.api, *cluster.workers)
        yield {name: interfaces[name] for name in names if name in interfaces}


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SWEEPS, default=SWEEPS)
    parser.add_argument("--rows", type=int, nargs="*", default=[500, 5000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[10, 50, 500])
    parser.add_argument("--real", action=argparse.BooleanOptionalAction, default=True, help="use the real tables too")
    for axis, choices in {
        "interfaces": INTERFACES,
        "results": RESULTS,
        "formats": FORMATS,
        "learners": LEARNERS,
    }.items():
        parser.add_argument(f"--{axis}", nargs="*", choices=choices, default=list(choices))
    parser.add_argument("--threads", type=int, default=2, help="of every contestant; a service's worker processes")
    parser.add_argument("--full", action="store_true", help="cross every axis with every other, which takes a day")
    parser.add_argument("--data", help="a folder holding the public tables; with it, the other benchmarks run too")
    return parser.parse_args()


def main():
    given, found = arguments(), []
    os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(given.threads)
    with tempfile.TemporaryDirectory() as folder, started(given.interfaces, given.threads, Path(folder)) as interfaces:
        matrix = Matrix(given, Path(folder), interfaces)
        for sweep in given.only:
            found += getattr(matrix, sweep)()
    if found:
        print_table("The goals: each miss, or else the nearest case", list(goals.summary(found)))
    return 0 if all(goal.holds for goal in found) else 1


if __name__ == "__main__":
    sys.exit(main())
