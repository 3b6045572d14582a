"""MARS, additive models, thin plates and LAV beside R's earth, mgcv and quantreg, on the same rows and inputs."""

import subprocess
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import harness
from briareus.learners.catalogue import LEARNERS
from briareus.learners.inputs import Inputs
from briareus.learners.simplex import fit_subsets
from briareus.learners.splines.thin_plate import surface_modes
from briareus.models.options import ModelOptions
from briareus.table.columns import Column

TEST_ROWS = 20_000
FOLDS = 4
# Small tables are dealt into folds again until this many rows have been held out.
HELD_OUT_ROWS = 5000


def inputs_of(x):
    """Unscaled and unclamped, as the peers have them."""
    columns = [Column(name=f"x{i}", type="continuous", role="input", reason="") for i in range(len(x))]
    x = np.ascontiguousarray(x)
    return Inputs(columns, x, x, np.zeros(x.shape, bool))


def ours(learner, train, test, repeats=1, **options):
    """The CPU seconds of a fit, and its predictions. Tables are (columns, rows), with the output last."""
    inputs, y, options = inputs_of(train[:-1]), train[-1].copy(), ModelOptions(learner=learner, **options)

    def fit():
        surface_modes.cache_clear()
        return LEARNERS[learner].fit(inputs, y, options)

    model, seconds = harness.timed(fit, repeats)
    return seconds, model.predict(inputs_of(test[:-1]))


def peer_on(name, splits, repeats=1):
    """As `ours`, for each (train, test), in one run of R."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(i)) for i in range(len(splits))]
        for folder, (train, test) in zip(folders, splits, strict=True):
            folder.mkdir()
            train.tofile(folder / "train")
            test.tofile(folder / "test")
        command = ["Rscript", Path(__file__).with_name("learners_peers.R"), name, str(len(train)), str(repeats)]
        done = subprocess.run([*command, *folders], capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        results = [np.fromfile(folder / "result") for folder in folders]
    return [(result[0], result[1:]) for result in results]


def peer(name, train, test, repeats=1):
    return peer_on(name, [(train, test)], repeats)[0]


def friedman(number, rows, seed):
    """One of Friedman's three functions as a table, and its noise-free output."""
    if number == 1:
        table, truth = harness.friedman(rows, seed=seed)
        return table.to_numpy().T, truth
    rng = np.random.default_rng(seed)
    x = rng.uniform([0, 40 * np.pi, 0, 1], [100, 560 * np.pi, 1, 11], (rows, 4)).T
    reactance = x[1] * x[2] - 1 / (x[1] * x[3])
    truth = np.hypot(x[0], reactance) if number == 2 else np.arctan2(reactance, x[0])
    return np.vstack([x, truth + rng.normal(0, 125 if number == 2 else 0.1, rows)]), truth


def surface(rows, seed):
    """The two-input part of Friedman's first function."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(2, rows))
    truth = 10 * np.sin(np.pi * x[0] * x[1])
    return np.vstack([x, truth + rng.normal(size=rows)]), truth


def rmse(predicted, actual):
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def race(task, learner, rival, train, test, truth):
    repeats = 3 if train.shape[1] <= 5000 and rival != "thin_plate" else 1
    (seconds, predicted), (rival_seconds, theirs) = ours(learner, train, test, 3), peer(rival, train, test, repeats)
    return {
        "task": task,
        "rows": train.shape[1],
        "learner": learner,
        "peer": rival,
        "seconds": seconds,
        "peer's seconds": rival_seconds,
        "times faster": rival_seconds / seconds,
        "held-out RMSE over peer's": f"{rmse(predicted, test[-1]) / rmse(theirs, test[-1]):.3f}",
        "RMSE from truth": rmse(predicted, truth),
        "peer's": rmse(theirs, truth),
    }


def functions(_):
    rows = [
        race(f"Friedman {number}", learner, rival, friedman(number, size, 0)[0], *friedman(number, TEST_ROWS, 1))
        for learner, rival in (("mars", "earth"), ("additive", "bam"))
        for number in (1, 2, 3)
        for size in (5000, 100_000)
    ]
    harness.print_table("MARS against earth(degree=2), and additive against bam(discrete=TRUE)", rows)


def surfaces(_):
    test = surface(TEST_ROWS, 1)
    rows = [
        race("10 sin(πxy)", "thin_plate", rival, surface(size, 0)[0], *test)
        for size in (5000, 100_000)
        for rival in ("thin_plate", "tensor")
    ]
    harness.print_table("Thin plate against bam's s(x1, x2, k=100) and te(x1, x2, k=10)", rows)
    rows = []
    for size in (100_000, 300_000, 1_000_000):
        seconds, predicted = ours("thin_plate", surface(size, 0)[0], test[0])
        rows.append({"rows": size, "seconds": seconds, "RMSE from truth": rmse(predicted, test[1])})
    harness.print_table("Thin plate as the rows grow", rows)


def real_table(data, name):
    table, output = harness.load(data, name).select_dtypes("number").dropna(), harness.SUPERVISED[name]
    table = table.sample(frac=1, random_state=0)
    return table[[*table.columns.drop(output), output]].to_numpy(float).T


def tables(data):
    for rival, learners in (("earth", ("mars", "bmars")), ("bam", ("additive",))):
        rows = []
        for name in harness.SUPERVISED:
            table = real_table(data, name)
            rng, size = np.random.default_rng(0), table.shape[1]
            dealings = [rng.permutation(size) % FOLDS for _ in range(-(-HELD_OUT_ROWS // size))]
            splits = [(table[:, fold != i], table[:, fold == i]) for fold in dealings for i in range(FOLDS)]
            actual = np.concatenate([test[-1] for _, test in splits])
            seconds, predicted = zip(*peer_on(rival, splits), strict=True)
            error = rmse(np.concatenate(predicted), actual)
            rival_seconds = np.mean(seconds)
            row = {"table": name, "rows": table.shape[1], f"{rival} seconds": rival_seconds, f"{rival} RMSE": error}
            for learner in learners:
                seconds, predicted = zip(*(ours(learner, *split) for split in splits), strict=True)
                ratio = rmse(np.concatenate(predicted), actual) / error
                row |= {
                    f"{learner} times faster": rival_seconds / np.mean(seconds),
                    f"{learner} RMSE over it": f"{ratio:.3f}",
                }
            rows.append(row)
        harness.print_table(f"Real tables against {rival}: numeric inputs, {FOLDS} folds", rows)


def absolute_values(data):
    tasks = [("Friedman 1", friedman(1, size, 0)[0]) for size in (5000, 100_000)]
    rows = []
    for task, table in tasks + [(name, real_table(data, name)) for name in ("wind", "california_housing")]:
        seconds, predicted = ours("lav", table, table, 5)
        # `br` is quadratic in the rows, and far behind on many.
        methods = ["fn", "pfn"] + ["br"] * (table.shape[1] < 10_000)
        method, (rival_seconds, theirs) = min(((m, peer(m, table, table, 5)) for m in methods), key=lambda m: m[1][0])
        gap = np.abs(predicted - table[-1]).sum() / np.abs(theirs - table[-1]).sum() - 1
        rows.append(_lav_row(task, table, method, seconds, rival_seconds, gap))

    states = harness.load(data, "us_states").assign(Elect2020=lambda table: 1.0 * (table.Elect2020 == "D"))
    table = states.select_dtypes("number").dropna().to_numpy(float)[:25, ::-1].T
    design = np.vstack([np.ones(25), (table[:-1] - table[:-1].mean(axis=1)[:, None]) / table[:-1].std(axis=1)[:, None]])
    subsets = np.array([[i == 0 or i in own for i in range(21)] for own in combinations(range(1, 21), 4)])
    y = table[-1].copy()
    losses, seconds = harness.timed(lambda: np.abs(y - fit_subsets(design, y, subsets, 0.5) @ design).mean(axis=1), 5)
    rival_seconds, theirs = peer("subsets", table, table, 3)
    rows.append(_lav_row("4,845 subsets of us_states", table, "br", seconds, rival_seconds, max(losses / theirs - 1)))
    harness.print_table("LAV against quantreg's quickest method", rows)


def _lav_row(task, table, method, seconds, rival_seconds, gap):
    return {
        "task": task,
        "rows": table.shape[1],
        "method": method,
        "seconds": seconds,
        "peer's seconds": rival_seconds,
        "times faster": rival_seconds / seconds,
        "loss over peer's, less 1": f"{gap:.0e}",
    }


PARTS = {"functions": functions, "surfaces": surfaces, "tables": tables, "lav": absolute_values}

if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    arguments = parser.parse_args()
    warm_up, _ = friedman(1, 500, 0)
    for kind in LEARNERS:
        ours(kind, warm_up, warm_up)
    for part in arguments.only:
        PARTS[part](arguments.data)
