import numpy as np
import pytest

import briareus


def relations(table):
    return {relation.text: relation.share for relation in briareus.analyze(table).results.relations}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_products_and_ratios_are_given_once_each_in_their_plainest_form(rng):
    height, length = rng.integers(2, 40, 900), rng.integers(5, 300, 900)
    black = rng.integers(1, height * length)
    table = {"height": height, "length": length, "area": height * length, "eccen": (length / height).round(3)}
    found = relations(table | {"black": black, "share": (black / (height * length)).round(3)})
    assert found == {"area = height × length": 1, "eccen = length / height": 1, "share = black / area": 1}


def test_a_long_sum_is_found_among_a_tenth_of_wrong_rows(rng):
    parts = rng.poisson([[90], [20], [4], [12], [30]], (5, 1000))
    total = (
        parts[0]
        + parts[1]
        + 2 * parts[2]
        + 3 * parts[3]
        + np.where(np.arange(1000) < 100, rng.integers(5, 500, 1000), 0)
    )
    assert relations(dict(zip("abcde", parts, strict=True)) | {"total": total}) == {
        "total = a + b + 2 × c + 3 × d": 0.9
    }


def test_coefficients_are_snapped_to_simple_numbers(rng):
    celsius, net = rng.uniform(-10, 35, 500).round(1), rng.lognormal(4, 1, 500).round(2)
    table = {
        "celsius": celsius,
        "fahrenheit": (1.8 * celsius + 32).round(2),
        "net": net,
        "gross": (1.19 * net).round(2),
    }
    assert set(relations(table)) == {"fahrenheit = 1.8 × celsius + 32", "gross = 1.19 × net"}


@pytest.mark.parametrize("seed", range(4))
def test_large_terms_that_cancel_are_snapped_together(seed):
    rng = np.random.default_rng(seed)
    before, change = rng.normal(5000, 2000, 3000).round(2), (rng.normal(size=3000) * rng.lognormal(5, 1, 3000)).round(2)
    table = {"before": before, "debit": -change.clip(max=0), "credit": change.clip(min=0)}
    found = relations(table | {"after": (before + change).round(2)})
    assert found
    assert not any("×" in text for text in found if " = " in text)


def test_a_rule_within_each_category(rng):
    kind, net = rng.choice(["food", "tools"], 600), rng.lognormal(5, 0.7, 600).round(2)
    found = relations({"kind": kind, "net": net, "gross": (net * np.where(kind == "food", 1.07, 1.19)).round(2)})
    assert found == {"gross = 1.07 × net where kind is food": 1, "gross = 1.19 × net where kind is tools": 1}


@pytest.mark.parametrize("seed", range(4))
def test_none_is_invented(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=200)
    table = {f"x{i}": (5 + shared + 0.3 * rng.normal(size=200)).round(1) for i in range(6)}
    table |= {f"z{i}": rng.poisson(0.1, 200) for i in range(3)} | {
        f"l{i}": rng.choice(list("abc"), 200) for i in range(2)
    }
    assert relations(table) == {}


def test_a_trend_is_no_rule_for_fitting_within_a_coarse_columns_rounding(rng):
    month = rng.integers(1, 13, 600)
    assert relations({"month": month, "quarter": (month + 2) // 3}) == {}


def test_cells_cut_to_five_significant_digits_obey(rng):
    length, height = rng.integers(5, 900, 800), rng.integers(3, 30, 800)
    ratio = [float(f"{value:.5g}") for value in (length / height).round(3)]
    analysis = briareus.analyze({"length": length, "height": height, "ratio": ratio})
    assert [(rule.text, rule.share) for rule in analysis.results.relations] == [("ratio = length / height", 1)]
    assert analysis.findings() == []


@pytest.mark.parametrize("seed", range(3))
def test_a_few_set_rates_do_not_make_a_curve_an_exact_sum(seed):
    rng = np.random.default_rng(seed)
    units, discount = rng.integers(1, 30, 50), rng.choice([0, 0.05, 0.1, 0.15], 50)
    table = {"units": units, "discount": discount, "margin": 1 - 0.44 / (1 - discount), "cost": 11 * units}
    table["weight"] = (1.2 * units * rng.normal(1, 0.02, 50)).round(1)
    assert [text for text in relations(table) if " = " in text and "units" in text] == ["cost = 11 × units"]
