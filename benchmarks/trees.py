"""One tree with the `accuracy` pruner beside Cubist with one committee, on unscaled inputs and every row given.

Both are timed from the data frame to the fitted model.
"""

from functools import partial

import numpy as np
import pandas as pd
from cubist import Cubist

from benchmarks.harness import SUPERVISED, friedman, geometric_mean, load, parser, print_table, related, timed
from briareus.learners.inputs import Axis, Inputs
from briareus.learners.tree.learner import Tree
from briareus.models.options import ModelOptions
from briareus.scaling.transform import IDENTITY
from briareus.table.columns import Column


def as_inputs(frame, like=None):
    """`frame` as a learner sees it, on the axes of the frame `like` if one is given."""
    like = frame if like is None else like
    columns, axes, cells = {}, [], {}
    for name in frame:
        levels = [] if pd.api.types.is_numeric_dtype(like[name]) else sorted(like[name].unique())
        kind = "nominal" if levels else "continuous"
        columns[name] = Column(name=name, type=kind, role="input", reason="", levels=levels)
        cells[name] = as_cells(frame[name], levels)
        axes.append(Axis.of(columns[name], IDENTITY, cells[name] if like is frame else as_cells(like[name], levels)))
    return Inputs.of(axes, columns, cells, len(frame))


def as_cells(series, levels):
    return np.array(pd.Index(levels).get_indexer(series) if levels else series, float)


def fit_tree(x, y):
    return Tree.fit(as_inputs(x), np.array(y, float), ModelOptions(pruner="accuracy"))


def contest(x, y, test_x, test_y):
    tree, our_time = timed(partial(fit_tree, x, y), repeats=3)
    cubist, their_time = timed(partial(Cubist(n_committees=1).fit, x, y))
    return {
        "RMSE": np.sqrt(np.mean((tree.predict(as_inputs(test_x, like=x)) - test_y) ** 2)),
        "Cubist's RMSE": np.sqrt(np.mean((cubist.predict(test_x) - test_y) ** 2)),
        "Leaves": (tree.node_count + 1) / 2,
        "Cubist's rules": cubist.model_.count("conds="),
        "ms": 1000 * our_time,
        "Cubist's ms": 1000 * their_time,
    }


def split_contest(table, output, seed):
    order = np.random.default_rng(seed).permutation(len(table))
    fitted, held = (table.iloc[rows] for rows in np.split(order, [len(order) * 3 // 4]))
    return contest(fitted.drop(columns=output), fitted[output], held.drop(columns=output), held[output].to_numpy())


def report(title, results):
    rows = [{"Table": name, **row, "Times faster": row["Cubist's ms"] / row["ms"]} for name, row in results.items()]
    print_table(title, rows)
    error = geometric_mean(row["RMSE"] / row["Cubist's RMSE"] for row in rows)
    speed = geometric_mean(row["Times faster"] for row in rows)
    leaves, rules = (sum(row[name] for row in rows) for name in ("Leaves", "Cubist's rules"))
    print(f"\nGeometric means: {error:.3f} of Cubist's RMSE, {speed:.1f} times faster.", end=" ")
    print(f"In all, {leaves:.0f} leaves against {rules:.0f} rules.")


def generated(size):
    (table, _), (test, truth) = friedman(size), friedman(10_000, seed=1)
    results = {"Friedman #1": contest(table.drop(columns="y"), table["y"], test.drop(columns="y"), truth)}
    table, test = related(size), related(10_000, seed=1)
    for name in ("freight", "hours"):
        results[f"Shipments, {name}"] = contest(
            table.drop(columns=name), table[name], test.drop(columns=name), test[name].to_numpy()
        )
    return results


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, nargs="*", default=[5_000, 100_000])
    arguments.add_argument("--splits", type=int, default=5)
    given = arguments.parse_args()
    results = {}
    for name, output in SUPERVISED.items():
        table = load(given.data, name)
        results[name] = pd.DataFrame(split_contest(table, output, seed) for seed in range(given.splits)).mean()
    if given.splits:
        report(f"Public tables: means of {given.splits} splits, a quarter held out, CPU time", results)
    for size in given.rows:
        report(f"Generated tables of {size:,} rows, tested on 10,000 more, CPU time", generated(size))


if __name__ == "__main__":
    main()
