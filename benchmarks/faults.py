"""Streams of jobs under kills and freezes of every part, with default settings.

Run with `python -m benchmarks.faults`. It needs PostgreSQL's and Redis's programs, and the `test` extra.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_table
from tests.support import faults, servers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--longest", type=float, default=4, help="seconds that a fault lasts at most; a lease is 15")
    parser.add_argument("--log", type=Path, help="keep the processes' log in this file")
    given = parser.parse_args()

    def run(name, url, kinds, share):
        jobs, rounds = max(1, given.jobs // share), max(1, given.faults // share)
        outcome = faults.run(url, kinds, jobs, rounds, given.seed, given.longest)
        return {"deployment": name, "faults": rounds} | {k.replace("_", " "): v for k, v in vars(outcome).items()}

    with tempfile.TemporaryDirectory() as folder:
        log = given.log or Path(folder, "log")
        with servers.Cluster(workers=(1, 1), log=log) as cluster:
            rows = [run("PostgreSQL and two Celery workers", cluster.api.url, faults.cluster_faults(cluster), 1)]
        with servers.embedded(Path(folder, "data"), log=log) as service:
            rows.append(run("embedded", service.url, faults.embedded_faults(service), 5))
    print_table("Jobs under faults", rows)
    sys.exit(any(row["lost"] or row["duplicated"] or row["different"] for row in rows))


if __name__ == "__main__":
    main()
