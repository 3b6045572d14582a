"""What the service adds to the time of `briareus.analyze`, from sending the file to having the answer.

Run with `python -m benchmarks.overhead`. It needs PostgreSQL's and Redis's programs, and the `test` extra.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl

import briareus
from benchmarks.harness import print_table, related, timed
from tests.support import servers
from tests.support.client import Client


def as_csv(rows, seed=0):
    return pl.from_pandas(related(rows, seed=seed)).write_csv().encode()


def wait_until_warm(log, processes):
    servers.wait_for(lambda: log.read_text().count("A worker is ready") >= processes, seconds=300)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 5000, 100_000, 1_000_000])
    parser.add_argument("--workers", type=int, default=2, help="processes in the service, and threads without it")
    given = parser.parse_args()
    briareus.analyze(as_csv(500))
    with tempfile.TemporaryDirectory() as folder:
        log, results = Path(folder, "log"), []
        with (
            servers.embedded(Path(folder, "data"), given.workers, log=log) as embedded,
            servers.distributed(given.workers, log=log, durable=True) as distributed,
            Client(embedded.url) as sqlite,
            Client(distributed.url) as postgres,
        ):
            wait_until_warm(log, 2 * given.workers)
            ways = {"SQLite": sqlite.analyze, "PostgreSQL": postgres.analyze}
            for rows in given.rows:
                content, repeats = as_csv(rows), 5 if rows < 50_000 else 2 if rows < 500_000 else 1
                alone = timed(partial(briareus.analyze, content, threads=given.workers), repeats, time.perf_counter)[1]
                results.append({"rows": rows, "in process (s)": alone})
                for name, analyze in ways.items():
                    served = timed(partial(analyze, content), repeats, time.perf_counter)[1]
                    results[-1] |= {
                        f"{name} (s)": served,
                        f"{name} adds": f"{served - alone:.2f} s, {served / alone - 1:.0%}",
                    }
    print_table("The whole job on ten columns, best of several runs below 500,000 rows", results)


if __name__ == "__main__":
    main()
