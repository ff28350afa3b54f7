"""The pictures in docs/images, from the samples: `python -m benchmarks.screenshots [NAME...]`."""

import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tests.browser.driving import Server, launch_chromium, open_window, press, settle, visit

IMAGES = Path(__file__).parents[1] / "docs" / "images"
_TRAINING_MS = 1_200_000
# Picture -> its page, the button that trains its run there, and words of the finished page.
_PICTURES = {
    "network": ("/", "Try the service alerts sample", "True network"),
    "process": ("/", "Try the expense claims sample", "Draw as a process"),
    "incidents": ("/", "Try the network alarms sample", "Root markers"),
    "orders": ("/", "Try the grocery shop sample", "Error by gap"),
    "customers": ("/customers", None, "The budget against what came"),
    "kappa": ("/kappa", "Start the sweep", "Does the gap matter?"),
}


def main(names: list[str]) -> None:
    with TemporaryDirectory() as home, Server(Path(home)) as server, sync_playwright() as driver:
        page = open_window(launch_chromium(driver), server.url, height=960).new_page()
        visit(page, "/")  # A server’s very first page has a wider sidebar.
        for name in names or _PICTURES:
            address, button, words = _PICTURES[name]
            visit(page, address)
            if button:
                press(page, button)
            page.get_by_text(words).first.wait_for(timeout=_TRAINING_MS)
            _shoot(page, IMAGES / f"{name}.png")


def _shoot(page: Page, file: Path) -> None:
    page.mouse.move(640, 0)
    settle(page)
    page.wait_for_timeout(3000)  # Charts are drawn after the script has ended.
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(file, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:])
