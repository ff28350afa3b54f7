"""Fit LANTERN or a competitor to an event log, and store the network."""

import lantern_core
from eventlens.runs.admission import admit
from eventlens.runs.jobs.truth import stored_truth, truth_scores
from eventlens.runs.placement import Placement, resolve_device
from eventlens.runs.results import TOPOLOGY
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker

FIRST_EDGES = "first_edges.parquet"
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
        topology=run.read_table(TOPOLOGY),
        device=resolve_device(placement.device),
        on_progress=on_progress,
        checkpoint=run.checkpoint,
    )
    tracker.report("Saving the results")
    with run.changing():
        run.write_model(model.save)
        run.write_table("edges.csv", model.edges)
        run.write_metrics(model.metrics | truth_scores(model, stored_truth(run)))


def load_network(run: Run) -> lantern_core.Model:
    return run.read_model("network", lantern_core.load)
