"""No document that import accepts may send a kernel outside its arrays, or make scoring raise."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import briareus
from briareus.exports.integrity import InvalidModel, validate
from briareus.exports.model_file import FORMAT, VERSION, ModelFile
from briareus.fitted import Fitted
from tests.support.tables import manual, orders

LEARNERS = ("tree", "linear", "mars", "additive", "thin_plate", "rbf")


def varied():
    """With a label to predict, a column that is mostly zero, a lookup and an exact sum."""
    far = pl.col("region").is_in(["north", "south"])
    return orders(300).with_columns(
        zone=pl.when(far).then(pl.lit("far")).otherwise(pl.lit("near")),
        size=pl.when(pl.col("qty") > 20).then(pl.lit("large")).otherwise(pl.lit("small")),
        refund=pl.when(pl.col("qty") > 32).then(pl.col("price")).otherwise(0),
        gross=(pl.col("total") + pl.col("price")).round(2),
        freight=(pl.col("weight") * pl.when(far).then(3).otherwise(1)).round(1),
    )


def test_damaged_models_are_refused_or_harmless(tmp_path):
    for learner in LEARNERS:
        options = briareus.Options.parse(
            manual("qty", "price", "region", model={"learner": learner}, checks={"enabled": learner == "tree"})
        )
        found = briareus.analyze(
            varied() if learner == "tree" else varied()["qty", "price", "region", "total"], options
        )
        heading = {"format": FORMAT, "version": VERSION, "filename": "", "options": options}
        (tmp_path / learner).write_text(
            ModelFile(**heading, results=found.results, fitted=found.fitted).model_dump_json()
        )
    files = [tmp_path / learner for learner in ("tree", "tree", *LEARNERS)]
    trials, seed = os.environ.get("FUZZ_TRIALS", "300"), os.environ.get("FUZZ_SEED", "0")
    command = [sys.executable, "-m", "tests.support.fuzzing", trials, seed, *files]
    fuzzed = subprocess.run(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True)
    assert set(json.loads(fuzzed.stdout)) == {"accepted", "refused"}


def test_a_spline_with_no_knots_is_refused():
    fitted = briareus.analyze(orders(), manual("qty", model={"learner": "additive"})).fitted.model_dump(mode="json")
    validate(Fitted.model_validate(fitted))
    fitted["models"][-1]["formula"]["predictors"][0]["components"][0]["grids"][0]["knots"] = []
    with pytest.raises(InvalidModel):
        validate(Fitted.model_validate(fitted))
