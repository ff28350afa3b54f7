"""Fit LANTERN or a competitor to an event log, and store the network."""

from typing import Any

import pandas as pd

import lantern_core
from eventlens.intake.errors import listed as listed_in_quotes
from eventlens.runs.files import StoreError, reading
from eventlens.runs.placement import Placement, admit, resolve_device
from eventlens.runs.run import TOPOLOGY, TRUTH, Run
from eventlens.runs.tracker import Tracker
from eventlens.wording import listed

# MERGED truth
# A true network beside a run. It is used for scoring, and no model sees it.


def check_truth(truth: pd.DataFrame, log: pd.DataFrame) -> None:
    if not (_is_known(truth, log).all(axis=1) & (truth["source"] != truth["target"])).any():
        raise StoreError(
            "No edge of the true network joins two different markers of the log. It must use the "
            f"log's names, such as “{log['marker'].iloc[0]}”."
        )


def truth_warning(truth: pd.DataFrame, log: pd.DataFrame) -> str:
    """Which names the log lacks. Blank if it has them all."""
    known = _is_known(truth, log)
    if not len(names := pd.unique(truth[["source", "target"]].to_numpy()[~known.to_numpy()])):
        return ""
    return (
        f"The log lacks {len(names):,} of the true network’s names: {listed_in_quotes(names)}. So "
        f"{(~known.all(axis=1)).sum():,} of its {len(truth):,} edges cannot be found, which lowers "
        "the scores. Check their spelling, or leave those edges out."
    )


def stored_truth(run: Run) -> pd.DataFrame | None:
    return run.read_table(TRUTH)


def attach_truth(run: Run, truth: pd.DataFrame) -> None:
    """One that is refused changes nothing."""
    check_truth(truth, run.dataset.table())
    with run.changing():
        run.write_table(TRUTH, truth)
        _score_again(run, truth)


def remove_truth(run: Run) -> None:
    with run.changing():
        run.remove(TRUTH)
        _score_again(run, None)


def truth_scores(model: "lantern_core.Model", truth: pd.DataFrame | None) -> dict[str, Any]:
    """What a true network adds to a run's metrics."""
    return {} if truth is None else {"truth": lantern_core.score_network(model.edges, truth)}


def _score_again(run: Run, truth: pd.DataFrame | None) -> None:
    if run.is_finished():
        others = {key: value for key, value in run.metrics().items() if key != "truth"}
        model = run.read_model("network", lantern_core.load)
        run.write_metrics(others | truth_scores(model, truth))


def _is_known(truth: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    return truth[["source", "target"]].isin(set(log["marker"].unique()))


# MERGED network
# Fit LANTERN or a competitor to an event log, and store the network.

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


def results(run: Run) -> lantern_core.Results:
    """What a finished run measured, with its scores against a true network if it has one."""
    with reading(run.folder / "metrics.json"):
        return lantern_core.Results.from_json(run.metrics())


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


# MERGED topology
# Whether a topology fits the log that it is given with.


def check_topology(topology: pd.DataFrame, log: pd.DataFrame) -> None:
    if not topology.isin(set(log["sequence_id"].unique())).all(axis=1).any():
        raise StoreError(
            "No link of the topology joins two sequences of the log. It must name sequences, "
            f"such as “{log['sequence_id'].iloc[0]}”, and not markers."
        )


def topology_warning(topology: pd.DataFrame, log: pd.DataFrame) -> str:
    """Which names the log lacks. Blank if it has them all."""
    known = topology.isin(set(log["sequence_id"].unique()))
    if not len(names := pd.unique(topology.to_numpy()[~known.to_numpy()])):
        return ""
    return (
        f"The log has no sequence for {len(names):,} of the topology’s names: {listed(names)}. So "
        f"{(~known.all(axis=1)).sum():,} of its {len(topology):,} links are not used. Check their "
        "spelling, unless they had no events."
    )
