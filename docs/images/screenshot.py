"""Make report.png from examples/orders.csv. It needs the `test` extra, and `chromium` on the PATH."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import briareus

HERE = Path(__file__).parent
TABLE = HERE.parents[1] / "examples" / "orders.csv"
WIDTH, MARGIN = 1200, 32


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("Install chromium, and put it on the PATH.")
    report = briareus.analyze(TABLE).report(TABLE.name)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, device_scale_factor=1.5)
        page.set_content(report)
        page.locator("#finding .annotation").first.wait_for()
        findings = page.locator("#findings").bounding_box()
        height = findings["y"] + findings["height"] + MARGIN
        page.screenshot(path=HERE / "report.png", clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


if __name__ == "__main__":
    main()
