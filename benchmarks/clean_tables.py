"""Generated tables with no wrong cell, in shapes that tempt a checker to flag some."""

import numpy as np


def _named(columns):
    return {f"x{place}": column for place, column in enumerate(columns)}


def _correlated(rng, rows):
    return 0.9 * rng.normal(size=rows) + 0.45 * rng.normal(size=(5, rows))


def _zero_heavy(rng, rows):
    size = rng.lognormal(3, 0.7, rows)
    refunds = [np.where(rng.random(rows) < share, size * rng.uniform(0.1, 1, rows), 0) for share in (0.1, 0.5)]
    return _named(np.round([size, *refunds], 2))


def _fanning(rng, rows):
    x = rng.uniform(1, 100, rows)
    return _named(np.round([x, x * rng.normal(1, 0.2, rows), 50 * np.sin(x / 8) + rng.normal(0, 3, rows)], 2))


def _grouped(rng, rows):
    group = rng.choice(6, rows, p=[0.4, 0.3, 0.15, 0.1, 0.04, 0.01])
    level = np.array([10, 14, 30, 31, 80, 300])[group] * rng.lognormal(0, 0.1, rows)
    labels = {"group": np.array(list("abcdef"))[group], "member": np.where(rng.random(rows) < 0.03, "yes", "no")}
    return labels | _named(np.round([level, level * rng.lognormal(0, 0.3, rows)], 2))


def _gappy(rng, rows):
    count, price = rng.integers(1, 41, rows), rng.lognormal(3, 0.6, rows).round(2)
    columns = np.array([count, price, count * price * rng.normal(1, 0.01, rows), count * rng.normal(0.4, 0.01, rows)])
    return _named(np.where(rng.random(columns.shape) < 0.1, np.nan, columns.round(2)))


SHAPES = {
    "independent normal": lambda rng, rows: _named(rng.normal(size=(5, rows))),
    "correlated normal": lambda rng, rows: _named(_correlated(rng, rows)),
    "correlated lognormal": lambda rng, rows: _named(np.exp(1.2 * _correlated(rng, rows))),
    "independent Student's t, 3 degrees": lambda rng, rows: _named(rng.standard_t(3, (5, rows))),
    "linear with t noise, 3 degrees": lambda rng, rows: _named(rng.uniform(0, 50, rows) + rng.standard_t(3, (3, rows))),
    "Pareto": lambda rng, rows: _named(np.round(10 * (1 + rng.pareto(1.5, (4, rows))), 2)),
    "Poisson counts": lambda rng, rows: _named(rng.poisson(np.outer([0.2, 1, 5, 50], rng.gamma(3, 1 / 3, rows)))),
    "overdispersed counts": lambda rng, rows: _named(rng.negative_binomial(0.7, 0.1, (4, rows))),
    "mostly zeros": _zero_heavy,
    "fanning and wavy": _fanning,
    "labels, some rare": _grouped,
    "tight rules with gaps": _gappy,
}
