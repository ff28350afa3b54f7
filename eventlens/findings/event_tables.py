"""The tables of a run on an event log that a page and the report both show."""

from typing import TYPE_CHECKING

import pandas as pd

from eventlens.wording import Column

if TYPE_CHECKING:
    from lantern_core.results import Results, TruthScores

ENDS = {"source": Column("Cause"), "target": Column("Effect")}
RELATIONS = {"triggers": "triggers", "together": "together", "candidate": "may be chance"}
STRENGTH = "The chance that an event of the first marker brings one of the second."
GRAPH_NOTE = (
    "Width is strength and size is influence. A cause that two markers share can also make an edge."
)

_INTERVAL = "An end of the probability’s 95% interval."
EDGE_COLUMNS = {
    "q_value": Column("q-value", ".4f", "The false share among links at least this clear."),
    "support": Column("Support", ",.1f", "The second marker’s events that this edge explains."),
    "probability": Column("Probability", ".1%", STRENGTH),
    "probability_low": Column("Low", ".1%", _INTERVAL),
    "probability_high": Column("High", ".1%", _INTERVAL),
    "delay": Column("Delay", meaning="The median delay."),
    "crossing": Column("Crosses", ".1%", "The share that comes from a neighbouring sequence."),
}
MARKER_COLUMNS = {
    "marker": Column("Marker"),
    "influence": Column("Influence", ",.1f", "Other markers’ events that it explains."),
    "events": Column("Events", ",d"),
}

CHANGE_COLUMNS = {
    "change": Column("Change"),
    "change_time": Column("When"),
    "before": Column("Before", ".2f", STRENGTH),
    "after": Column("After", ".2f", STRENGTH),
    "change_q_value": Column("q", ".3f", "At 0.05 or less, the change exceeds noise."),
}

METHOD_COLUMNS = {
    "method": Column("Method"),
    "kind": Column("Kind"),
    "hits_at_1": Column("Hits@1", ".1%", "How often the first guess is right."),
    "hits_at_10": Column("Hits@10", ".1%", "How often one of ten guesses is right."),
    "log_likelihood": Column("Log-likelihood", ".3f", "Of the next marker. Higher is better."),
}
_KINDS = {"model": "This model", "stage": "An earlier stage", "baseline": "Simple baseline"}


def with_relations(edges: pd.DataFrame) -> pd.DataFrame:
    """The `edges`, with their `standing` in words as `relation`."""
    return edges.assign(relation=edges["standing"].map(RELATIONS))


def ends(edges: pd.DataFrame) -> dict[str, Column]:
    """The first columns of a table of `edges`. A link with no direction has no cause or effect."""
    if not (edges["standing"] == "together").any():
        return ENDS | {"relation": Column("Relation")}
    meaning = "“Together”: the two are linked, but nothing shows which sets off which."
    return {
        "source": Column("Marker"),
        "relation": Column("Relation", meaning=meaning),
        "target": Column("Other marker"),
    }


def method_table(results: "Results") -> pd.DataFrame:
    """A row for each method of `results.next_event`, with its role in words as `kind`."""
    methods = pd.DataFrame(results.next_event)
    return methods.assign(kind=methods["role"].map(_KINDS))


def truth_curve(scores: "TruthScores") -> pd.DataFrame:
    """The `recall` and `precision` of ever more of the best edges, by these `scores`."""
    return pd.DataFrame(map(vars, scores.curve), columns=["recall", "precision"])


def chance_precision(scores: "TruthScores", markers: int) -> float:
    """The share of true edges, by these `scores`, among all pairs of so many `markers`."""
    return min(scores.true_edges / max(markers * (markers - 1), 1), 1)
