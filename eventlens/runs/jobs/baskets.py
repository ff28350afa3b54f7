"""Fit the MM-RNN and its baselines to an order history, and forecast every next basket."""

from dataclasses import replace

import mmrnn_core
from eventlens.runs.admission import admit
from eventlens.runs.placement import Placement, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker

_TRAINING_SHARE = 0.92


def train_baskets(run: Run, placement: Placement, tracker: Tracker) -> None:
    def on_training(progress: mmrnn_core.Progress) -> None:
        tracker.follow(replace(progress, fraction=_TRAINING_SHARE * progress.fraction))

    def on_forecast(progress: mmrnn_core.Progress) -> None:
        fraction = _TRAINING_SHARE + (1 - _TRAINING_SHARE) * progress.fraction
        tracker.report("Forecasting next baskets", fraction)

    table = run.dataset.table()
    model = mmrnn_core.fit(
        table,
        mmrnn_core.Config(**admit(run.kind, table, run.config)),
        device=resolve_device(placement.device),
        on_progress=on_training,
        checkpoint=run.checkpoint,
    )
    baskets = model.next_baskets(table, on_progress=on_forecast)
    tracker.report("Saving the results")
    with run.changing():
        run.write_model(model.save)
        run.write_table("error_by_gap.csv", model.error_by_gap)
        run.write_table("next_baskets.csv", baskets)
        run.write_metrics(model.metrics)


def load_baskets(run: Run) -> mmrnn_core.Model:
    return run.read_model("baskets", mmrnn_core.load)
