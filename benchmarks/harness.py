"""What the benchmarks share: tables, timing and printing."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

# Public regression tasks: the file, and the column to predict.
SUPERVISED = {
    "abalone": "rings",
    "housing": "MEDV",
    "wind": "MAL",
    "concrete": "strength",
    "power_plant": "PE",
    "california_housing": "medianHouseValue",
    "computer_activity": "usr",
    "wine_quality_white": "quality",
}


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="a folder holding the public tables, at any depth")
    return arguments


def find(data, name):
    """The file NAME.csv under `data`; `name` may begin with folders."""
    return sorted(data.rglob(f"{name}.csv"), reverse=True)[0]


def load(data, name):
    return pd.read_csv(find(data, name))


def friedman(rows, columns=10, seed=0):
    """Friedman's first function: uniform inputs x0, x1…, of which five matter; y, with unit noise; and its truth."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(columns, rows))
    truth = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return pd.DataFrame({f"x{i}": x[i] for i in range(columns)} | {"y": truth + rng.normal(size=rows)}), truth


def related(rows, columns=10, seed=0):
    """A clean table like a business's: skewed, rounded columns that hang together in groups of ten."""
    rng = np.random.default_rng(seed)
    table = {}
    for group in range(-(-columns // 10)):
        count, price, distance = rng.poisson(12, rows) + 1, rng.lognormal(3, 0.6, rows), rng.gamma(2, 150, rows)
        noise = rng.normal(size=(7, rows))
        weight = 0.4 * count * np.exp(0.05 * noise[0])
        total = count * price * np.exp(0.01 * noise[1])
        made = {
            "count": count,
            "price": price,
            "distance": distance,
            "weight": weight,
            "total": total,
            "freight": 5 + weight * np.sqrt(distance) * 0.1 * np.exp(0.1 * noise[2]),
            "hours": 4 + distance / 60 * np.exp(0.15 * noise[3]),
            "discount": np.maximum(total - 200, 0) * 0.1 + 2 * np.exp(0.3 * noise[4]),
            "rating": 4 - np.log1p(distance) / 4 + 0.4 * noise[5],
            "temperature": 15 + 8 * noise[6],
        }
        table |= {f"{name}{group or ''}": values.round(3) for name, values in made.items()}
    return pd.DataFrame(table).iloc[:, :columns]


def timed(work, repeats=1, clock=time.process_time):
    """The result of `work()`, and its least time in seconds; CPU time unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return result, min(times)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def print_table(title, rows):
    """A list of dicts with the same keys, as Markdown."""

    def cell(value):
        if isinstance(value, float | np.floating) and np.isnan(value):
            return ""
        if isinstance(value, float | np.floating):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int | np.integer) else str(value)

    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
