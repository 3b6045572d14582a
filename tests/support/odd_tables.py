"""Random tables of awkward columns, each put through a whole job: `python -m tests.support.odd_tables FIRST STOP`."""

import math
import sys
import warnings

import numpy as np
import polars as pl
from pydantic_core import to_json

import briareus
from briareus.exports.integrity import validate


def odd_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([20, 23, 40, 150, 700]))
    base, group = rng.normal(size=rows), rng.integers(0, rng.integers(2, 30), rows)
    kinds = [
        lambda: base + rng.normal(0, 10.0 ** rng.integers(-9, 1), rows),
        lambda: np.exp(rng.choice([1, 8]) * base) * 10.0 ** rng.integers(-40, 40),
        lambda: rng.poisson(rng.choice([0.05, 1, 30]), rows) * 1.0,
        lambda: np.where(rng.random(rows) < rng.choice([0.3, 0.95]), 0, base.round(2)),
        lambda: rng.choice([1.0, 2.0, 1000.0], rows, p=[0.8, 0.15, 0.05]),
        lambda: (base > rng.normal()) * 1.0,
        lambda: 1.7e12 + group * 1e3,
        lambda: np.where(rng.random(rows) < 0.05, 1e15, rng.random(rows)),
        lambda: np.char.add("g", (group % rng.integers(2, 30)).astype(str)),
        lambda: rng.choice(["yes", "no", "maybe"], rows, p=[0.03, 0.9, 0.07]),
        lambda: np.datetime64("2026-01-01") + (30 * base + rng.integers(0, 9, rows)).astype(int),
    ]
    columns = {}
    for place in range(rng.integers(1, 14)):
        copied = columns and rng.random() < 0.1
        column = columns["c0"] if copied else pl.Series(kinds[rng.integers(len(kinds))]())
        gaps = np.flatnonzero(rng.random(rows) < rng.choice([0, 0, 0.1, 0.6]))
        columns[f"c{place}"] = column.clone().scatter(gaps, None)
    return pl.DataFrame(columns)


def exercise(table):
    try:
        analysis = briareus.analyze(table, threads=1)
    except briareus.BriareusError:
        return
    findings = analysis.findings("all")
    assert len({(finding.row, finding.column) for finding in findings}) == len(findings)
    assert all(math.isfinite(finding.score) and "nan" not in finding.reason for finding in findings)
    validate(analysis.fitted)
    records = [
        *table.head(5).to_dicts(),
        *(dict.fromkeys(table.columns, cell) for cell in (None, 0, -1e99, 1e-99, "?")),
    ]
    answer = to_json([findings, analysis.score(records, expect_missing=True)])
    assert b"NaN" not in answer
    assert b"Infinity" not in answer
    assert analysis.check(table.head(1), threads=1).results.summary.verdict


if __name__ == "__main__":
    warnings.simplefilter("error")
    for seed in range(*map(int, sys.argv[1:])):
        print(seed, flush=True)
        exercise(odd_table(seed))
