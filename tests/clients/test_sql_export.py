"""The exported SQL, run in PostgreSQL, against the engine and the service."""

import itertools
import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import psycopg
import pytest
from psycopg import sql

from briareus import analyze
from briareus.checks.relation import Omen, Relation, Within
from briareus.exports.sql import cells, relations, scalings, syntax
from briareus.learners.inputs import Axis
from briareus.scaling.transform import Scaling
from briareus.table.cells.values import label_cell
from briareus.table.columns import Column
from briareus.table.records import read_records
from tests.support import servers, tables
from tests.support.client import Client, problem

FAR = [None, 0.0, -1.0, -1e99, 1e99, 1e300, 5e-324, -1e-200, 1e-30, math.nan, math.inf]
LABELS = ["O'Neil", "back\\slash", "Straße", "ΟΔΌΣ", "x'); DROP TABLE data; --", "two\nlines", "50%", "4"]
VARIANTS = [" o'neil ", "STRASSE", "οδός", "two  Lines", "\uff14", "4.00", "40", "never seen", "N/A", "", "\\N", None]


@pytest.fixture(scope="module")
def database():
    with servers.Postgres() as postgres, psycopg.connect(postgres.url(), autocommit=True) as connection:
        # Settings that would change the meaning of carelessly written strings and dates.
        connection.execute("SET standard_conforming_strings = off; SET TimeZone = 'Asia/Kolkata'; SET jit = off")
        yield connection


def evaluate(database, types, records, *expressions):
    """Each expression's values over the records, put in a table with these columns."""
    columns = sql.SQL(", ").join(sql.Identifier(name) + sql.SQL(f" {kind}") for name, kind in types.items())
    database.execute(sql.SQL("DROP TABLE IF EXISTS data; CREATE TABLE data (place int, {})").format(columns))
    with database.cursor().copy("COPY data FROM STDIN") as copy:
        for place, record in enumerate(records):
            copy.write_row([place, *(record.get(name) for name in types)])
    return [[row[0] for row in database.execute(f"SELECT {own} FROM data ORDER BY place")] for own in expressions]


def assert_same(found, wanted):
    found = [value.isoformat() if isinstance(value, date) else value for value in found]
    assert found == [pytest.approx(value, rel=1e-9, abs=1e-12) if type(value) is float else value for value in wanted]


def test_a_fee_with_a_break_matches_the_service_on_both_sides_of_it(database, embedded_service):
    units = np.random.default_rng(0).uniform(1, 200, 600).round(2)
    table = pl.DataFrame({"units": units, "fee": (2 * units + 3 * np.maximum(units - 100, 0)).round(2)})
    with Client(embedded_service.url) as api:
        job = api.analyze(table, tables.manual("units"))
        (tree,) = api.items(job, "models")[0]["formula"]["predictors"]
        (cut,) = [node["threshold"] for node in tree["nodes"] if node["kind"] == "split"]
        assert cut == pytest.approx(100, abs=2)
        records = [{"units": x} for x in [*units.tolist(), cut, *np.nextafter(cut, [0, 999]).tolist(), *FAR[:-2]]]
        scored = api.post(f"/jobs/{job['id']}/score", json={"records": records}).json()["results"]
        export = api.result(job, "sql", table="public.data")
        assert "SCHEMA.TABLE" in problem(api.get(f"/jobs/{job['id']}/sql?table=a."), 422, "invalid_options")
    (found,) = evaluate(database, {"units": "float8", "fee": "numeric"}, records, export["models"][0]["predicted"])
    assert_same(found, [result["predictions"][0]["predicted"] for result in scored])
    predicted = database.execute(f'SELECT "predicted fee" FROM ({export["query"]}) AS q ORDER BY place')
    assert [row[0] for row in predicted] == found


@pytest.mark.parametrize("options", [{}, {"type": "integer"}])
def test_a_cut_between_consecutive_eight_digit_dates_separates_them(database, options):
    days = [int(f"{date(2026, 3, 1) + timedelta(day % 20):%Y%m%d}") for day in range(400)]
    table = {"day": days, "rate": [(9.5 if day > 20260310 else 2.5) + i % 7 / 100 for i, day in enumerate(days)]}
    found = analyze(table, tables.manual() | {"columns": {"day": {"role": "input", **options}}})
    records = [{"day": 20260310}, {"day": 20260311}]
    (rates,) = evaluate(database, {"day": "integer"}, records, found.sql().models[0].predicted)
    assert rates == pytest.approx([2.5, 9.5], abs=0.1)
    assert_same(rates, [result["predictions"][0]["predicted"] for result in found.score(records)])


@pytest.mark.parametrize("learner", ["tree", "linear", "lav"])
def test_every_kind_of_column_matches_under_awkward_names(database, learner):
    rng, rows = np.random.default_rng(1), 500
    size, kind, day = rng.lognormal(2, 1, rows).round(3), rng.integers(0, 8, rows), rng.integers(0, 300, rows)
    gap, start = rng.random(rows) < 0.1, datetime(2026, 1, 1)
    inputs = {'si"ze %s': "float8", "cells_1": "text", "select": "date", "Größe\\": "integer"}
    table = pl.DataFrame(
        {
            'si"ze %s': [None if own else x for own, x in zip(gap, size.tolist(), strict=True)],
            "cells_1": [LABELS[i] for i in kind],
            "select": [start.date() + timedelta(int(i)) for i in day],
            "Größe\\": (count := rng.integers(-20, 20, rows)),
            "cost; --": np.where(gap, 500, size**1.5 * (1 + kind % 3) * rng.lognormal(0, 0.02, rows)),
            "boxes": np.abs(count) * 3 + 40 * (kind > 3) + rng.integers(0, 2, rows),
            "class": np.where(count > 5, "it's", np.where(kind % 2, "a\\b", "Ünder")),
            "due": [start.date() + timedelta(int(i + 30 * (k > 4))) for i, k in zip(day, kind, strict=True)],
            "seen": [start + timedelta(int(i), int(k * 3000 + 7 * i)) for i, k in zip(day, kind, strict=True)],
        }
    )
    options = tables.manual(*inputs, model={"learner": learner}, checks={"enabled": False})
    options["columns"]["Größe\\"]["missing"] = ["-999"]
    found, records = analyze(table, options), table.to_dicts()
    odd = FAR, VARIANTS, [None, date(1, 1, 1), date(9999, 12, 31)], [None, -999, 0, -(2**31), 2**31 - 1]
    for name, values in zip(inputs, odd, strict=True):
        records += [record | {name: value} for record in records[:8] for value in values]
    export = found.sql()
    assert [model.column for model in export.models] == table.columns[4:]
    scored = found.score(records)
    for place, values in enumerate(evaluate(database, inputs, records, *(own.predicted for own in export.models))):
        assert len(set(values)) > 2
        assert_same(values, [result["predictions"][place]["predicted"] for result in scored])


@pytest.mark.parametrize("power", [0, 0.001, 1 / 3, 1])
@pytest.mark.parametrize("curve", [{}, {"family": "gamma", "knots": [-1, 0.5, 2, 40], "shares": [0, 0.3, 0.9, 1]}])
def test_scalings_match_in_both_directions(database, power, curve):
    axis = Axis(column="x", scaling=Scaling(power=power, shift=2, floor=0.1, **curve), fill=0, low=-9, high=60)
    x = np.array([-1e99, -30, -2, -1.9, -1, 0, 0.3, 0.5, 0.9, 1, 2, 40, 55, 1e99])
    for written, function in (scalings.scaled, axis.scaled), (scalings.unscaled, axis.unscaled):
        own = syntax.Expression()
        text = own.giving(written(own, axis, own.let("given", "x")))
        assert_same(evaluate(database, {"x": "float8"}, [{"x": v} for v in x], text)[0], function(x).tolist())


def column(name, kind="continuous", **more):
    return Column(name=name, type=kind, role="input", reason="", **more)


def read(database, own, kind, values):
    expression = syntax.Expression()
    text = expression.giving(cells.cell(expression, own))
    return evaluate(database, {own.name: kind}, [{own.name: value} for value in values], text)[0]


@pytest.mark.parametrize("exact", [False, True])
def test_labels_fold_as_the_service_folds_them(database, exact):
    own = column("a\n\\b", "nominal", levels=[*LABELS, "NA", "İz", "1.5"], missing_codes=["None"], exact_labels=exact)
    texts = [*own.levels, *VARIANTS[:-1], "na", "NONE", "i̇Z", "iz", "1.50", "STRAẞE", "two\u2028lines\xa0", "4."]
    keys = [database.execute(f"SELECT {cells.key(own, level)}").fetchone()[0] for level in own.levels]
    codes = [
        math.nan if key is None else keys.index(key) if key in keys else -1
        for key in read(database, own, "text", texts)
    ]
    np.testing.assert_array_equal(codes, [label_cell(text, own) for text in texts])


def test_each_sql_type_is_read_as_its_export_would_be(database):
    assert read(database, column("x"), "real", [0.1]) == [0.1]
    assert read(database, column("x"), "numeric", [Decimal("1e400"), Decimal("NaN"), 2]) == [None, None, 2]
    noon, when = datetime(1970, 1, 2, 12), column("x", "datetime")
    assert read(database, when, "timestamp", [noon, "infinity"]) == [1.5, None]
    assert read(database, when, "timestamptz", [noon.replace(tzinfo=UTC)]) == [1.5]
    assert read(database, column("x", "nominal", levels=["True"]), "boolean", [True]) == ["true"]


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "sum", "constant": -1, "coefficients": [1, -2], "within": Within(column="k", label="O'Neil")},
        {"kind": "product", "constant": 1, "coefficients": [1, 1]},
        {"kind": "product", "constant": -0.5, "coefficients": [3, -2]},
        {"kind": "product", "constant": 2, "coefficients": [0.5, -1], "roundings": [0, 0]},
        {"kind": "product", "constant": 1, "coefficients": [1, 1], "rates": {"b": -1}},
        {"kind": "product", "constant": 1, "coefficients": [-1, 1], "rates": {"a": 0.01, "b": -0.01}},
        {"kind": "product", "constant": 2, "coefficients": [1, -1], "added": ["b"]},
        {"kind": "product", "constant": 2, "coefficients": [1, 1], "rates": {"b": -1}, "optional": ["b"]},
        {"kind": "sum", "coefficients": [1, 1], "optional": ["b"], "unless": [Omen(column="k", label="O'Neil")]},
        *(
            {"kind": "copy", "columns": ["y", "a"], "coefficients": [1], "roundings": [0], "unless": [omen]}
            for omen in (Omen(column="b"), Omen(column="b", usual=2), Omen(column="y", number=4))
        ),
        {"kind": "product", "constant": 1, "coefficients": [1, 1], "floor": 1, "ceiling": 4},
        {"kind": "order", "columns": ["y", "a"], "coefficients": [1], "roundings": [0]},
        {"kind": "lookup", "columns": ["m", "k"], "coefficients": [1, -1, 0, 0, 1, 1, 0, 0], "roundings": []},
    ],
)
def test_relations_hold_for_the_same_rows(database, fields):
    usual = {"columns": ["y", "a", "b"], "roundings": [0.005, 0], "tolerance": 0.005, "relative_tolerance": 1e-9}
    relation = Relation(**usual | fields)
    columns = {name: column(name) for name in "yab"} | {name: column(name, "nominal", levels=LABELS) for name in "km"}
    numbers, labels = [*FAR[:6], 5e-324, 1.0, 2.0, 4.0], itertools.cycle(itertools.product(LABELS + VARIANTS, repeat=2))
    cases = itertools.product([None, 0, -1, 1, 4, 4.012, 4.1, -4], numbers, numbers)
    records = [dict(zip(columns, (*own, *next(labels)), strict=True)) for own in cases]
    records += [record | {"k": "O'NEIL"} for record in records]
    types = {name: "text" if own.nominal else "float8" for name, own in columns.items()}
    written = relations.holds(relation, columns), relations.expected(relation, columns)
    holds, expected = evaluate(database, types, records, *written)
    given = read_records(records, list(columns.values()))[0].cells
    broken, implied = relation.broken(given, columns), relation.implied(given)[0]
    # Past the limits of the SQL's numbers, it is enough that nothing raises.
    usual = [i for i, own in enumerate(records) if 5e-324 not in own.values() and not abs(implied[i]) > 1e150]
    usual = [i for i in usual if relation.kind != "product" or not abs(given["a"][i]) == abs(given["b"][i]) == 1e99]
    assert {holds[i] for i in usual} == {True, False, None}
    assert [holds[i] for i in usual] == [None if np.isnan(broken[i]) else not broken[i] for i in usual]
    usual = [i for i in usual if holds[i] is not None]
    assert_same([expected[i] for i in usual], [columns[relation.columns[0]].value(implied[i]) for i in usual])


def test_the_command_prints_a_query_that_finds_the_broken_row(database, tmp_path):
    table = tables.with_bad_order(tables.orders().with_columns(total=(pl.col("qty") * pl.col("price")).round(2)))
    table.write_csv(tmp_path / "orders.csv")
    query = servers.briareus("analyze", tmp_path / "orders.csv", "--sql", "data")
    evaluate(database, dict(zip(table.columns, ["text"] * 2 + ["numeric"] * 4, strict=True)), table.to_dicts())
    rows = database.cursor(row_factory=psycopg.rows.dict_row).execute(query).fetchall()
    broken = [row["order"] for row in rows if "total = qty × price" in row["broken relations"]]
    assert broken == [f"A{tables.BAD_ROW:04}"]


def test_the_text_grows_with_the_nodes_and_no_faster():
    x = np.random.default_rng(2).lognormal(0, 1, 4000)
    found = analyze({"x": x, "y": np.sin(12 * np.log(x))}, tables.manual("x", checks={"enabled": False}))
    nodes = found.results.models[0].nodes
    assert nodes > 40
    assert len(found.sql().models[0].predicted) < 25_000 + 200 * nodes


def test_other_learners_say_that_they_have_no_sql_form():
    export = analyze(tables.orders(), tables.manual("qty", "price", "region", model={"learner": "mars"})).sql()
    assert [(own.predicted, "mars has no SQL form" in own.reason) for own in export.models] == [(None, True)] * 2
    assert "predicted" not in export.query
