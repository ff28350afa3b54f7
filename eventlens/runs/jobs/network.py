"""Fit LANTERN or a competitor to an event log, and store the network."""

import pandas as pd

import lantern_core
from eventlens.runs.admission import admit
from eventlens.runs.jobs.truth import stored_truth, truth_scores
from eventlens.runs.placement import Placement, resolve_device
from eventlens.runs.results import TOPOLOGY
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker

FIRST_EDGES = "first_edges.parquet"
_FIRST_EDGES_KEPT = 1000
_MARKER_COLUMNS = [
    "marker",
    "rank",
    "set_off",
    "set_off_low",
    "set_off_high",
    "events",
    "starts",
    "influence",
]


def train_network(run: Run, placement: Placement, tracker: Tracker) -> None:
    def on_progress(progress: lantern_core.Progress) -> None:
        if progress.edges is not None:
            run.write_table(FIRST_EDGES, progress.edges.head(_FIRST_EDGES_KEPT))
        tracker.follow(progress)

    table = run.dataset.table()
    model = lantern_core.fit(
        table,
        lantern_core.Config(**admit(run.kind, table, run.config)),
        topology=run.read_table(TOPOLOGY),
        device=resolve_device(placement.device),
        on_progress=on_progress,
        checkpoint=run.checkpoint,
    )
    tracker.report("Saving the results")
    with run.changing():
        run.write_model(model.save)
        run.write_table("edges.csv", model.edges)
        run.write_table("markers.csv", ranked_markers(model))
        run.write_metrics(model.metrics | truth_scores(model, stored_truth(run)))


def load_network(run: Run) -> lantern_core.Model:
    return run.read_model("network", lantern_core.load)


def ranked_markers(model: "lantern_core.Model") -> pd.DataFrame:
    ranked = model.markers.sort_values(["set_off", "influence"], ascending=False, kind="stable")
    return ranked[_MARKER_COLUMNS]


def compare_runs(first: Run, second: Run) -> pd.DataFrame:
    """The table of `lantern_core.compare_networks`."""
    return lantern_core.compare_networks(
        load_network(first), first.dataset.table(), load_network(second), second.dataset.table()
    )
