"""The LANTERN paper's scalability chart: time against markers, for two sequence lengths."""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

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


def run(sets: Sets, device: str) -> None:
    for model in MODELS:  # The first fit of a process loads compiled code.
        fit(simulate_events()[0], Config(model=model, epochs=1))
    rows = list(_rows(device))
    show("CPU seconds for a whole fit, by markers", rows, digits=1)
    _draw(pd.DataFrame(rows))


def _rows(device: str) -> Iterator[Row]:
    for length in LENGTHS:
        logs = [
            simulate_events(markers=it, sequences=it // _MARKERS_PER_SEQUENCE, length=length)[0]
            for it in MARKERS
        ]
        for model in MODELS:
            seconds = []
            for log in logs:
                started = time.process_time()
                fit(log, Config(model=model), device=device)
                seconds.append(time.process_time() - started)
            row = {f"{markers:,}": it for markers, it in zip(MARKERS, seconds, strict=True)}
            steepest = max(later / earlier for earlier, later in pairwise(seconds))
            yield {"Model": model, "Length": length, **row, "Steepest step": steepest}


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
