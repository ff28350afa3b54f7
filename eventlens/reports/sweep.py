"""The results of a sweep."""

from collections.abc import Iterator

import pandas as pd

from eventlens.charts import kappa
from eventlens.charts.gaps import Curve, error_by_gap
from eventlens.findings import METHOD_NAMES
from eventlens.reports.blocks import Columns, Html, chart, heading, note, table
from eventlens.runs import Run
from eventlens.runs.grid import Grid
from mmrnn_core.models import named


def results(run: Run) -> Iterator[Html]:
    grid, best = Grid(**run.grid), run.metrics()["recommendation"] or {}
    trials, methods, by_gap = (
        pd.DataFrame(run.read_table(f"{name}.csv")) for name in ("sweep", "methods", "error_by_gap")
    )
    yield heading("Error by κ")
    rivals = [*named("control"), *filter(None, [best.get("best_simple")])]
    yield chart(kappa.error_boxes(trials, grid, "error", rivals))
    yield note("Held-out error, with a point for each seed.")
    columns: Columns = {
        "model": "Method",
        "kappa": ("κ", "g"),
        "t0": ("t0", "g"),
        "validation_error": ("Validation error", ".4f"),
        "error": ("Held-out error", ".4f"),
        "std": ("Spread over seeds", ".4f"),
    }
    yield table(methods.sort_values("validation_error").replace({"model": METHOD_NAMES}), columns)
    yield heading("Error by days since the last order")
    recommended = best.get("kappa"), best.get("t0")
    curves = [
        Curve(each.name, rows, each.colour, each.dash, band=(each.kappa, each.t0) == recommended)
        for each, rows in kappa.rows_by_setting(by_gap, grid)
    ]
    yield chart(error_by_gap(curves))
    yield note("Averaged over seeds. The recommended setting has its 95% interval.")
