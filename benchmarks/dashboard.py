"""How long the dashboard's controls take on three large runs, in a real browser."""

import math
import re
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
from tests.browser.driving import (
    DEBOUNCE_MS,
    Server,
    launch_chromium,
    open_window,
    press,
    settle,
    visit,
)

Action = Callable[[], object]
# From the latest click or key to the last message of the script that it started.
_STOPWATCH = """
for (const kind of ["pointerup", "keydown"])
  addEventListener(kind, () => { window.began = performance.now(); }, true);
window.WebSocket = class extends WebSocket {
  constructor(...details) {
    super(...details);
    this.addEventListener("message", () => { window.ended = performance.now(); });
  }
};
"""


def run(sets: Sets, device: str) -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        home = Home(Path(scratch))
        runs = _train(home, sets)
        small, large = (
            home.add_dataset(name, read(sets.log_file(name), "events"))
            for name in ("syn-small", "syn-large")
        )
        browser, seconds = launch_chromium(playwright), {}
        for title, busy in (("Alone", None), ("While another run trains", large.id)):
            with Server(home.folder) as server:  # A new one, so that nothing is cached.
                page = open_window(browser, server.url).new_page()
                page.context.add_init_script(_STOPWATCH)
                with _training(page, home, busy):
                    seconds[title] = dict(_time_controls(page, runs))
                if not busy:
                    first_look = _first_look(page, small.id)
        table = pd.DataFrame(seconds).reset_index(names=["Page", "Control"])
        show("Seconds for a control to respond", table.to_dict("records"), digits=2)
        print(f"\nA first network of syn-small was on screen {first_look:.1f} s after the click.")


def _train(home: Home, sets: Sets) -> dict[str, Run]:
    """The run that each page is timed on."""

    def train(*arguments: object) -> Run:
        eventlens(*arguments, "--out", folder := home.new_run_folder(), "--epochs", 1)
        return Run(folder)

    truth = ("--truth", sets.file("events/syn-large/edges.csv*"))
    cascades = train("network", sets.log_file("syn-large"), *truth, "--adversarial-steps", 1)
    alarms = sets.file("events/alarms-wireless/Alarm.csv*")
    stream = train("network", alarms, "--model", "structure")
    shop = train("baskets", sets.file("orders/online-retail/orders.csv*"))
    pages = ("Network", "Cascades", "Incidents", "Orders", "Customers")
    return dict(zip(pages, (cascades, cascades, stream, shop, shop), strict=True))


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


def _time_controls(page: Page, runs: dict[str, Run]) -> Iterator[tuple[tuple[str, str], float]]:
    for title, controls in _controls(page, runs).items():
        visit(page, f"/{title.lower()}?run={runs[title].id}")
        for name, action in controls:
            action()
            settle(page, DEBOUNCE_MS)
            seconds = page.evaluate("(window.ended - window.began) / 1000")
            yield (title, name), seconds if seconds > 0 else math.nan  # It started no script.


def _controls(page: Page, runs: dict[str, Run]) -> dict[str, list[tuple[str, Action]]]:
    edges = pd.read_csv(runs["Network"].folder / "edges.csv", dtype=str, nrows=1)
    source, target = edges.iloc[0, :2]
    customer = pd.read_csv(runs["Orders"].folder / "outlook.csv", dtype=str).iloc[100, 0]

    def tab(name: str) -> tuple[str, Action]:
        return f"Tab: {name}", page.get_by_role("tab", name=name, exact=True).click

    def typing(role: str, label: str, text: str, key: str = "Enter") -> Action:
        def action() -> None:
            box = page.get_by_role(role, name=label)  # type: ignore[arg-type]
            box.scroll_into_view_if_needed()
            settle(page, DEBOUNCE_MS)
            box.click()
            box.fill(text)
            settle(page)
            box.press(key)

        return action

    def sliding(label: str, key: str) -> Action:
        return lambda: page.get_by_role("slider", name=label).first.press(key)

    return {
        "Network": [
            ("Edge slider", sliding("Strongest", "ArrowLeft")),
            ("Colour by the truth", page.get_by_text("Colour by the truth").click),
            ("Search for a marker", typing("combobox", "Marker", source)),
            ("Depth 3", page.get_by_role("radio", name="3").click),
            ("An edge’s evidence", typing("combobox", "Edge", f"{source} → {target}")),
            *map(tab, ("Edges", "Markers", "Matrix", "Change", "Leaders", "True network")),
        ],
        "Cascades": [
            ("Source", typing("combobox", "Source", source)),
            ("Count of 1,000", typing("spinbutton", "Count", "1000")),
            *map(tab, ("Real against generated", "A real sequence")),
            ("Events seen", sliding("Events seen", "ArrowRight")),
            tab("Your own sequence"),
            ("Typed sequence", typing("textbox", "Events so far", source, "Control+Enter")),
            *map(tab, ("Prediction quality", "Reach")),
            ("Remove a marker", typing("combobox", "Remove markers", target)),
        ],
        "Incidents": [
            ("Search", typing("textbox", "Search", "1")),
            *map(tab, ("Root markers", "Flapping")),
        ],
        "Orders": [
            ("Difference from κ = 0", page.get_by_text("Difference from κ = 0").click),
            tab("One customer"),
            ("Another customer", typing("combobox", "Customer", customer)),
            ("Days to the next order", sliding("Days from", "ArrowRight")),
            tab("Next baskets"),
        ],
        "Customers": [
            ("The budget’s measure", page.get_by_text("Buyers", exact=True).first.click),
            tab("Win back"),
            tab("Backtest"),
            ("Backtest of another horizon", typing("spinbutton", "Horizon", "60")),
            tab("Whom to contact"),
            ("Horizon", typing("spinbutton", "Horizon", "14")),
            ("Status", page.get_by_text(re.compile(r"^Overdue \(")).first.click),
            tab("Who will buy an item"),
        ],
    }
