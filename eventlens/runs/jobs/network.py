"""Fit LANTERN or a competitor to an event log, and store the network."""

import pandas as pd

import lantern_core
from eventlens.runs.admission import admit
from eventlens.runs.files import StoreError
from eventlens.runs.placement import Placement, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker

FIRST_EDGES = "first_edges.parquet"
TRUTH = "truth.parquet"
_FIRST_EDGES_KEPT = 1000


def train_network(run: Run, placement: Placement, tracker: Tracker) -> None:
    def on_progress(progress: lantern_core.Progress) -> None:
        if progress.edges is not None:
            run.write_table(FIRST_EDGES, progress.edges.head(_FIRST_EDGES_KEPT))
        tracker.follow(progress)

    table = run.dataset.table()
    model = lantern_core.fit(
        table,
        lantern_core.Config(**admit(run.kind, table, run.config)),
        device=resolve_device(placement.device),
        on_progress=on_progress,
        checkpoint=run.checkpoint,
    )
    tracker.report("Saving the results")
    run.write_model(model.save)
    run.write_table("edges.csv", model.edges)
    _write_metrics(run, model)


def load_network(run: Run) -> lantern_core.Model:
    return run.read_model("network", lantern_core.load)


def check_truth(truth: pd.DataFrame, log: pd.DataFrame) -> None:
    markers = log["marker"].unique()
    if not (truth["source"].isin(markers) & truth["target"].isin(markers)).any():
        raise StoreError(
            "No edge of the true network joins two markers of the log. It must use the log's "
            f"names, such as “{markers[0]}”."
        )


def attach_truth(run: Run, truth: pd.DataFrame) -> None:
    """Keep a true network beside a run. It is used for scoring, and no model sees it."""
    check_truth(truth, run.dataset.table())
    run.write_table(TRUTH, truth)
    if run.is_finished():
        _write_metrics(run, load_network(run))


def _write_metrics(run: Run, model: lantern_core.Model) -> None:
    truth = run.read_table(TRUTH)
    scores = {} if truth is None else {"truth": lantern_core.score_network(model.edges, truth)}
    run.write_metrics(model.metrics | scores)
