import numpy as np
import polars as pl
import pytest
from scipy import stats

import briareus
from briareus.exports.report.plotted import plotted
from briareus.exports.report.survey import WORST_ROWS, Allowance, Survey
from briareus.fitted import Applied
from briareus.learners.catalogue import LEARNERS
from briareus.table.rows import NO_CELLS, Rows
from tests.support.reports import data_of
from tests.support.tables import manual, orders


def named(views, name):
    return next(view for view in views if name in (view.get("name"), view.get("column")))


def test_a_survey_of_blocks_keeps_what_one_look_at_the_whole_table_would():
    rng, count = np.random.default_rng(0), 10_000
    rows = Rows({"x": np.arange(count) * 2.0}, np.arange(count) + 2, None, NO_CELLS)
    errors = np.where(rng.random(count) < 0.1, np.nan, rng.random(count).round(3))
    blocks = [
        (rows.block(start, start + 700), Applied({"x": -errors[start:][:700]}, {"x": errors[start:][:700]}))
        for start in range(0, count, 700)
    ]
    allowance = Allowance.of(500)
    survey = Survey.of(blocks, count, [9000, 3, 3], allowance)
    assert (survey.suspect.labels, survey.suspect.cells["x"].tolist()) == (["line 4", "line 9,001"], [4, 17998])
    for picked, size in (survey.counted, allowance.counted_rows), (survey.drawn, allowance.drawn_rows):
        assert len(set(picked.numbers)) == size
        assert (picked.cells["x"] == 2 * (picked.numbers - 1)).all()
        assert stats.kstest(picked.numbers / count, "uniform").pvalue > 0.01
    misses, worst = survey.misses["x"], np.argsort(-errors, kind="stable")[:WORST_ROWS]
    assert (misses.worst.numbers.tolist(), misses.predicted.tolist()) == (
        (worst + 1).tolist(),
        (-errors[worst]).tolist(),
    )
    stretches = errors.reshape(allowance.stretches, -1)
    assert misses.sums / misses.counts == pytest.approx(np.nanmean(stretches, axis=1))
    assert misses.largest == pytest.approx(np.nanmax(stretches, axis=1))


def test_plotted_numbers_keep_the_digits_that_tell_them_apart():
    assert plotted(np.array([1 / 3, 2 / 3, 12_345.678, np.nan, np.inf])) == [0.3333, 0.6667, 12_350, None, None]
    moments = 1.7e9 + np.arange(20.0)
    assert plotted(moments) == moments.tolist()


def test_histograms_hold_every_row_and_their_curves_follow_them():
    rng = np.random.default_rng(0)
    humps = np.where(rng.random(4000) < 0.3, rng.normal(0, 1, 4000), rng.normal(8, 2, 4000))
    table = {"skewed": np.append(rng.lognormal(3, 0.5, 3999), 1e6), "humps": humps, "whole": rng.poisson(9, 4000)}
    columns = data_of(briareus.analyze(table, {"checks": {"enabled": False}}).report())["columns"]
    for column in columns:
        for histogram in column["before"], column["after"]:
            assert sum(histogram["counts"]) + histogram["beyond"] == 4000
            assert np.abs(np.subtract(histogram["counts"], histogram["curve"])).sum() < 0.12 * 4000
    assert named(columns, "skewed")["before"]["beyond"] >= 1
    assert named(columns, "whole")["before"]["width"] == 1


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_shows_what_its_output_depends_on(learner):
    rng = np.random.default_rng(0)
    strong, weak, noise = rng.uniform(1, 2, (3, 300))
    table = {"strong": strong, "weak": weak, "y": 6 * strong + 2 * weak + noise / 50, "noise": rng.random(300)}
    options = manual("strong", "weak", model={"learner": learner}, checks={"enabled": False})
    models = data_of(briareus.analyze(table, options).report())["models"]
    model = named(models, "y")
    assert dict(model["pulls"]) == pytest.approx({"strong": 0.75, "weak": 0.25}, abs=0.06)
    assert model["skill"] > 0.9 > 0.2 > named(models, "noise")["skill"]
    if learner == "tree":
        assert model["trees"][0]["root"]["rows"] > 0
    else:
        curve = model["curves"][0]
        assert curve["y"] == pytest.approx(6 * np.array(curve["x"]) + 2 * np.median(weak), abs=0.25)


def test_a_column_of_two_values_gets_credit_for_a_good_model():
    table = orders().select("qty", bulk=(pl.col("qty") > 30).cast(pl.Int64))
    options = manual("qty") | {"columns": {"qty": {"role": "input"}, "bulk": {"type": "integer", "role": "output"}}}
    assert data_of(briareus.analyze(table, options).report())["models"][0]["skill"] > 0.9


def test_the_top_findings_are_kept_and_the_rest_are_counted():
    checked = briareus.analyze(orders()).check(orders(3000, seed=1).with_columns(pl.col("weight") + 100))
    page, flagged = checked.report(), checked.findings()
    data = data_of(page)
    assert [(f["row"], f["column"]) for f in data["findings"]] == [(f.row, f.column) for f in flagged[:1000]]
    assert f"the other {len(flagged) - 1000:,} too" in page
    keys = dict(zip(data["suspect"]["rows"], dict(data["suspect"]["texts"])["order"], strict=True))
    assert all(keys[finding["row"]] == finding["key"] for finding in data["findings"])
    assert len(data["drawn"]["rows"]) == 1500
    assert len(page) < 2_500_000
