"""Compile the kernels ahead of the first job: `python -m briareus.precompile`."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from briareus.analysis import analyze
from briareus.options import Options

_GROUPS = ("selection", "model")


def each_choice() -> Iterator[dict[str, Any]]:
    """The default options, and then each other named choice, one at a time, and the subset searches."""
    yield {}
    schema = Options.model_json_schema()
    for group in _GROUPS:
        defaults = getattr(Options(), group)
        for name, field in schema["$defs"][type(defaults).__name__]["properties"].items():
            described = schema["$defs"][field["$ref"].rpartition("/")[2]] if "$ref" in field else field
            for choice in described.get("enum", ()):
                if choice != getattr(defaults, name):
                    yield {group: {name: choice}}
    for learner in ("linear", "lav"):
        yield {"model": {"learner": learner, "subsets": {}}}


def example() -> dict[str, Any]:
    """A small table that reaches every kernel of a job."""
    rng = np.random.default_rng(0)
    count, price, label = rng.integers(1, 40, 300), rng.lognormal(3, 0.5, 300), rng.choice(["a", "b", "c"], 300)
    total = count * price * np.where(label == "a", 2, 1) * rng.normal(1, 0.02, 300)
    total[0] *= 100
    return {"count": count, "price": price, "label": label, "total": total, "weight": rng.normal(count, 1)}


def precompile(only_defaults: bool = False) -> None:
    for options in [{}] if only_defaults else each_choice():
        analyze(example(), options)
    if not only_defaults:
        pl.DataFrame(example()).write_excel(workbook := io.BytesIO())
        analyze(workbook.getvalue())


if __name__ == "__main__":
    precompile()
