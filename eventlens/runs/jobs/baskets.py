"""Learn who orders when and what from an order history, and forecast both for every customer."""

from dataclasses import replace
from typing import Any

import pandas as pd

import mmrnn_core
from eventlens.findings.customers import NO_ITEMS
from eventlens.intake import Report
from eventlens.intake.items import catalogue
from eventlens.runs.admission import admit
from eventlens.runs.files import StoreError
from eventlens.runs.jobs.refresh import last_day
from eventlens.runs.placement import Placement, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker
from eventlens_base.progress import OnProgress

BASKETS, _OUTLOOK = "next_baskets.parquet", "outlook"
_TRAINING_ENDS, _FORECAST_ENDS = 0.87, 0.95  # shares of the progress bar; the outlook has the rest


def train_baskets(run: Run, placement: Placement, tracker: Tracker) -> None:
    """A table without items gets only the outlook, and one without dates only the baskets."""

    def between(start: float, end: float) -> OnProgress:
        return lambda it: tracker.follow(replace(it, fraction=start + (end - start) * it.fraction))

    table, report = run.dataset.table(), run.dataset.report
    config = mmrnn_core.Config(**admit(run.kind, table, run.config))
    today = config.as_of or last_day(table, report)
    model, outlook, tables, metrics = None, None, {}, {}
    if has_baskets(run):
        model = mmrnn_core.fit(
            table,
            config,
            device=resolve_device(placement.device),
            on_progress=between(0, _TRAINING_ENDS),
            checkpoint=run.checkpoint,
        )
        forecasting = between(_TRAINING_ENDS, _FORECAST_ENDS)
        baskets = model.next_baskets(table, as_of=today, on_progress=forecasting)
        baskets = named(baskets, item_names(model, table, report))
        tables = {"next_baskets.csv": baskets, BASKETS: baskets}
        tables["error_by_gap.csv"], metrics = model.error_by_gap, dict(model.metrics)
    try:
        outlook = _fit_outlook(run, table, between(_FORECAST_ENDS if model else 0, 1))
        tables["outlook.csv"] = outlook.predict(table, as_of=today)
        metrics["outlook"] = outlook.metrics
    except mmrnn_core.DataError as error:
        metrics["outlook"] = {"missing": str(error)}

    tracker.report("Saving the results")
    with run.changing():
        if model:
            run.write_model(model.save)
        if outlook:
            run.write(_OUTLOOK, outlook.save)
        for name, result in tables.items():
            run.write_table(name, result)
        run.write_metrics(metrics)


def has_baskets(run: Run) -> bool:
    return bool(run.dataset.report.counts.get("items"))


def load_baskets(run: Run) -> "mmrnn_core.Model":
    run.require_finished("baskets")
    if not has_baskets(run):
        raise StoreError(f"{NO_ITEMS} The run “{run.name}” has only an outlook.")
    return run.read_model("baskets", mmrnn_core.load)


def load_outlook(run: Run) -> "mmrnn_core.Outlook":
    """Raises DataError, saying why, where there is none. A run of format 1 learns it now."""
    run.require_finished("baskets")
    stored: dict[str, Any] | None = run.metrics().get("outlook")
    if stored is None:
        return _fit_outlook(run, run.dataset.table())
    if "missing" in stored:
        raise mmrnn_core.DataError(stored["missing"])
    return run.load(_OUTLOOK, mmrnn_core.load_outlook)


def item_names(
    model: "mmrnn_core.Model", orders: pd.DataFrame, report: Report
) -> pd.DataFrame | None:
    """The catalogue of the orders, unless the model forecasts categories."""
    return catalogue(orders, report) if model.metrics["data"]["level"] == "item" else None


def named(items: pd.DataFrame, names: pd.DataFrame | None) -> pd.DataFrame:
    """With the columns item_code and item_name. What `names` lacks is its own name."""
    if names is None:
        return items.assign(item_code=pd.Series(dtype="str"), item_name=items["item"])
    known = items.merge(names[["item", "item_code", "item_name"]], "left", "item")
    return known.fillna({"item_name": known["item"]})


def _fit_outlook(
    run: Run, table: pd.DataFrame, on_progress: OnProgress | None = None
) -> "mmrnn_core.Outlook":
    as_of, seed = run.config.get("as_of"), run.config["seed"]
    return mmrnn_core.fit_outlook(table, as_of=as_of, seed=seed, on_progress=on_progress)
