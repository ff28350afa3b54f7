"""The LANTERN paper's scalability chart: time against markers, for two sequence lengths."""

import time
from collections.abc import Iterator
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.seeds import one_thread
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.charts.theme import colour, figure
from lantern_core import Config, fit, simulate_events
from lantern_core.models import MODEL_TABLE
from tests.browser.driving import launch_chromium

CHART = Path(__file__).parents[1] / "docs" / "images" / "scalability.png"
MODELS = tuple(MODEL_TABLE)
LENGTHS = {50: "dot", 5: "solid"}
MARKERS = (100, 1000, 10_000, 100_000)
_MARKERS_PER_SEQUENCE = 10
_REPEATS, _ENOUGH_SECONDS = 3, 15


def run(sets: Sets, device: str) -> None:
    for model in MODELS:  # The first fit of a process loads compiled code.
        fit(simulate_events()[0], Config(model=model, epochs=1))
    rows = list(_rows())
    show("CPU seconds for a whole fit, by markers", rows, digits=1)
    _draw(pd.DataFrame(rows))


def _rows() -> Iterator[Row]:
    for length in LENGTHS:
        logs = [
            simulate_events(markers=it, sequences=it // _MARKERS_PER_SEQUENCE, length=length)[0]
            for it in MARKERS
        ]
        for model in MODELS:
            seconds = [_seconds(log, model) for log in logs]
            row = {f"{markers:,}": it for markers, it in zip(MARKERS, seconds, strict=True)}
            steepest = max(later / earlier for earlier, later in pairwise(seconds))
            yield {"Model": model, "Length": length, **row, "Steepest step": steepest}


def _seconds(log: pd.DataFrame, model: str) -> float:
    """Each fit has its own process, or a small one would be spared the cost of fresh memory."""
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _ENOUGH_SECONDS:
        with get_context("fork").Pool(1, one_thread) as pool:
            times.append(pool.apply(_fit, (log, model)))
    return median(times)


def _fit(log: pd.DataFrame, model: str) -> float:
    started = time.process_time()
    fit(log, Config(model=model))
    return time.process_time() - started


def _draw(table: pd.DataFrame) -> None:
    chart = figure("Markers", "CPU seconds", height=480)
    for model, length, *seconds, _ in table.itertuples(index=False):
        line = {"color": colour(MODELS.index(model)), "dash": LENGTHS[length]}
        chart.add_scatter(x=MARKERS, y=seconds, name=f"{model}, length {length}", line=line)
    chart.update_xaxes(type="log", dtick=1).update_yaxes(type="log", dtick=1)
    chart.update_layout(legend={"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"})
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 860, "height": 500})
        page.set_content(chart.to_html(config={"staticPlot": True}))
        page.screenshot(path=CHART)
