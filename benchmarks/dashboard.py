"""How long the dashboard's controls take on syn-large's run, in a real browser."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from playwright.sync_api import Page, sync_playwright

from benchmarks.measuring import eventlens
from benchmarks.sets import Sets
from benchmarks.tables import show
from eventlens.intake import read
from eventlens.runs import Home, Run
from tests.browser.driving import Server, launch_chromium, open_tab, press, settle, visit

Action = Callable[[], object]
# From the latest click or key to the end of the script that it started.
_STOPWATCH = """
for (const kind of ["pointerup", "keydown"])
  addEventListener(kind, () => { window.began = performance.now(); }, true);
new MutationObserver(([change]) => {
  if (change.target.dataset.testScriptState === "notRunning") window.ended = performance.now();
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });
"""


def run(sets: Sets, device: str) -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        home = Home(Path(scratch))
        folder, truth = home.new_run_folder(), sets.file("events/syn-large/edges.csv*")
        eventlens("network", sets.log_file("syn-large"), "--out", folder, "--truth", truth)
        small, large = (
            home.add_dataset(name, read(sets.log_file(name), "events"))
            for name in ("syn-small", "syn-large")
        )
        browser, seconds = launch_chromium(playwright), {}
        for title, busy in (("Alone", None), ("While another run trains", large.id)):
            with Server(home.folder) as server:  # A new one, so that nothing is cached.
                page = open_tab(browser, server.url)
                page.context.add_init_script(_STOPWATCH)
                with _training(page, home, busy):
                    seconds[title] = dict(_time_controls(page, Run(folder)))
                if not busy:
                    first_look = _first_look(page, small.id)
        table = pd.DataFrame(seconds).reset_index(names="Control")
        show("Seconds for a control to respond", table.to_dict("records"), digits=2)
        print(f"\nA first network of syn-small was on screen {first_look:.1f} s after the click.")


@contextmanager
def _training(page: Page, home: Home, dataset: str | None) -> Iterator[None]:
    if dataset:
        visit(page, f"/train?dataset={dataset}")
        page.get_by_text("Advanced settings").click()
        page.get_by_role("spinbutton", name="Epochs").fill("1000")
        press(page, "Start training")
        page.get_by_text("Training the generator ·").wait_for()
    yield
    if dataset and not home.runs()[0].status().state.active:
        raise SystemExit("The other run ended before the controls were timed.")


def _first_look(page: Page, dataset: str) -> float:
    visit(page, f"/train?dataset={dataset}")
    started = time.perf_counter()
    page.get_by_role("button", name="Start training").click()
    page.locator(".network[data-markers]").wait_for()
    return time.perf_counter() - started


def _time_controls(page: Page, stored: Run) -> Iterator[tuple[str, float]]:
    for address, controls in _controls(page, stored).items():
        visit(page, f"/{address}?run={stored.id}")
        for name, action in controls.items():
            action()
            page.wait_for_function("window.ended > window.began")
            yield name, page.evaluate("(window.ended - window.began) / 1000")
            settle(page)


def _controls(page: Page, stored: Run) -> dict[str, dict[str, Action]]:
    source, target = pd.read_csv(stored.folder / "edges.csv", dtype=str, nrows=1).iloc[0, :2]

    def tab(name: str) -> tuple[str, Action]:
        return f"Tab: {name}", page.get_by_role("tab", name=name, exact=True).click

    def typing(role: str, label: str, text: str, key: str = "Enter") -> Action:
        def action() -> None:
            box = page.get_by_role(role, name=label)  # type: ignore[arg-type]
            box.scroll_into_view_if_needed()
            settle(page)
            box.click()
            box.fill(text)
            settle(page)
            box.press(key)

        return action

    network = [
        ("Edge slider", lambda: page.get_by_role("slider").press("ArrowLeft")),
        ("Colour by the truth", page.get_by_text("Colour by the truth").click),
        ("Search for a marker", typing("combobox", "Marker", source)),
        ("Depth 3", page.get_by_role("radio", name="3").click),
        ("Examples of an edge", typing("combobox", "Example sequences", f"{source} → {target}")),
        *map(tab, ("Edges", "Markers", "Matrix", "True network", "Training")),
    ]
    cascades = [
        ("Source", typing("combobox", "Source", source)),
        ("Count of 1,000", typing("spinbutton", "Count", "1000")),
        *map(tab, ("Real against generated", "A real sequence")),
        ("Events seen", lambda: page.get_by_role("slider").press("ArrowRight")),
        tab("Your own sequence"),
        ("Typed sequence", typing("textbox", "Events so far", source, "Control+Enter")),
        tab("Prediction quality"),
        tab("Reach"),
        ("Remove a marker", typing("combobox", "Remove markers", target)),
    ]
    return {"network": dict(network), "cascades": dict(cascades)}
