"""The system's Chromium, watched for errors and for requests that a page should not make."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.support.servers import program


@contextlib.contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


class Visit:
    """A fresh profile. It fails on any error in a console that is not `expected`, and any request beyond `origin`."""

    def __init__(self, browser, origin, **options):
        self.context, self.origin = browser.new_context(**options), origin
        self.errors, self.expected, self.requests = [], [], []
        self.context.on(
            "console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text)
        )
        self.context.on("weberror", lambda error: self.errors.append(error.error.stack))
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.context.new_page()

    def close(self):
        self.context.close()
        assert [error for error in self.errors if not any(text in error for text in self.expected)] == []
        assert [url for url in self.requests if not url.removeprefix("blob:").startswith(self.origin)] == []


def draw_charts(part):
    """Bring each chart of a page, or of part of one, into view, and return their texts once they are drawn."""
    charts = part.locator(".chart").all()
    for chart in charts:
        chart.evaluate("chart => chart.scrollIntoView()")
        chart.locator(".main-svg .trace, .main-svg .contour").first.wait_for(state="attached")
    return [chart.locator("text").all_text_contents() for chart in charts]
