import pytest
from playwright.sync_api import expect

from tests.support.browser import Visit, chromium


# Playwright keeps an event loop running in this thread, so it must end before other tests begin.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    visits = []

    def begin(url, **options):
        visits.append(Visit(browser, url, **options))
        visits[-1].page.goto(url)
        return visits[-1]

    yield begin
    for each in visits:
        each.close()


@pytest.fixture
def opened(visit, tmp_path_factory):
    """A report, from a file and with no network."""

    def open_report(html, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        path.write_text(html, "utf-8")
        page = visit(path.as_uri(), offline=True, **options).page
        page.locator("#inputs .stack").wait_for()
        return page

    return open_report
