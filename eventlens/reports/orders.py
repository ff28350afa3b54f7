"""The results of a run or a sweep on an order history, in a report.

A report is handed on, so this part is built from counts and scores. It names no customer.
"""

from collections.abc import Iterator

import pandas as pd

from eventlens.charts import kappa, orders, paper
from eventlens.charts.theme import colour
from eventlens.findings import items
from eventlens.findings import order_tables as tables
from eventlens.findings.orders import (
    DEFAULT_AGAINST_PAPER,
    GAP_NOTE,
    METHOD_NAMES,
    model_shown,
    ranking_summary,
)
from eventlens.reports.blocks import Html, chart, heading, note, paragraph, table
from eventlens.reports.outlook import CALIBRATION, outlook_results
from eventlens.runs import Run
from eventlens.runs.jobs import baskets, sweep
from eventlens.runs.settings import Grid
from mmrnn_core.models import EXCHANGEABLE, LSTM
from mmrnn_core.results import NewItemsTest, Results


def baskets_results(run: Run) -> Iterator[Html]:
    """The blocks for a finished run: its errors, its baskets and its outlook, where it has them."""
    results = baskets.results(run)
    if results.baskets:
        yield from _errors(run, results.baskets)
        yield from _baskets(results.baskets)
        if results.baskets.new_items:
            yield from _new_items(results.baskets.new_items)
    if results.outlook:
        yield from outlook_results(results.outlook, baskets.Shop.of(run))


def sweep_results(run: Run) -> Iterator[Html]:
    """The blocks for a finished sweep: the error by κ and by gap, or else the paper's figures."""
    grid, best = Grid(**run.grid), sweep.results(run).recommendation
    if grid.paper:
        yield from _paper(run)
        return
    trials, methods, by_gap = (
        pd.DataFrame(run.read_table(f"{name}.csv")) for name in ("sweep", "methods", "error_by_gap")
    )
    yield heading("Error by κ")
    yield paragraph(f"{model_shown(run)} {DEFAULT_AGAINST_PAPER}")
    yield chart(kappa.error_boxes(trials, grid, "error", best))
    yield note("Held-out error, with a point for each seed.")
    yield table(tables.sweep_table(methods), tables.SWEEP_COLUMNS)
    yield heading("Error by days since the last order")
    yield chart(orders.error_by_gap(kappa.gap_curves(by_gap, grid, best)))
    yield note(f"Averaged over seeds. {GAP_NOTE} Only the recommended κ has a band.")


def _paper(run: Run) -> Iterator[Html]:
    yield paragraph(f"{model_shown(run)} {DEFAULT_AGAINST_PAPER}")
    for exhibit in paper.exhibits(run):
        yield heading(f"{exhibit.label}. {exhibit.title}")
        yield from map(chart, exhibit.charts.values())
        if not exhibit.charts:
            yield table(exhibit.rows, paper.TABLE_COLUMNS)
        yield note(exhibit.caption)
    yield heading("Methods, beside the basic model")
    methods = pd.DataFrame(run.read_table("methods.csv"))
    yield table(tables.sweep_table(methods), tables.SWEEP_COLUMNS)


def _errors(run: Run, results: Results) -> Iterator[Html]:
    yield heading("Error by days since the last order")
    yield paragraph(f"{model_shown(run, results)} {DEFAULT_AGAINST_PAPER}")
    own, by_gap = results.model, baskets.error_by_gap(run)
    curves = [
        orders.Curve(
            METHOD_NAMES[name], by_gap[by_gap["model"] == name], colour(place), band=name == own
        )
        for place, name in enumerate(dict.fromkeys([own, LSTM, EXCHANGEABLE, results.best_average]))
    ]
    yield chart(orders.error_by_gap([curve for curve in curves if len(curve.rows)]))
    yield note(GAP_NOTE)
    yield table(tables.error_table(results), tables.ERROR_COLUMNS)


def _baskets(results: Results) -> Iterator[Html]:
    yield heading("Next baskets")
    yield paragraph(ranking_summary(results))
    if results.fees:
        yield paragraph(items.fees_summary(results.fees))
    yield table(tables.ranking_table(results.ranking), tables.RANKING_COLUMNS)
    if results.calibration:
        yield chart(orders.basket_calibration(results.calibration))
        yield note(CALIBRATION)


def _new_items(test: NewItemsTest) -> Iterator[Html]:
    yield heading("New items")
    yield table(items.new_items_table(test), items.NEW_ITEMS_COLUMNS)
    yield note(items.new_items_note(test))
