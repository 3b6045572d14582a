"""Fees, discounts and labels that change a rule in few rows are part of the rule, and no errors."""

import numpy as np
import pytest

import briareus
from briareus.exports.integrity import validate

SIZES = [(400, 0.1), (400, 0.02), (5000, 0.02), (9000, 0.002)]

# Each has the extra column's usual value, its other values, the total, and the rule to be found.
CASES = {
    "fee": (0, [1.5, 4.25, 12], lambda qty, price, x: price + x, "total = price + x"),
    "blank fee": (np.nan, [1.5, 4.25, 12], lambda qty, price, x: price + np.nan_to_num(x), "total = price + x"),
    "refund": (0, [0.5, 1.25], lambda qty, price, x: price + qty - x, "total = qty + price − x"),
    "surcharge": (0, [15], lambda qty, price, x: price * (1 + x / 100), "total = price × (1 + x / 100)"),
    "discount": (0, [0.05, 0.25], lambda qty, price, x: qty * price * (1 - x), "total = qty × price × (1 − x)"),
    "blank discount": (
        np.nan,
        [5, 10, 25],
        lambda qty, price, x: qty * price * (1 - np.nan_to_num(x) / 100),
        "total = qty × price × (1 − x / 100)",
    ),
    "exchange rate": (1, [0.86, 1.31], lambda qty, price, x: qty * price * x, "total = qty × price × x"),
    "shipping": (0, [4.95, 9.9], lambda qty, price, x: qty * price + x, "total = qty × price + x"),
    "parcels": (0, [1, 2], lambda qty, price, x: qty * price + 7.5 * x, "total = qty × price + 7.5 × x"),
    "bulk": (0, [2, 3, 5], lambda qty, price, x: qty * price / (1 + x**2), "total = qty × price where x is 0"),
    "credit note": (
        "invoice",
        ["credit"],
        lambda qty, price, x: qty * price * np.where(x == "credit", -1, 1),
        "total = qty × price where x is not credit",
    ),
    "food": (
        "tools",
        ["food"],
        lambda qty, price, x: price * np.where(x == "food", 1.07, 1.19),
        "total = 1.19 × price where x is not food",
    ),
}


def orders(case, rows, share, seed=0):
    usual, others, total, _ = CASES[case]
    rng = np.random.default_rng(seed)
    qty, price = rng.integers(1, 30, rows), rng.lognormal(3, 0.8, rows).round(2)
    x = np.where(rng.random(rows) < share, rng.choice(others, rows), usual)
    return {"qty": qty, "price": price, "x": x, "total": total(qty, price, x).round(2)}


def rules(analysis):
    return [(rule.text, rule.share) for rule in analysis.results.relations]


@pytest.mark.parametrize(("rows", "share"), SIZES)
@pytest.mark.parametrize("case", CASES)
def test_a_rare_case_is_part_of_the_rule(case, rows, share):
    analysis = briareus.analyze(orders(case, rows, share))
    assert analysis.findings() == []
    assert rules(analysis) == [(CASES[case][-1], 1)]


@pytest.mark.parametrize(
    ("case", "share"),
    [("discount", 1), ("discount", 0.4), ("surcharge", 0.6), ("shipping", 0.4), ("exchange rate", 0.4)],
)
def test_so_is_a_common_one(case, share):
    analysis = briareus.analyze(orders(case, 600, share))
    assert (rules(analysis), analysis.findings()) == ([(CASES[case][-1], 1)], [])


@pytest.mark.parametrize("case", ["fee", "blank fee", "discount", "blank discount", "exchange rate", "shipping"])
def test_a_rare_term_that_was_left_out_of_a_total_is_found(case):
    (usual, (x, *_), total, rule), analysis = CASES[case], briareus.analyze(orders(case, 2000, 0.02))
    order = {"qty": 10, "price": 20, "x": x}
    right, wrong = analysis.score([order | {"total": float(total(10, 20, own))} for own in (x, usual)])
    assert right["findings"] == []
    assert rule in wrong["findings"][0].reason


def test_errors_are_still_found_beside_a_rare_case():
    table = orders("bulk", 2000, 0.02)
    wrong = np.flatnonzero(table["x"] == 0)[[5, 500, 1500]]
    table["total"][wrong] *= 10
    assert sorted(finding.row - 1 for finding in briareus.analyze(table).findings()) == wrong.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_errors_that_fall_on_rare_labels_by_chance_amend_nothing(seed):
    rng, table = np.random.default_rng(seed), orders("shipping", 500, 0, seed)
    table["x"] = np.array([f"shop {shop}" for shop in rng.zipf(1.5, 500) % 40])
    table["total"][rng.choice(500, 25, replace=False)] *= 3
    assert rules(briareus.analyze(table)) == [("total = qty × price", 0.95)]


def test_a_minimum_and_a_cap_are_part_of_the_rule_but_a_placeholder_is_not():
    amount = np.random.default_rng(0).lognormal(5, 0.8, 500).round(2)
    fee = np.clip(0.029 * amount, 0.9, 20).round(2)
    fee[[10, 20, 30, 40]] = 0
    analysis = briareus.analyze({"amount": amount, "fee": fee})
    assert rules(analysis) == [("fee = 0.029 × amount (at least 0.9 and at most 20)", 0.992)]
    assert sorted(finding.row for finding in analysis.findings()) == [11, 21, 31, 41]


@pytest.mark.parametrize("seed", range(3))
def test_a_free_item_says_nothing_of_its_quantity(seed):
    table = orders("shipping", 400, 0, seed)
    table["price"][:4] = table["total"][:4] = 0
    assert briareus.analyze(table).findings() == []


@pytest.mark.parametrize("share", [0.05, 0.25, 0.6])
def test_a_rule_of_the_rows_that_are_not_zero_says_so(share):
    rng = np.random.default_rng(0)
    amount = rng.lognormal(5, 0.8, 1000).round(2)
    analysis = briareus.analyze({"amount": amount, "fee": (0.05 * amount * (rng.random(1000) < share)).round(2)})
    assert (rules(analysis), analysis.findings()) == ([("fee = 0.05 × amount where fee is not 0", 1)], [])


def test_rates_may_be_several():
    table, tax = orders("discount", 400, 0.8), np.random.default_rng(1).choice([0, 7, 19], 400)
    total = table["qty"] * table["price"] * (1 - table["x"]) * (1 + tax / 100)
    found = rules(briareus.analyze(table | {"tax": tax, "total": total.round(2)}))
    assert found == [("total = qty × price × (1 − x) × (1 + tax / 100)", 1)]


def test_a_model_with_amended_rules_is_accepted_from_a_file():
    table = orders("shipping", 400, 0.1)
    analysis = briareus.analyze({"x": table["x"]} | table)
    assert rules(analysis) == [("total = qty × price + x", 1)]
    validate(analysis.fitted)


def test_a_rate_that_is_not_applied_is_left_out():
    table = orders("discount", 400, 0.1)
    table["total"] = (table["qty"] * table["price"]).round(2)
    assert rules(briareus.analyze(table)) == [("total = qty × price", 1)]
