"""The model stage and its figures, through whole jobs."""

import itertools

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import briareus
from briareus.fitted import Fitted
from briareus.models.comparison import compare
from briareus.models.measures import correction_bits
from briareus.quantile_error import Quantiles
from tests.support.tables import BAD_ROW, edited, manual, orders, with_bad_order


def analyze(table, options=None, **arguments):
    return briareus.analyze(table, {"checks": {"enabled": False}} | (options or {}), **arguments)


def model(analysis, name):
    return next(model for model in analysis.results.models if model.column == name)


def with_gaps(table, share, seed=0):
    rng = np.random.default_rng(seed)
    kept = {name: pl.Series(rng.random(len(table)) >= share) for name in table.columns[1:]}
    return table.with_columns(pl.when(mask).then(pl.col(name)).alias(name) for name, mask in kept.items())


def curved(rows, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(-3, 3, (2, rows))
    return pl.DataFrame({"x": x, "z": z, "y": np.sin(2 * x) + np.abs(z) + 0.3 * rng.normal(size=rows)})


def test_the_bad_order_has_the_worst_error():
    worst = analyze(with_bad_order(), manual("qty", "price", "region")).errors("total").row(0, named=True)
    assert (worst["row"], worst["key"], worst["actual"]) == (BAD_ROW, "A0137", 900)
    assert worst["predicted"] == pytest.approx(40, rel=0.15)


@pytest.mark.parametrize("rows", [400, 210_000], ids=["one block", "several"])
def test_a_models_figures_are_those_of_its_rows(rows):
    table = pl.DataFrame({f"x{i}": np.random.default_rng(i).random(rows) for i in range(4)})
    table = table.with_columns(y=(30 * pl.col("x0") + 9 * pl.col("x1") ** 3).round())
    analysis = analyze(table, manual("x0", sample_rows=1000))
    report, errors = model(analysis, "y"), analysis.errors("y").sort("row")
    actual, predicted, error = (
        errors[name].to_numpy(writable=True) for name in ("actual", "predicted", "quantile_error")
    )

    assert_allclose(actual, table["y"])
    assert (predicted == np.rint(predicted)).all()
    assert_allclose(error, Quantiles.of(actual).error(actual, predicted))
    assert report.rows == rows
    assert report.sum_sq_quantile_error == pytest.approx(error @ error)
    assert report.mean_squared_error == pytest.approx(np.mean((actual - predicted) ** 2))
    low, high = (np.percentile(error, np.clip(np.arange(101) + slack, 0, 100)) for slack in (-0.2, 0.2))
    assert ((low - 1e-9 <= report.error_percentiles) & (report.error_percentiles <= high + 1e-9)).all()
    assert report.bit_cost == 64 * report.formula.parameter_count + correction_bits(actual - predicted)
    constant = Quantiles.of(actual).error(actual, np.full(rows, np.median(actual)))
    assert report.baseline_median_quantile_error == pytest.approx(np.median(constant), abs=0.04)
    assert report.held_out.mean_sq_quantile_error == pytest.approx(np.mean(error**2), rel=0.25)


def test_corrections_cost_the_length_of_a_prefix_free_code():
    # Elias's gamma codes of 1, 2, 3, 4 and 8, and a sign for all but the first.
    codes = {0: "1", 1: "010+", -2: "011-", 3: "00100+", -7: "0001000-"}
    assert [correction_bits(np.array([k], float)) for k in codes] == [len(code) for code in codes.values()]


def test_the_bits_criterion_takes_the_cheapest_trial_of_an_integer_output():
    analysis = analyze(orders(), manual("price", "total", model={"criterion": "bits"}))
    trials = model(analysis, "qty").trials
    assert min(trials, key=lambda trial: trial.bits).chosen
    assert model(analysis, "qty").formula.output_axis.label == "log(qty)"
    assert {trial.bits for trial in model(analysis, "weight").trials} == {None}


def test_each_row_has_its_median_and_largest_error():
    analysis = analyze(orders(), manual("qty"))
    errors = np.array(
        [analysis.errors(name).sort("row")["quantile_error"] for name in analysis.results.summary.outputs]
    )
    assert_allclose(analysis.row_errors()["median_quantile_error"], np.median(errors, axis=0))
    assert_allclose(analysis.row_errors()["max_quantile_error"], errors.max(axis=0))


def test_a_nominal_output_has_a_tree_for_each_class_and_a_confusion_matrix():
    table = curved(600).select(
        "x",
        "z",
        kind=pl.when(pl.col("x") > 1)
        .then(pl.lit("east"))
        .otherwise(pl.when(pl.col("y") > 1.5).then(pl.lit("high")).otherwise(pl.lit("low"))),
    )
    analysis = analyze(table, manual("x", "z", model={"pruner": "accuracy"}))
    report, errors = model(analysis, "kind"), analysis.errors("kind")
    classes = report.classification.classes
    assert classes == ["east", "high", "low"]
    assert len(report.formula.predictors) == 3
    pairs = list(zip(errors["actual"], errors["predicted"], strict=True))
    assert report.classification.confusion == [[pairs.count((a, b)) for b in classes] for a in [*classes, None]]
    assert 0.9 < report.classification.accuracy == pytest.approx(1 - errors["quantile_error"].mean())


def test_scaling_helps_a_power_law_and_the_comparison_says_so():
    scaled, unscaled = (
        analyze(orders(), manual("qty", "price", scaling={"enabled": enabled})).results.models
        for enabled in (True, False)
    )
    comparison = compare(scaled, unscaled[1:])
    total = next(column for column in comparison.columns if column.column == "total")
    assert (total.accuracy, total.size) == ("better", "fewer")
    assert comparison.unmatched == ["region"]
    assert sum(line.better + line.same + line.worse for line in comparison.tally) == 2


@pytest.mark.parametrize("splitter", ["exact", "secret"])
@pytest.mark.parametrize("validation", ["none", "four_fold"])
def test_the_accuracy_pruner_buys_accuracy_with_nodes(splitter, validation):
    balanced, accurate = (
        model(
            analyze(
                curved(3000), manual("x", "z", model={"splitter": splitter, "validation": validation, "pruner": pruner})
            ),
            "y",
        )
        for pruner in ("balanced", "accuracy")
    )
    assert balanced.nodes < accurate.nodes
    # The noise alone is 0.09, and a plane leaves 1.3.
    assert 0.08 < accurate.held_out.mean_squared_error < 0.2
    assert accurate.held_out.mean_squared_error < balanced.held_out.mean_squared_error
    assert accurate.formula.predictors[0].nodes[0].rows == (1500 if validation == "four_fold" else 3000)


def test_noise_grows_no_tree():
    table = curved(2000).with_columns(pl.col("y").shuffle(0))
    assert model(analyze(table, manual("x", "z")), "y").nodes == 1


CHOICES = {
    "learner": ["tree", "linear"],
    "splitter": ["exact", "secret"],
    "pruner": ["balanced", "accuracy"],
    "validation": ["none", "four_fold"],
    "criterion": ["quantile", "bits"],
}


@pytest.mark.parametrize("choice", list(itertools.product(*CHOICES.values())), ids="-".join)
def test_every_combination_of_model_options_runs_on_a_table_with_gaps(choice):
    table = with_gaps(orders(120), 0.1)
    analysis = analyze(table, manual("weight", "price", model=dict(zip(CHOICES, choice, strict=True))))
    for name in ("qty", "total", "region"):
        assert len(analysis.errors(name)) == table[name].count()
    assert analysis.errors()["quantile_error"].is_between(0, 1).all()
    assert model(analysis, "qty").median_quantile_error < model(analysis, "qty").baseline_median_quantile_error / 2


@pytest.mark.parametrize("method", ["refined", "fractal", "fdr", "manual"])
@pytest.mark.parametrize(("rows", "share"), [(20, 0), (24, 0.3), (60, 0.7), (400, 0.1), (3000, 0.99)])
def test_missing_cells_may_be_anywhere(method, rows, share):
    table = with_gaps(orders(rows), share)
    analysis = analyze(table, {"selection": {"method": method}})
    assert analysis.results.summary.rows == rows
    assert len(analysis.errors()) == sum(table[name].count() for name in analysis.results.summary.outputs)
    assert Fitted.model_validate_json(analysis.fitted.model_dump_json()).models == analysis.fitted.models


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_unit_of_a_column_changes_no_error(factor):
    table = curved(500)
    plain, scaled = (analyze(t, manual("x", "z")).errors("y").sort("row") for t in (table, table * factor))
    assert_allclose(scaled["quantile_error"], plain["quantile_error"], atol=1e-6)


def test_a_slope_too_steep_for_a_float_is_left_to_other_axes():
    x = np.random.default_rng(0).uniform(1, 9, 200)
    assert model(analyze({"x": x * 1e-300, "y": x * 1e15}, manual("x")), "y").median_quantile_error < 1e-6


@pytest.mark.parametrize("wild", [1e15, -1e7, 1e300])
@pytest.mark.parametrize("column", ["price", "total"])
def test_one_wild_cell_does_not_spoil_the_other_rows(column, wild):
    analysis = analyze(edited(orders(), 7, **{column: wild}), manual("qty", "price"))
    assert model(analysis, "total").median_quantile_error < 0.02


@pytest.mark.parametrize("wild", [[50], [1e15], [-1e7], [1e15, 1e6, 90]], ids=str)
def test_a_few_gross_errors_do_not_bend_a_rule(wild):
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 400))
    y = np.r_[wild, (3 * x + 5 * z + 0.01 * rng.normal(size=400))[len(wild) :]]
    (leaf,) = model(analyze({"x": x, "z": z, "y": y}, manual("x", "z")), "y").formula.predictors[0].nodes
    assert leaf.coefficients == pytest.approx({"x": 3, "z": 5}, abs=0.01)
    assert leaf.rows == 400 - len(wild)


@pytest.mark.parametrize("wild", [1e15, -1e7])
def test_a_wild_input_does_not_bend_a_rule(wild):
    x, z = np.random.default_rng(0).random((2, 400))
    table = {"x": np.r_[wild, x[1:]], "z": z, "y": 3 * x + 5 * z}
    unscaled = analyze(table, manual("x", "z", scaling={"enabled": False}))
    assert model(unscaled, "y").text == "y = 3 × x + 5 × z  [399 rows]"
    assert model(analyze(table, manual("x", "z")), "y").median_quantile_error < 0.005


def test_a_rare_label_with_a_rule_of_its_own_is_not_taken_for_errors():
    rng = np.random.default_rng(0)
    x, kind = rng.random(3000), np.where(np.arange(3000) < 30, "bulk", "single")
    table = {"x": x, "kind": kind, "y": np.where(kind == "bulk", 900, 2) * x + 0.01 * rng.normal(size=3000)}
    assert model(analyze(table, manual("x", "kind")), "y").mean_squared_error < 0.001


@pytest.mark.parametrize("options", [{}, {"sample_rows": 500}, {"selection": {"method": "fractal"}}], ids=str)
def test_the_order_of_rows_and_columns_changes_nothing(options):
    table = with_gaps(orders(1500), 0.05)
    shuffled = table.sample(fraction=1, shuffle=True, seed=0).select(reversed(table.columns))
    first, second = (analyze(t, options).errors().drop("row").sort("key", "column") for t in (table, shuffled))
    assert_frame_equal(first, second, check_exact=True)


def test_the_number_of_threads_changes_nothing():
    rng = np.random.default_rng(0)
    table = {f"c{i}": values for i, values in enumerate(rng.normal(size=(20, 2)) @ rng.normal(size=(2, 4000)))}
    one, three = (analyze(table, threads=threads) for threads in (1, 3))
    assert one.results.model_dump_json() == three.results.model_dump_json()
    assert_frame_equal(one.errors(), three.errors(), check_exact=True)


def test_only_the_best_scalings_of_a_qualifying_round_are_tried_on_more_rows():
    x, z, noise = np.random.default_rng(0).lognormal(size=(3, 6000))
    trials = model(analyze({"x": x, "z": z, "y": x * z * noise**0.05}, manual("x", "z")), "y").trials
    assert [trial.output for trial in trials if trial.chosen] == ["log(y)"]
    assert {(trial.finalist, trial.held_out.rows) for trial in trials} == {(True, 1500), (False, 1000)}
    assert all(trial.finalist for trial in trials if trial.chosen)
