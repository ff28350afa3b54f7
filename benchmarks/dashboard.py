"""How long every tab and control of the result pages takes, small and large, in a real browser.

The controls are found on the pages, so a new one is timed without being listed here.
"""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import psutil
from playwright.sync_api import Browser, Locator, Page, sync_playwright

from benchmarks.commands import FILES, TRAINING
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

_BUSY = "Large, while another run trains"
_TARGETS = {"Small": 1, "Large": 1, _BUSY: 2}  # seconds
_KINDS = "Slider Checkbox NumberInput Selectbox MultiSelect Radio ButtonGroup TextInput TextArea"
_CONTROLS = f".stMain :is({', '.join(f'[data-testid=st{it}]' for it in _KINDS.split())})"
_UNCHOSEN = "[aria-checked=false], [aria-pressed=false], label:has(input:not(:checked))"
_LABELS = "all => all.map((it) => it.querySelector('[data-testid=stWidgetLabel]')?.textContent)"
_OPEN_ALL = "all => all.forEach((it) => it.click())"
_MORE_SETTINGS = re.compile("Advanced settings|Add more values")  # which only fill in a form
_LEFT_ALONE = {"Run", "Data set", None}  # They open another subject, or have no label.
_TYPED = {"Count": "1000", "Horizon, in days": "60", "κ values": "0, 2"}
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


class Timing(NamedTuple):
    page: str
    tab: str
    control: str
    seconds: float
    cpu_seconds: float  # of the server


def run(sets: Sets, device: str) -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        home, browser = Home(Path(scratch)), launch_chromium(playwright)
        small, large = (train(home, sets, size) for size in (0, 1))
        first, busy = (
            home.add_dataset(name, read(sets.log_file(name), "events")).id
            for name in ("syn-small", "syn-large")
        )
        timings = {
            "Small": list(time_pages(browser, home, small)),
            "Large": list(time_pages(browser, home, large)),
        }
        first_look = _first_look(browser, home, first)
        timings[_BUSY] = list(time_pages(browser, home, large, busy))
    _show(timings)
    print(f"\nA first network of syn-small was on screen {first_look:.1f} s after the click.")


def train(home: Home, sets: Sets, size: int) -> dict[str, str]:
    """The address of each page, by its title, on the small (0) or the large (1) sets."""

    def trained(kind: str, *command: object) -> Run:
        file = sets.file(FILES[kind][size])
        truth = [part for it in file.parent.glob("edges.csv*") for part in ("--truth", it)]
        folder = home.new_run_folder()
        eventlens(*command or TRAINING[kind], file, *truth, "--out", folder)
        return Run(folder)

    cascades, stream, shop = map(trained, ("cascades", "stream", "orders"))
    sweep = trained("orders", "sweep", "--epochs", 1)
    lines = home.keep(shop.dataset)
    return {
        "Network": f"/network?run={cascades.id}",
        "Cascades": f"/cascades?run={cascades.id}",
        "Incidents": f"/incidents?run={stream.id}",
        "Orders": f"/orders?run={shop.id}",
        "Customers": f"/customers?run={shop.id}",
        "Compare κ": f"/kappa?run={sweep.id}",
        "New sweep": f"/kappa?dataset={lines.id}",
        "Train": f"/train?dataset={lines.id}",
        "Data sets": f"/datasets?dataset={lines.id}",
        "Runs": "/runs",
    }


def time_pages(
    browser: Browser, home: Home, addresses: dict[str, str], busy: str | None = None
) -> Iterator[Timing]:
    """On a new server, so that nothing is cached. The data set `busy` is trained on meanwhile."""
    with Server(home.folder) as server, open_window(browser, server.url) as window:
        window.add_init_script(_STOPWATCH)
        page = window.new_page()
        for title, address in addresses.items():
            if busy and not home.runs()[0].status().state.active:
                _start_long_training(page, busy)
            visit(page, address)
            visitor = _Visitor(page, psutil.Process(server.process.pid), title)
            yield from visitor.time_tabs()


@dataclass
class _Visitor:
    page: Page
    server: psutil.Process
    title: str
    tab: str = ""

    def time_tabs(self) -> Iterator[Timing]:
        tabs = self.page.get_by_role("tab")
        for place, self.tab in enumerate(tabs.all_inner_texts() or [""]):
            if place:
                yield from self._time("(the tab)", tabs.nth(place).click)
            yield from self._time_controls(set(_LEFT_ALONE))

    def _time_controls(self, seen: set[str | None]) -> Iterator[Timing]:
        """Work each control that is not `seen`, then those that this reveals, and then go back."""
        controls = self.page.locator(f"{_CONTROLS}:not(.stForm *)").filter(visible=True)

        def labels() -> list[str]:
            self.page.evaluate("document.activeElement.blur()")  # An open list would hide the rest.
            closed = self.page.locator("details:not([open]) > summary")
            closed.filter(has_not_text=_MORE_SETTINGS).evaluate_all(_OPEN_ALL)
            settle(self.page, DEBOUNCE_MS)
            return list(controls.evaluate_all(_LABELS))

        new = [label for label in dict.fromkeys(labels()) if label not in seen]
        seen.update(new)
        for label in new:
            if label not in (shown := labels()):
                continue
            address = self.page.url
            if action := _action(self.page, controls.nth(shown.index(label)), label):
                yield from self._time(label, action)
                yield from self._time_controls(seen)
            if self.page.url != address:
                self.page.go_back()

    def _time(self, control: str, action: Callable[[], object]) -> Iterator[Timing]:
        """Nothing, if the action starts no script."""
        before = sum(self.server.cpu_times()[:2])
        action()
        settle(self.page, DEBOUNCE_MS)
        cpu_seconds = sum(self.server.cpu_times()[:2]) - before
        if (seconds := self.page.evaluate("(window.ended - window.began) / 1000")) > 0:
            yield Timing(self.title, self.tab, control, seconds, cpu_seconds)


def _action(page: Page, control: Locator, label: str) -> Callable[[], object] | None:
    """Get ready to give the control another value. Returns the last step, unless it has none."""
    kind = str(control.get_attribute("data-testid")).removeprefix("st")
    box = control.locator(":is(input, textarea, [role=radio], [aria-pressed]):enabled").first
    if not box.count():
        return None
    control.scroll_into_view_if_needed()
    settle(page, DEBOUNCE_MS)
    if kind == "Slider":
        is_last = box.input_value() == box.get_attribute("max")
        return lambda: box.press("ArrowLeft" if is_last else "ArrowRight")
    if kind == "Checkbox":
        return control.locator("label").first.click
    if kind in ("Radio", "ButtonGroup"):
        others = control.locator(_UNCHOSEN)
        return others.last.click if others.count() else None
    if kind in ("Selectbox", "MultiSelect"):
        box.click()
        box.press("ArrowDown")
        settle(page, DEBOUNCE_MS)
        others = page.locator("[role=option]:not([aria-selected=true])")
        if count := others.count():
            return others.nth(min(1, count - 1)).click
        box.press("Escape")
        return None
    if kind == "NumberInput" and label not in _TYPED:
        steps = control.locator("[data-testid^=stNumberInputStep]:enabled")
        if steps.count():
            return steps.last.click
    box.fill(_TYPED.get(label, "1"))
    return lambda: box.press("Control+Enter" if kind == "TextArea" else "Enter")


def _start_long_training(page: Page, dataset: str) -> None:
    visit(page, f"/train?dataset={dataset}&epochs=1000")
    press(page, "Start training")
    page.get_by_text("Training the generator ·").wait_for()


def _first_look(browser: Browser, home: Home, dataset: str) -> float:
    with Server(home.folder) as server, open_window(browser, server.url) as window:
        visit(page := window.new_page(), "/network")  # so that the server has its imports
        visit(page, f"/train?dataset={dataset}")
        started = time.perf_counter()
        page.get_by_role("button", name="Start training").click()
        page.locator(".network[data-markers]").wait_for()
        return time.perf_counter() - started


def _show(timings: dict[str, list[Timing]]) -> None:
    names = ["Page", "Tab", "Control"]
    seconds = pd.DataFrame(
        {title: {it[:3]: it.seconds for it in timed} for title, timed in timings.items()}
    )
    cpu_seconds = pd.Series({it[:3]: it.cpu_seconds for it in timings["Large"]})
    table = seconds.assign(**{"Large, CPU seconds": cpu_seconds})
    show("Seconds for a control to respond", table.reset_index(names=names).to_dict("records"), 2)
    misses = seconds[(seconds > pd.Series(_TARGETS)).any(axis=1)]
    show("Controls that miss a target", misses.reset_index(names=names).to_dict("records"), 1)
    medians = ", ".join(f"{it:.1f} s" for it in seconds.median())
    met = len(seconds) - len(misses)
    print(f"\nOf {len(seconds)} controls, {met} meet every target, with medians of {medians}.")
