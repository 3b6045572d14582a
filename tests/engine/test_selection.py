"""Which columns become inputs."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import briareus
from briareus.errors import InvalidOptions
from briareus.selection.quick_models import QuickModels
from briareus.table.columns import Column
from tests.support.tables import orders


def select(table, roles=None, **options):
    columns = {name: {"role": role} for name, role in (roles or {}).items()}
    return briareus.analyze(
        table, {"selection": options, "columns": columns, "checks": {"enabled": False}}
    ).results.selection


def codes(selection):
    return [notice.code for notice in selection.notices]


def groups(count, size, rows=500):
    """Columns `g0_0`, `g0_1`…; those of one group are noisy copies of each other."""
    rng = np.random.default_rng(0)
    return {
        f"g{group}_{i}": common + 0.1 * rng.normal(size=rows)
        for group, common in enumerate(rng.normal(size=(count, rows)))
        for i in range(size)
    }


def test_quick_models_match_least_squares_on_broken_lines():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 400))
    columns = [Column(name=name, type="continuous", role="auto", reason="") for name in "abcd"]
    models, ranks = (
        QuickModels(columns, dict(zip("abcd", values, strict=True))),
        (stats.rankdata(values, axis=1) - 0.5) / 400,
    )

    def residuals(inputs):
        design = np.array([np.ones(400), *(np.maximum(ranks[i] - k / 4, 0) for i in inputs for k in range(4))]).T
        return 12 * np.mean((ranks.T - design @ np.linalg.lstsq(design, ranks.T)[0]) ** 2, axis=0)

    for inputs in [], [2], [3, 0]:
        assert_allclose(models.fit(inputs).residual, residuals(inputs), atol=1e-5)
        assert_allclose(models.fits_with_each(inputs).residual, [residuals([*inputs, i]) for i in range(4)], atol=1e-5)


@pytest.mark.parametrize("other", ["a", "y"])
def test_x_is_the_input_in_the_case_of_figure_4_7(other):
    x = np.random.default_rng(0).random(1000)
    zigzag = np.abs(4 * x % 2 - 1)
    assert select({"x": x, other: zigzag}).inputs == ["x"]


def test_two_loosely_related_columns_leave_one_to_model():
    rng = np.random.default_rng(0)
    area = rng.lognormal(10, 3, 234)
    table = {"area": area, "population": area**0.7 * rng.lognormal(7, 1.5, 234)}
    assert len(select(table).outputs) == 1
    assert len(select(table, max_inputs=2).outputs) == 1


def test_related_columns_that_are_nearly_all_zero_are_still_modelled():
    rng = np.random.default_rng(0)
    refund = np.where(rng.random(1000) < 0.92, 0, rng.uniform(5, 80, 1000))
    found = select({"refund": refund, "tax": 0.2 * refund})
    assert (len(found.inputs), len(found.outputs)) == (1, 1)


@pytest.mark.parametrize(("rows", "columns"), [(20, 4), (30, 30), (100, 12), (400, 40), (3000, 5)])
def test_in_noise_nothing_predicts_anything(rows, columns):
    rng = np.random.default_rng(rows)
    table = {f"c{i}": rng.normal(size=rows) for i in range(columns)} | {"label": rng.choice(list("abcd"), rows)}
    found = select(table)
    assert found.inputs == []
    assert "nothing_predicts" in codes(found)


def test_of_many_labels_only_the_one_that_matters_is_an_input():
    rng = np.random.default_rng(0)
    labels = {f"label{i:02}": rng.choice(list("abc"), 300) for i in range(25)}
    found = select(labels | {"fee": 10.0 * (labels["label21"] == "b") + rng.normal(size=300)})
    assert (found.inputs, found.outputs, codes(found)) == (["label21"], ["fee"], ["unused_columns"])


@pytest.mark.parametrize("method", ["refined", "fractal", "fdr"])
@pytest.mark.parametrize("estimator", ["box_counting", "tug_of_war"])
def test_each_method_takes_one_column_of_each_group(method, estimator):
    rng = np.random.default_rng(0)
    u, v = rng.random((2, 1500))
    found = select({"u1": u, "u2": np.exp(3 * u), "v1": v, "v2": 1 - v**2}, method=method, estimator=estimator)
    assert [name[0] for name in found.inputs] == ["u", "v"]
    assert found.fractal_dimension == pytest.approx(2, abs=0.25)
    fitted = [(point.log2_radius, point.log2_pairs) for point in found.points if point.fitted]
    assert stats.linregress(*zip(*fitted, strict=True)).slope == pytest.approx(found.fractal_dimension)


def test_the_steps_lead_to_the_inputs():
    found, inputs = select(groups(4, 3)), set()
    for step in found.steps:
        inputs = inputs - {step.column} if step.action == "drop" else inputs - {step.replaced} | {step.column}
    assert inputs == set(found.inputs)
    assert [name[:2] for name in found.inputs] == ["g0", "g1", "g2", "g3"]


def test_a_wide_table_stops_at_sixteen_inputs_and_says_so():
    found = select(groups(20, 3, rows=300))
    assert len({name.partition("_")[0] for name in found.inputs}) == len(found.inputs) == 16
    assert codes(found) == ["input_limit"]


@pytest.mark.parametrize("method", ["refined", "fractal", "fdr"])
def test_pinned_roles_hold_and_count_toward_max_inputs(method):
    found = select(orders(), {"region": "input", "qty": "output", "total": "input"}, method=method, max_inputs=3)
    assert {"region", "total"} < set(found.inputs)
    assert len(found.inputs) == 3
    assert "qty" in found.outputs


def test_a_pinned_output_gets_the_inputs_that_only_it_needs():
    table = groups(1, 4)
    rng = np.random.default_rng(1)
    hint = rng.normal(size=500)
    table |= {"close": table["g0_0"] + 0.5 * hint, "wanted": hint + 0.5 * rng.normal(size=500)}
    assert "close" in select(table, {"wanted": "output"}).inputs


def test_more_pinned_inputs_than_max_inputs_is_an_error():
    with pytest.raises(InvalidOptions, match="2 columns are marked input"):
        select(orders(), {"qty": "input", "price": "input"}, max_inputs=1)


def test_manual_makes_every_other_column_an_output():
    found = select(orders(), {"qty": "input"}, method="manual")
    assert (found.inputs, found.outputs) == (["qty"], ["region", "price", "total", "weight"])


def test_a_gain_that_no_column_reaches_is_not_called_noise():
    found = select(groups(1, 3), min_gain=50)
    assert (found.inputs, codes(found)) == ([], ["no_inputs"])


def test_labels_alone_give_no_models_and_the_reason():
    found = select(orders().select("region", other=pl.col("region").reverse()))
    assert codes(found) == ["no_outputs"]
    assert "Labels" in found.notices[0].message
