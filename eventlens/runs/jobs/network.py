"""A run on an event log: fitting and storing its network, and the tables given beside it.

Those are a topology, which the fit uses, and a true network, which is for scoring alone.
"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

import lantern_core
from eventlens.intake.errors import listed as listed_in_quotes
from eventlens.periods import with_file_clock
from eventlens.runs.files import StoreError, reading
from eventlens.runs.queue import Placement, Tracker, resolve_device
from eventlens.runs.run import TOPOLOGY, TRUTH, Run
from eventlens.runs.settings import admit
from eventlens.wording import listed
from lantern_core.truth import true_edges

FIRST_EDGES = "first_edges.parquet"  # a provisional network, to show while the fit goes on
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
    "schedule",
    "period",
    "chatter",
    "ends",
]


def train_network(run: Run, placement: Placement, tracker: Tracker) -> None:
    """Fit the model of `run` where `placement` says, report to `tracker`, and store the results."""

    def on_progress(progress: lantern_core.Progress) -> None:
        if progress.edges is not None:
            run.write_table(FIRST_EDGES, progress.edges.head(_FIRST_EDGES_KEPT))
        tracker.follow(progress)

    log = run.dataset.table()
    model = lantern_core.fit(
        log,
        lantern_core.Config(**admit(run.kind, log, run.config)),
        topology=run.read_table(TOPOLOGY),
        device=resolve_device(placement.device),
        on_progress=on_progress,
        checkpoint=run.checkpoint,
    )
    tracker.report("Saving the results")
    with run.changing():
        run.write_model(model.save)
        run.write_table("edges.csv", with_file_clock(model.edges, log, "change_time"))
        run.write_table("markers.csv", ranked_markers(model))
        run.write_metrics(model.metrics | _truth_scores(model, stored_truth(run)))


def results(run: Run) -> lantern_core.Results:
    """What a finished `run` measured, with its scores against a true network if it has one."""
    with reading(run.folder / "metrics.json"):
        return lantern_core.Results.from_json(run.metrics())


def load_network(run: Run) -> "lantern_core.Model":
    """The model of a finished `run`."""
    return run.read_model("network", lantern_core.load)


def ranked_markers(model: "lantern_core.Model") -> pd.DataFrame:
    """The table of markers.csv: the markers of `model`, those that set off the most first."""
    ranked = model.markers.sort_values(["set_off", "influence"], ascending=False, kind="stable")
    return ranked[_MARKER_COLUMNS]


def stored_truth(run: Run) -> pd.DataFrame | None:
    """The true network of `run`, if it has one."""
    return run.read_table(TRUTH)


def attach_truth(run: Run, truth: pd.DataFrame) -> None:
    """Store the edges of `truth` with `run`, and score it. One that is refused changes nothing."""
    check_truth(truth, run.dataset.table())
    with run.changing():
        run.write_table(TRUTH, true_edges(truth))
        _score_again(run, truth)


def remove_truth(run: Run) -> None:
    """Take the true network of `run` away, with its scores."""
    with run.changing():
        run.remove(TRUTH)
        _score_again(run, None)


def check_truth(truth: pd.DataFrame, log: pd.DataFrame) -> None:
    """Raise `StoreError` unless some edge of `truth` joins two markers of the `log`."""
    edges = true_edges(truth)
    if _Unknown.among(edges[edges["source"] != edges["target"]], log["marker"]).is_all:
        raise StoreError(
            "No edge of the true network joins two different markers of the log. It must use the "
            f"log's names, such as “{log['marker'].iloc[0]}”."
        )


def truth_warning(truth: pd.DataFrame, log: pd.DataFrame, *, naming: bool = True) -> str:
    """Which names of `truth` the `log` lacks, or without `naming`, only how many. Blank if none."""
    unknown = _Unknown.among(true_edges(truth), log["marker"])
    if not unknown.names:
        return ""
    names = f": {listed_in_quotes(unknown.names)}" if naming else ""
    return (
        f"The log lacks {len(unknown.names):,} of the true network’s names{names}. So "
        f"{unknown.rows:,} of its {unknown.all_rows:,} edges cannot be found, which lowers "
        "the scores. Check their spelling, or leave those edges out."
    )


def check_topology(topology: pd.DataFrame, log: pd.DataFrame) -> None:
    """Raise `StoreError` unless some link of the `topology` joins two sequences of the `log`."""
    if _Unknown.among(topology, log["sequence_id"]).is_all:
        raise StoreError(
            "No link of the topology joins two sequences of the log. It must name sequences, "
            f"such as “{log['sequence_id'].iloc[0]}”, and not markers."
        )


def topology_warning(topology: pd.DataFrame, log: pd.DataFrame) -> str:
    """Which names of the `topology` the `log` lacks. Blank if it has them all."""
    unknown = _Unknown.among(topology, log["sequence_id"])
    if not unknown.names:
        return ""
    return (
        f"The log has no sequence for {len(unknown.names):,} of the topology’s names: "
        f"{listed(unknown.names)}. So {unknown.rows:,} of its {unknown.all_rows:,} links are not "
        "used. Check their spelling, unless they had no events."
    )


@dataclass(frozen=True)
class _Unknown:
    """The names in a table of edges that a log lacks, and how many rows have such a name."""

    names: list[str]
    rows: int
    all_rows: int

    @classmethod
    def among(cls, edges: pd.DataFrame, known: pd.Series) -> "_Unknown":
        ends = edges[["source", "target"]]
        unknown = ~ends.isin(set(known.unique())).to_numpy()
        names = pd.unique(ends.to_numpy()[unknown]).tolist()
        return cls(names, int(unknown.any(axis=1).sum()), len(ends))

    @property
    def is_all(self) -> bool:
        return self.rows == self.all_rows


def _truth_scores(model: "lantern_core.Model", truth: pd.DataFrame | None) -> dict[str, Any]:
    """What a true network adds to metrics.json."""
    return {} if truth is None else {"truth": lantern_core.score_network(model.edges, truth)}


def _score_again(run: Run, truth: pd.DataFrame | None) -> None:
    if run.is_finished():
        others = {key: value for key, value in run.metrics().items() if key != "truth"}
        run.write_metrics(others | _truth_scores(load_network(run), truth))
