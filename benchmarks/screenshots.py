"""The README's pictures, from the two samples: `python -m benchmarks.screenshots`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from tests.browser.driving import Server, launch_chromium, open_tab, press, settle, visit

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def main() -> None:
    with TemporaryDirectory() as home, Server(Path(home)) as server, sync_playwright() as driver:
        page = open_tab(launch_chromium(driver), server.url, height=960)
        visit(page, "/")
        _shoot(page, "Try the service alerts sample", "stand out from chance", "network")
        visit(page, "/")
        _shoot(page, "Try the grocery shop sample", "held-out orders, the error", "orders")
        visit(page, "/kappa")
        _shoot(page, "Start the sweep", "Does the gap matter?", "kappa")


def _shoot(page: Page, button: str, finding: str, name: str) -> None:
    press(page, button)
    page.get_by_text(finding).wait_for()
    page.mouse.move(0, 0)
    settle(page)
    page.wait_for_timeout(3000)  # Charts are drawn after the script has ended.
    page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
