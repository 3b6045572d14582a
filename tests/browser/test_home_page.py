import polars as pl
from playwright.sync_api import expect

from tests.support import servers
from tests.support.browser import draw_charts
from tests.support.client import Client
from tests.support.tables import csv, orders, with_bad_order

MARKUP = '<img src="a.png">'
# Long enough for the kernels to compile.
JOB_MILLISECONDS = 180_000


def choose_file(page, table, name="orders.csv"):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": csv(table)})


def open_report(page):
    button = page.get_by_role("button", name="Open the report")
    button.wait_for(timeout=JOB_MILLISECONDS)
    with page.expect_popup() as popup:
        button.click()
    popup.value.locator("#finding").wait_for(timeout=JOB_MILLISECONDS)
    return popup.value


def test_from_upload_to_a_finding_the_workbook_and_a_corrected_run(visit, embedded_service):
    page = visit(embedded_service.url).page
    choose_file(page, with_bad_order().rename({"total": MARKUP}), "<b>orders.csv")
    report = open_report(page)
    expect(report.locator("#finding h3")).to_have_text(f"{MARKUP} in A0137")
    assert "900" in draw_charts(report.locator("#finding"))[0]
    report.get_by_role("link", name="Models").click()
    expect(report.locator("#models h2")).to_be_in_viewport()
    report.close()

    expect(page.locator("h1")).to_have_text("<b>orders.csv")
    expect(page.locator(".found tbody tr").first).to_contain_text(f"A0137{MARKUP} is 900")
    assert page.locator("img, h1 b").count() == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the highlighted workbook").click()
    sheet = pl.read_excel(download.value.path().read_bytes(), infer_schema_length=None)
    assert sheet.drop_nulls("Briareus findings")["order"].to_list() == ["A0137"]

    first = page.url
    page.get_by_label(f"The role of {MARKUP}").select_option("ignore")
    page.get_by_label("The type of qty").select_option("continuous")
    page.get_by_role("button", name="Run again").click()
    expect(page.locator(".lead")).to_contain_text("no suspect cells", timeout=JOB_MILLISECONDS)
    with Client(embedded_service.url) as api:
        columns = {column["name"]: column for column in api.items({"id": page.url.partition("#")[2]}, "columns")}
    assert (columns[MARKUP]["role"], columns["qty"]["type"]) == ("ignore", "continuous")

    page.get_by_role("link", name="Tables").click()
    page.locator(".jobs a").nth(1).click()
    expect(page.locator(".lead")).to_contain_text("1 suspect cell")
    assert page.url == first


def test_a_dropped_table_that_fails_and_an_unknown_job_say_why(visit, embedded_service):
    visiting = visit(embedded_service.url, viewport={"width": 360, "height": 740})
    page = visiting.page
    dropped = page.evaluate_handle(
        "text => { const held = new DataTransfer(); held.items.add(new File([text], 'few.csv')); return held; }",
        orders(5).write_csv(),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("Too few rows", timeout=JOB_MILLISECONDS)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    visiting.expected.append("status of 404")
    page.goto(f"{embedded_service.url}/#gone")
    expect(page.get_by_role("alert")).to_have_text("There is no job with the id or alias 'gone'.")


def test_it_asks_for_a_key_where_one_is_needed_and_keeps_it_out_of_addresses(visit, tmp_path):
    with servers.embedded(tmp_path, workers=1) as service:
        key = servers.briareus("keys", "create", "ann", env=service.env)
        visiting = visit(service.url)
        page = visiting.page
        visiting.expected.append("status of 401")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The service did not accept that key.")
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator(".empty")).to_contain_text("None yet")
        choose_file(page, with_bad_order())
        expect(open_report(page).locator("#finding h3")).to_have_text("total in A0137")
        assert not [url for url in visiting.requests if key in url]
        page.get_by_role("link", name="Forget my key").click()
        expect(page.get_by_label("API key")).to_be_visible()
