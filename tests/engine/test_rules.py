"""A tree's text says what the tree does, in the user's own terms."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import briareus
from tests.support.tables import manual


def model_of(table, output="y", **options):
    inputs = [name for name in table if name != output]
    return briareus.analyze(table, manual(*inputs, **options)).results.models[0]


def rule_lines(model):
    return [re.sub(r"  \[.*\]$", "", line) for line in model.text.splitlines()]


def stepped(values, first_high, rows=200):
    """y steps up at `values[first_high]`."""
    places = np.arange(rows) % len(values)
    return {"x": [values[place] for place in places], "y": np.where(places < first_high, 10.5, 20.5)}


@pytest.mark.parametrize("pruner", ["balanced", "accuracy"])
def test_a_fee_with_two_slopes_is_two_pieces_breaking_at_100(pruner):
    units = np.random.default_rng(0).integers(1, 251, 600)
    model = model_of({"units": units, "y": np.maximum(2 * units, 5 * units - 300)}, model={"pruner": pruner})
    lines = rule_lines(model)
    assert lines[0] in ("if units ≤ 99:", "if units ≤ 100:")
    assert lines[1:] == ["  y = 2 × units", "else:", "  y = −300 + 5 × units"]
    assert model.sum_sq_quantile_error == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_fee_is_still_two_pieces_in_the_users_units(seed):
    rng = np.random.default_rng(seed)
    units = rng.uniform(1, 250, 600).round(1)
    model = model_of({"units": units, "y": np.maximum(2 * units, 5 * units - 300) + rng.normal(size=600)})
    split, *leaves = model.formula.predictors[0].nodes
    assert split.threshold == pytest.approx(100, abs=2)
    assert [leaf.coefficients["units"] for leaf in leaves] == pytest.approx([2, 5], abs=0.02)


def test_a_product_is_one_line_of_logarithms():
    a, b = np.random.default_rng(0).uniform(1, 50, (2, 300))
    assert rule_lines(model_of({"a": a, "b": b, "y": a * b})) == ["log(y) = log(a) + log(b)"]


def test_a_tight_proportion_is_one_line():
    rng = np.random.default_rng(0)
    count = rng.integers(1, 41, 400)
    assert model_of({"weight": (0.4 * count * rng.uniform(0.98, 1.02, 400)).round(1), "y": count}).nodes == 1


@pytest.mark.parametrize(
    "values",
    [
        [20260113, 20260114, 20260115, 20260116],
        [20260130, 20260131, 20260201, 20260202],
        [1_767_225_600_000 + i for i in range(4)],
        [4_000_000_000_000_000 + i for i in range(4)],
        [0.1, 0.3, 0.1 + 0.2, 0.5],
        [1e-12, 2e-12, 3e-12, 4e-12],
        [-3.5, -1e-9, 0.0, 2.5],
    ],
    ids=str,
)
def test_the_displayed_cut_separates_the_values_that_it_separates(values):
    options = manual("x")
    options["columns"]["x"]["type"] = "integer" if isinstance(values[0], int) else "continuous"
    model = briareus.analyze(stepped(values, 2), options).results.models[0]
    shown = float(re.fullmatch(r"if x ≤ (.*):", rule_lines(model)[0])[1])
    assert values[1] <= shown < values[2]
    assert shown == model.formula.predictors[0].nodes[0].threshold


@pytest.mark.parametrize(
    ("start", "step", "shown"),
    [
        (date(2026, 2, 26), timedelta(days=1), "2026-02-28"),
        (date(1969, 12, 20), timedelta(days=1), "1969-12-22"),
        (datetime(2026, 3, 1, 7, 30), timedelta(hours=1), "2026-03-01T10:00:00"),
        (datetime(2026, 3, 1, 7, 30, 5), timedelta(seconds=1), "2026-03-01T07:30:07"),
    ],
)
def test_a_cut_on_dates_is_a_date(start, step, shown):
    model = model_of(stepped([start + i * step for i in range(6)], 3))
    assert rule_lines(model)[0] == f"if x ≤ {shown}:"
    assert model.mean_squared_error < 1e-20


@pytest.mark.parametrize("learner", ["tree", "linear"])
def test_a_formula_on_timestamps_has_the_digits_to_be_worked_by_hand(learner):
    x = 1_767_225_600_000 + np.random.default_rng(0).integers(0, 10**6, 300)
    y = (x - x.min()) / 7000 + 0.5
    (line,) = rule_lines(model_of({"x": x, "y": y}, model={"learner": learner}))
    intercept, slope = re.fullmatch(r"y = −(\S+) \+ (\S+) × x", line).groups()
    assert_allclose(float(slope) * x - float(intercept), y, atol=0.002 * np.ptp(y))


def test_a_limit_that_shapes_the_predictions_is_shown():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    model = model_of({"x": x, "y": np.minimum(x + 0.3 * rng.normal(size=100), 0.8)}, scaling={"enabled": False})
    leaf = model.formula.predictors[0].nodes[0]
    assert float(re.search(r", at most (\S+)", model.text)[1]) == pytest.approx(leaf.high, abs=1e-3)
    assert leaf.high <= 0.8


def test_names_and_labels_cannot_pass_for_parts_of_a_rule():
    rng = np.random.default_rng(0)
    x, label = rng.uniform(1, 9, 300), rng.choice(["a or b", "c", "d", "e"], 300)
    table = {"log(a) + 1": x, '<b>"kind"</b>': label, "y\x1b[2J": 3 * x + 100 * (label == "a or b")}
    assert rule_lines(model_of(table, "y\x1b[2J")) == [
        r'if "<b>\"kind\"</b>" is "a or b":',
        r'  "y\u001b[2J" = 100 + 3 × "log(a) + 1"',
        "else:",
        r'  "y\u001b[2J" = 3 × "log(a) + 1"',
    ]


def test_a_missing_cell_that_means_something_gets_a_branch():
    x = np.where(np.arange(300) % 5 == 0, np.nan, np.arange(300) % 23 + 0.5)
    model = model_of({"x": pl.Series(x, nan_to_null=True), "y": np.nan_to_num(2 * x, nan=-40)})
    assert rule_lines(model)[:4] == ["if x is missing:", "  y = −40", "else:", "  y = 2 × x"]
    assert rule_lines(model)[4] == f"Missing cells count: x as {np.nanmedian(x):g}."
