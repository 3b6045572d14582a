"""How large a report is, and how soon it is built and shown.

Run with `python -m benchmarks.report`. It needs Chromium, and the `test` extra.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import briareus
from benchmarks.harness import print_table, related, timed
from tests.support.browser import chromium

SHAPES = (400, 10), (1_000_000, 10), (2000, 500)
SLIPPED_ROWS = 0.003


def with_slips(rows, columns):
    """Each total has its decimal point moved in a few rows, so that there are findings to show."""
    table, rng = related(rows, columns), np.random.default_rng(0)
    for name in table.filter(like="total"):
        table.loc[rng.choice(rows, round(rows * SLIPPED_ROWS), replace=False), name] *= 10
    return table


def seconds_to_open(browser, path):
    """From the start of loading to the findings, and to the first chart; in a fresh profile."""
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri(), wait_until="commit")
        moments = []
        for selector in "#finding", "#finding .annotation":
            seen = page.wait_for_function("s => document.querySelector(s) && performance.now()", arg=selector)
            moments.append(seen.json_value() / 1000)
        return moments


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--keep", type=Path, help="a folder to leave the reports in")
    keep, results = arguments.parse_args().keep, []
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for rows, columns in SHAPES:
            found = briareus.analyze(with_slips(rows, columns))
            report, seconds = timed(found.report, 2)
            path = (keep or Path(folder)).resolve() / f"{rows}x{columns}.html"
            path.write_text(report, "utf-8")
            findings, chart = np.median([seconds_to_open(browser, path) for _ in range(3)], axis=0)
            results.append(
                {
                    "rows": rows,
                    "columns": columns,
                    "flagged cells": len(found.findings()),
                    "size (MB)": path.stat().st_size / 1e6,
                    "built in (CPU s)": seconds,
                    "findings shown (s)": findings,
                    "first chart (s)": chart,
                }
            )
    print_table("Reports, opened from a file; median of three", results)


if __name__ == "__main__":
    main()
