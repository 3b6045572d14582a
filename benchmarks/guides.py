"""What a user of `briareus serve` meets: the first job after an install, abalone, and a million rows.

It needs Linux, for each process's peak memory, and the `test` extra.
"""

import re
import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl
import psutil

from benchmarks.harness import find, parser, print_table, related, timed
from tests.support import servers
from tests.support.client import Client


def first_job(client, content):
    """The stages that the job showed."""
    job, stages = client.submit(content).json(), set()
    while job["status"] in ("queued", "running"):
        job = client.get(f"/jobs/{job['id']}", params={"wait": 1}).json()
        stages.add(job["stage"])
    assert job["status"] == "succeeded", job
    return stages


def largest_peak(service):
    """In gigabytes, over the service and its workers."""
    parent = psutil.Process(service.popen.pid)
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in (parent, *parent.children(True)))
    return max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) * 1024 / 1e9


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, default=1_000_000)
    given = arguments.parse_args()
    abalone = find(given.data, "abalone").read_bytes()
    large = pl.from_pandas(related(given.rows)).write_csv().encode()
    with tempfile.TemporaryDirectory() as folder:
        started, rows = time.perf_counter(), []
        with (
            servers.embedded(Path(folder, "data"), env={"NUMBA_CACHE_DIR": f"{folder}/kernels"}) as service,
            Client(service.url) as client,
        ):

            def record(job, seconds):
                rows.append({"Job": job, "Seconds": seconds, "Largest process so far, GB": largest_peak(service)})

            stages = first_job(client, abalone)
            record("Start with no compiled kernels, and abalone", time.perf_counter() - started)
            record("Abalone again, best of five", timed(partial(client.analyze, abalone), 5, time.perf_counter)[1])
            record(f"{given.rows:,} rows × 10", timed(partial(client.analyze, large), 1, time.perf_counter)[1])
    print_table("Through HTTP, with SQLite and two workers", rows)
    print(f"\nThe first job's stages: {', '.join(sorted(filter(None, stages)))}.")


if __name__ == "__main__":
    main()
