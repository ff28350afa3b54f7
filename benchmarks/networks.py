"""The network of every public log: its ranking, its verdicts, and those on shuffled copies."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import read, read_edges
from lantern_core import Config, score_network
from lantern_core.analysis.edges import count_frame, describe_edges, edge_frame
from lantern_core.data.log import read_log, stray_times, with_recurrence
from lantern_core.data.split import is_stream
from lantern_core.models.hawkes.fit import fit_hawkes

STRUCTURE = Config(model="structure")  # It has the default model's edges, whatever the seed.
_ALARMS = ("alarms-wireless", "alarms-microwave")
_WITH_TRUTH = ("snap-netinf", "kronecker", "syn-small", "syn-large", "memetracker-583", *_ALARMS)
_LOGS = (*_WITH_TRUTH, "memetracker-4709", "stackexchange", "us-state-policies")
_COPIES, _COPIES_IF_LARGE, _LARGE = 20, 5, 200_000


def run(sets: Sets, device: str) -> None:
    show("Against the true networks", (_scores(sets, name) for name in _WITH_TRUTH))
    show("With the markers shuffled", (_shuffled(sets, name) for name in _LOGS))


def network_of(table: pd.DataFrame, topology: pd.DataFrame | None = None) -> pd.DataFrame:
    """The edges of `fit`, without their changes and the time that its held-out figures take."""
    named = read_log(table[~stray_times(table)], seed=0).with_topology(topology)
    log = with_recurrence(named.as_stream(is_stream(named.log)).log, None)
    edges = describe_edges(fit_hawkes(log, STRUCTURE.look_back, tested=True), log)
    names = named.marker_names
    return edge_frame(edges, edges["support"], names).join(count_frame(edges, names))


def right_and_false(edges: pd.DataFrame, truth: pd.DataFrame, relation: str) -> tuple[int, int]:
    called = edges[edges["relation"] == relation]
    right = len(called.merge(truth.drop_duplicates()))
    return right, len(called) - right


@cache
def _fitted(sets: Sets, name: str) -> tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame]:
    """The log, its topology if it has one, and its edges."""
    file = sets.file(f"events/{name}/Alarm.csv*") if name in _ALARMS else sets.log_file(name)
    log = read(file, "events").table
    topology = next(map(read_edges, file.parent.glob("topology.csv")), None)
    return log, topology, network_of(log, topology)


def _scores(sets: Sets, name: str) -> Row:
    edges, truth = _fitted(sets, name)[2], sets.truth(name)
    scores = score_network(edges, truth)
    triggers, together = (right_and_false(edges, truth, it) for it in ("triggers", "together"))
    right, linked = triggers[0] + together[0], sum(triggers + together)
    return {
        "Log": name,
        "True edges": scores["true_edges"],
        "True share of the best": scores["true_share_of_best"],
        "Average precision": scores["average_precision"],
        "`triggers`, right / false": "{:,} / {:,}".format(*triggers),
        "Precision": scores["significant_precision"],
        "Recall": scores["significant_recall"],
        "`together`, right / false": "{:,} / {:,}".format(*together),
        "F1 of both": 2 * right / (linked + scores["true_edges"]),
    }


def _shuffled(sets: Sets, name: str) -> Row:
    log, topology, edges = _fitted(sets, name)
    copies = pd.DataFrame(
        _counts(log.assign(marker=np.random.default_rng(seed).permutation(log["marker"])), topology)
        for seed in range(_COPIES if len(log) < _LARGE else _COPIES_IF_LARGE)
    )
    return {
        "Log": name,
        "`triggers`": edges["significant"].sum(),
        "`together`": (edges["relation"] == "together").sum(),
        "Copies": len(copies),
        "Copies with any `triggers`": (copies["triggers"] > 0).sum(),
        "Most `triggers` in one": copies["triggers"].max(),
        "Most `together` in one": copies["together"].max(),
    }


def _counts(table: pd.DataFrame, topology: pd.DataFrame | None) -> pd.Series:
    relations = network_of(table, topology)["relation"]
    return relations.value_counts().reindex(["triggers", "together"], fill_value=0)
