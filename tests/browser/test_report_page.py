from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import briareus
from briareus.exports.report.content import report_content
from briareus.exports.report.page import framed
from tests.support.browser import draw_charts
from tests.support.tables import csv, edited, manual, orders, with_bad_order

MARKUP = '<b>x</b><img src="a.png"></script>&amp;'


@pytest.fixture(scope="module")
def found():
    table = edited(edited(with_bad_order(), 20, weight=90.0), 300, weight=55.0)
    return briareus.analyze(table.with_columns(remark=pl.format("a remark on order {}", "order")))


def look_at_everything(page):
    """Draw every finding in every way, and every column and model. Returns the texts of all the charts."""
    texts = []
    for row in page.locator(".findings tbody tr").all()[:6]:
        row.click()
        for index in range(page.locator("#finding option").count()):
            page.get_by_label("Compare by").select_option(index=index)
            texts += draw_charts(page.locator("#finding"))
    for section in page.locator("#columns"), page.locator("#models"):
        for choice in section.locator(".choices button").all():
            choice.dispatch_event("click")
            texts += draw_charts(section)
    texts += draw_charts(page.locator("#inputs"))
    shown = page.locator("main").inner_text()
    assert not [word for word in ("undefined", "NaN", "null", "[object") if word in shown]
    return [text for chart in texts for text in chart]


def test_findings_are_sorted_filtered_and_chosen_by_keyboard(opened, found):
    page = opened(found.report("orders.csv"))
    keys = page.locator(".findings tbody td:first-child")
    expect(page.locator("h1")).to_have_text("3 cells look wrong")
    expect(keys).to_have_text([finding.key for finding in found.findings()])
    page.get_by_role("button", name="Row", exact=True).press("Enter")
    expect(keys).to_have_text(["A0020", "A0137", "A0300"])
    page.get_by_role("button", name="Value").click()
    expect(keys).to_have_text(["A0300", "A0020", "A0137"])
    page.get_by_label("Column", exact=True).select_option("weight")
    expect(keys).to_have_text(["A0300", "A0020"])

    page.locator(".findings tbody tr").first.click()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#finding h3")).to_have_text("weight in A0020")
    expect(page.locator(".cells .suspect")).to_have_text("weight90")
    expect(page.locator(".cells")).to_contain_text("a remark on order A0020")
    assert {"90", "expected", "expected weight"} <= set(draw_charts(page.locator("#finding"))[0])

    page.get_by_label("Filter the findings").fill("no such thing")
    expect(page.locator("#findings .tally")).to_have_text("No finding matches.")


def test_charts_wait_until_they_are_seen_and_follow_the_colour_scheme(opened, found):
    page = opened(found.report())
    draw_charts(page.locator("#finding"))
    assert page.locator("#models .chart").count() > page.locator("#models .main-svg").count() == 0
    tick = page.locator("#finding .xtick text").first
    expect(tick).to_have_css("fill", "rgb(93, 100, 109)")
    page.emulate_media(color_scheme="dark")
    expect(tick).to_have_css("fill", "rgb(160, 168, 179)")


def test_markup_in_names_labels_and_keys_stays_text_at_a_phones_width(opened):
    table = with_bad_order().with_columns(order=pl.format("<i>{}</i>", "order"), region=pl.format("<u>{}", "region"))
    table = table.rename({"total": MARKUP, "qty": "__proto__"})
    page = opened(briareus.analyze(table).report(MARKUP), viewport={"width": 360, "height": 740})
    assert page.title().startswith(MARKUP)
    expect(page.locator("#finding h3")).to_have_text(f"{MARKUP} in <i>A0137</i>")
    texts = look_at_everything(page)
    assert {"<u>north", "<i>A0137</i>"} <= set(texts)
    assert any(text.startswith("<b>x</b><img") for text in texts)
    assert page.locator("img, u, main script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_dates_labels_gaps_and_unreadable_cells_are_drawn(opened):
    rng = np.random.default_rng(0)
    sent = [date(2025, 1, 1) + timedelta(days=int(day)) for day in rng.integers(0, 700, 300)]
    grams = rng.uniform(1, 100, 300).round(1)
    table = pl.DataFrame({"sent": sent, "grams": grams, "size": np.where(grams > 50, "large", "small")})
    table = table.with_columns(arrived=pl.col("sent") + pl.duration(days=pl.Series(rng.integers(1, 5, 300))))
    table = edited(edited(table, 5, arrived=date(2021, 3, 4)), 9, grams=99.0, size="small")
    table = edited(edited(table.cast({"grams": pl.String}), 12, grams="heavy"), 15, grams=None, sent=None)
    roles = {"sent": {"role": "input"}, "grams": {"role": "input"}, "size": {"role": "output"}}
    page = opened(briareus.analyze(csv(table), {"columns": roles}).report())
    assert {"2021-03-04", "heavy"} <= set(page.locator(".findings td.alert").all_text_contents())
    assert {"large", "2021-03-04", "predicted arrived"} <= set(look_at_everything(page))
    page.locator("#models").get_by_role("button", name="size").click()
    expect(page.locator(".confusion tbody th")).to_have_count(2)


def test_a_spline_model_is_drawn_as_curves_and_a_surface_even_without_its_table(opened):
    found = briareus.analyze(with_bad_order(), manual("qty", "price", model={"learner": "mars"}))
    page = opened(b"".join(framed([report_content("", found.results, found.fitted, None)])).decode())
    expect(page.locator("#findings .empty")).to_contain_text("went with the table")
    look_at_everything(page)
    page.locator("#relations").get_by_role("button", name="total").click()
    draw_charts(page.locator("#models"))
    assert {"By qty", "By price"} <= set(page.locator("#models h4").all_text_contents())
    assert page.locator("#models .contour").count() == 1


def test_a_verdict_comes_first_even_for_a_table_with_no_rows_or_a_lost_column(opened, found):
    for table in orders().head(0), orders(60, seed=1).drop("price"):
        checked = found.check(csv(table))
        page = opened(checked.report())
        expect(page.locator("h1")).to_have_text("This table fails")
        expect(page.locator(".verdict")).to_have_text(checked.results.summary.verdict_reason)
        look_at_everything(page)


def test_a_job_with_no_checks_and_no_outputs_says_so(opened):
    page = opened(briareus.analyze(orders().select("price"), manual("price", checks={"enabled": False})).report())
    expect(page.locator("h1")).to_have_text("No cells were checked")
    expect(page.locator("#models .empty")).to_have_text("No column was modelled from the others.")
    assert "price" in look_at_everything(page)
