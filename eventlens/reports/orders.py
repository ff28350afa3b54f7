"""The results of a run on an order history."""

from collections.abc import Iterator

import pandas as pd

from eventlens.charts import kappa, orders
from eventlens.charts.orders import Curve, error_by_gap
from eventlens.charts.theme import colour
from eventlens.findings import METHOD_NAMES, ranking_finding
from eventlens.findings.orders import OUTLOOK_METHODS, best_average
from eventlens.findings.sentence import Metrics
from eventlens.reports.blocks import Columns, Html, chart, heading, note, paragraph, table
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import has_baskets, load_baskets
from eventlens.runs.settings import Grid
from mmrnn_core.models import LSTM, named
from mmrnn_core.outlook import HORIZON

# MERGED orders
# The results of a run on an order history.

_ROLES = {"model": "This model", "ablation": "Variant", "baseline": "Baseline"}
_CALIBRATION = "Stated chances against what happened. The closer to the dotted line, the better."


def results_orders(run: Run) -> Iterator[Html]:
    metrics = run.metrics()
    if has_baskets(run):
        yield from _errors(metrics, load_baskets(run).error_by_gap)
        yield from _baskets(metrics)
    if (customers := run.read_table("outlook.csv")) is not None:
        yield from _outlook(metrics["outlook"], customers)


def _errors(metrics: Metrics, by_gap: pd.DataFrame) -> Iterator[Html]:
    yield heading("Error by days since the last order")
    own = metrics["model"]
    curves = [
        Curve(METHOD_NAMES[name], by_gap[by_gap["model"] == name], colour(place), band=name == own)
        for place, name in enumerate(dict.fromkeys([own, LSTM, best_average(metrics)]))
    ]
    yield chart(error_by_gap([curve for curve in curves if len(curve.rows)]))
    yield note("The band is a 95% interval. The bars count the held-out orders behind each point.")
    against = pd.DataFrame(metrics["comparisons"], columns=["against", "difference", "low", "high"])
    errors = pd.DataFrame(metrics["errors"]).join(against.set_index("against"), on="model")
    columns: Columns = {
        "model": "Method",
        "error": ("Held-out error", ".4f"),
        "difference": ("This model minus it", "+.4f"),
        "low": ("95% interval from", "+.4f"),
        "high": ("to", "+.4f"),
    }
    yield table(errors.sort_values("error").replace({"model": METHOD_NAMES}), columns)


def _baskets(metrics: Metrics) -> Iterator[Html]:
    yield heading("Next baskets")
    yield paragraph(ranking_finding(metrics))
    ranking = pd.DataFrame(metrics["ranking"]).replace({"method": METHOD_NAMES, "role": _ROLES})
    columns: Columns = {
        "method": "Method",
        "role": "Kind",
        "recall_at_10": ("Recall@10", ".3f"),
        "ndcg_at_10": ("NDCG@10", ".3f"),
    }
    yield table(ranking, columns)
    if metrics["calibration"]:
        yield chart(orders.calibration_baskets(pd.DataFrame(metrics["calibration"])))
        yield note(_CALIBRATION)


def _outlook(figures: Metrics, customers: pd.DataFrame) -> Iterator[Html]:
    """Counts alone: a report is handed on, so it names no customer."""
    yield heading(f"Who orders when, as of {figures['as_of']}")
    statuses = customers.groupby("status")["probability"].agg(["size", "sum"]).reset_index()
    columns: Columns = {
        "status": "Status",
        "size": ("Customers", ",d"),
        "sum": (f"Expected to order within {HORIZON} days", ",.0f"),
    }
    yield table(statuses.sort_values("sum", ascending=False), columns)
    if backtest := figures["backtest"]:
        columns = {
            "method": f"Tested from {backtest['as_of']}",
            "auc": ("AUC", ".3f"),
            "brier": ("Brier score (lower is better)", ".3f"),
            "top_tenth": ("Of its likeliest tenth, ordered", ".1%"),
        }
        yield table(pd.DataFrame(backtest["methods"]).replace({"method": OUTLOOK_METHODS}), columns)
        yield chart(orders.calibration_outlook(backtest))
        yield note(_CALIBRATION)


# MERGED sweep
# The results of a sweep.


def results_sweep(run: Run) -> Iterator[Html]:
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
