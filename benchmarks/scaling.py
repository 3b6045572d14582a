"""Fitting one column's distribution: the scale stage beside distfit, each with its defaults, on every row."""

import argparse
from functools import partial

import numpy as np
from distfit import distfit

from benchmarks.harness import geometric_mean, print_table, related, timed
from briareus.scaling.options import ScalingOptions
from briareus.scaling.search import find_scalings
from briareus.table.columns import Column
from briareus.table.inference.rounding import rounding_step

# Whole numbers, a lognormal, a gamma, a spike with a long tail, and a normal.
COLUMNS = ("count", "price", "distance", "discount", "temperature")


def ours(values):
    kind = "integer" if (values == np.rint(values)).all() else "continuous"
    column = Column(name="x", type=kind, role="auto", reason="", step=rounding_step(np.unique(values)))
    return find_scalings(column, values, ScalingOptions()).versions[0]


def theirs(values):
    search = distfit(verbose="silent")
    search.fit_transform(values)
    return search.model


def distance(cdf, values):
    """The largest gap between a CDF and the values' middle ranks."""
    distinct, counts = np.unique(values, return_counts=True)
    return np.abs(cdf(distinct) - (np.cumsum(counts) - counts / 2) / len(values)).max()


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, nargs="+", default=[5_000, 100_000])
    for size in arguments.parse_args().rows:
        table, rows = related(size), []
        for name in COLUMNS:
            values = table[name].to_numpy(float, copy=True)
            scaling, our_time = timed(partial(ours, values), repeats=5)
            model, their_time = timed(partial(theirs, values))
            rows.append(
                {
                    "Column": name,
                    "Briareus, ms": 1000 * our_time,
                    "distfit, ms": 1000 * their_time,
                    "Times faster": their_time / our_time,
                    "Our fit": scaling.describe("x") if scaling.family else "none",
                    "Our CDF gap": distance(scaling.forward, values) if scaling.family else "",
                    "Their fit": model["name"],
                    "Their CDF gap": distance(model["model"].cdf, values),
                }
            )
        print_table(f"One column of {size:,} rows, CPU time", rows)
        print(f"\nGeometric mean: {geometric_mean(row['Times faster'] for row in rows):.0f} times faster.")


if __name__ == "__main__":
    main()
