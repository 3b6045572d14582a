"""Timing by the clock with peak memory, which needs Linux; and the contestants that run inside Python.

Those get a process of their own, which imports no more than this module.
"""

import contextlib
import io
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

# A case is run again until it has taken this long, and its best time counts.
REPEAT_SECONDS, JOB_REPEAT_SECONDS, MOST_REPEATS = 1, 7, 5


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def peak(pid):
    with contextlib.suppress(OSError, TypeError):  # The process has ended.
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6
    return 0


def measured(work, pids=("self",), repeats=MOST_REPEATS, seconds=REPEAT_SECONDS):
    """The last result of `work()`, and its cost in the given processes."""
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    times = []
    while len(times) < repeats and sum(times) < seconds:
        result, start = None, time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, Cost(min(times), max(map(peak, pids)))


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
        found, cost = measured(analyze, seconds=REPEAT_SECONDS if options else JOB_REPEAT_SECONDS)
        stages = zip(starts, starts.values(), list(starts.values())[1:], strict=False)
        costs = {"job": cost} | {f"stage {stage}": Cost(end - start, 0) for stage, start, end in stages}
        calls = {
            "findings": found.findings,
            "findings, all": partial(found.findings, "all"),
            "rows": found.row_errors,
            "model": lambda: found.model_file().model_dump_json(),
            "sql": found.sql,
            "report": found.report,
            "findings.xlsx": lambda: found.write_workbook(io.BytesIO()),
            "reference job": partial(found.check, path, threads=self.threads),
            "errors.csv": found.errors,
        }
        return costs | {name: measured(calls[name])[1] for name in calls if name in results}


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
