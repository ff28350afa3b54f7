"""The tables of a run on an event log that a page and the report both show."""

from typing import TYPE_CHECKING

import pandas as pd

from eventlens.findings.evidence import edge_note, expected_count, schedule_note
from eventlens.wording import Column

if TYPE_CHECKING:
    from eventlens.charts.clock import Clock
    from lantern_core.results import EndScores, MethodScores, TruthScores

ENDS = {"source": Column("Cause"), "target": Column("Effect")}
RELATIONS = {"triggers": "triggers", "together": "together", "candidate": "may be chance"}
STRENGTH = "The chance that an event of the first marker brings one of the second."
GRAPH_NOTE = (
    "Width is strength and size is influence. A cause that two markers share can also make an edge."
)

UNPROVEN_TITLE = "Pairs that nearly always follow, and are not shown to trigger"
TIMING = Column(
    "Timing",
    meaning="A marker on a timer comes at set times. One that is polled is only noticed at set "
    "times. One that chatters is so frequent that it would crowd out the others.",
)
_INTERVAL = "An end of the probability’s 95% interval."
_FOLLOWED = (
    "How many of the first marker’s events the second followed within this time, whatever came "
    "between."
)


def q_value(q: float) -> str:
    """A `q`-value to two figures. The tests cannot tell the tiny ones apart."""
    return "< 0.001" if q < 0.001 else f"{q:.2g}"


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
    "change_q_value": Column("q", q_value, "At 0.05 or less, the change exceeds noise."),
}

METHOD_COLUMNS = {
    "method": Column("Method"),
    "kind": Column("Kind"),
    "hits_at_1": Column("Hits@1", ".1%", "How often the first guess is right."),
    "hits_at_10": Column("Hits@10", ".1%", "How often one of ten guesses is right."),
    "log_likelihood": Column("Log-likelihood", ".3f", "Of the next marker. Higher is better."),
}
END_COLUMNS = {
    "method": Column("Method"),
    "kind": Column("Kind"),
    "error": Column("Error", ".4f", "Mean squared error of the chance of ending. Lower is better."),
    "foreseen": Column("Ends foreseen", ",d", "Real ends that got a chance above a half."),
    "false_ends": Column("False ends", ",d", "Events that got such a chance, and were followed."),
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


def edge_columns(edges: pd.DataFrame, clock: "Clock") -> dict[str, Column]:
    """The figures that these `edges` have. Their `delay` is in the unit of the `clock`."""
    columns = {
        "probability": Column("Probability", ".1%", STRENGTH),
        "delay": span_column("Delay", clock, "The median delay."),
        **(count_columns(clock) if edges["followed"].notna().any() else {}),
        "q_value": Column("q-value", q_value, "The false share among links at least this clear."),
        "probability_low": Column("Low", ".1%", _INTERVAL),
        "probability_high": Column("High", ".1%", _INTERVAL),
        "support": Column("Support", ",.1f", "The second marker’s events that this edge explains."),
        "crossing": Column("Crosses", ".1%", "The share that comes from a neighbouring sequence."),
    }
    return {name: column for name, column in columns.items() if name in edges}


def unproven_columns(clock: "Clock") -> dict[str, Column]:
    """The columns of a table of `evidence.unproven`, in a log with this `clock`."""
    pair = {"source": Column("First"), "target": Column("Then")}
    return pair | count_columns(clock) | {"note": Column("Why not")}


def span_column(label: str, clock: "Clock", meaning: str) -> Column:
    """A column of `clock.spans`. In a dated log, each has the unit that suits it."""
    if clock.dated:
        return Column(label, clock.worded, meaning)
    return Column(label, _three_figures, f"{meaning} It is in the log’s own unit of time.")


def edge_notes(edges: pd.DataFrame, most: int) -> pd.Series:
    """The `edge_note` of those among the first `most` `edges` that have one."""
    first = edges.head(most)
    notes = pd.Series(map(edge_note, first.itertuples()), first.index, dtype="str")
    return notes[notes != ""]


def timed_markers(markers: pd.DataFrame, clock: "Clock") -> pd.DataFrame:
    """Those `markers` that have a schedule or chatter, with that in words as `timing`."""
    timed = markers[(markers["schedule"] != "") | markers["chatter"]]
    return timed.assign(timing=[schedule_note(marker, clock) for marker in timed.itertuples()])


def method_table(scores: "list[MethodScores] | list[EndScores]") -> pd.DataFrame:
    """A row for each method's `scores`, with its role in words as `kind`."""
    methods = pd.DataFrame(scores)
    return methods.assign(kind=methods["role"].map(_KINDS))


def truth_curve(scores: "TruthScores") -> pd.DataFrame:
    """The `recall` and `precision` of ever more of the best edges, by these `scores`."""
    return pd.DataFrame(map(vars, scores.curve), columns=["recall", "precision"])


def chance_precision(scores: "TruthScores", markers: int) -> float:
    """The share of true edges, by these `scores`, among all pairs of so many `markers`."""
    return min(scores.true_edges / max(markers * (markers - 1), 1), 1)


def count_columns(clock: "Clock") -> dict[str, Column]:
    """The plain counts beside an edge, in a log with this `clock`."""
    meaning = "How many it would have followed by the background alone."
    return {
        "followed": Column("Followed", ",.0f", _FOLLOWED),
        "source_events": Column("Of", ",.0f", _FOLLOWED),
        "within": Column("Within", clock.worded_raw if clock.dated else _three_figures, _FOLLOWED),
        "expected": Column("By chance", expected_count, meaning),
    }


def _three_figures(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.12g}"
