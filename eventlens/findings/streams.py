"""What incidents, changes, comparisons and leaders come to, in a sentence each."""

from typing import TYPE_CHECKING

import pandas as pd

from eventlens.findings.sentence import Finding
from eventlens.intake import Report
from eventlens.wording import counted

if TYPE_CHECKING:
    from lantern_core import IncidentSummary

_UNGROUPED = 0.99  # coincidences alone join up to a hundredth of the events
_NAMED = 3  # markers in one sentence


def event_noun(report: Report) -> str:
    """What the file calls its rows."""
    heading = " ".join(report.columns.get("marker", [])).lower()
    return next((noun for noun in ("alarm", "alert") if noun in heading), "event")


def incident_finding(summary: "IncidentSummary", noun: str = "event") -> Finding:
    counts = summary.counts
    events = counts["events"]
    text = (
        f"{counted(events, noun)} {'is' if events == 1 else 'are'} "
        f"{counted(counts['incidents'], 'incident')}."
    )
    if counts["incidents"] > _UNGROUPED * events:
        return Finding(f"{text} Hardly any of the {noun}s were shown to belong together.", False)
    text += f" {counts['repeats'] / events:.0%} of the {noun}s repeat their own marker"
    if not counts["triggered"]:
        return Finding(f"{text}, and none was shown to be set off by another marker.", False)
    top = summary.roots.iloc[0]
    return Finding(
        f"{text}, and {counts['triggered'] / events:.0%} were set off by another. Incidents that "
        f"open with “{top['marker']}” account for the most: {top['share']:.0%}.",
        True,
    )


def new_marker_warning(summary: "IncidentSummary") -> str | None:
    if not (new := summary.counts["new"]):
        return None
    return (
        f"The run never saw the marker of {counted(new, 'event')} "
        f"({new / summary.counts['events']:.1%}): {_some(summary.new_markers['marker'])}. "
        "Each is kept as an incident of its own, and flagged as new."
    )


def change_finding(changes: pd.DataFrame) -> Finding:
    kinds = changes.loc[changes["change"] != "", "change"].value_counts()
    linked = counted(len(changes), "linked edge")
    if kinds.empty:
        return Finding(f"Of {linked}, none changed by more than noise would explain.", False)
    verbs = {"stronger": "grew stronger", "weaker": "grew weaker"}
    listing = ", ".join(f"{count:,} {verbs.get(kind, kind)}" for kind, count in kinds.items())
    return Finding(f"Of {linked}, {kinds.sum():,} changed by more than noise: {listing}.", True)


def difference_finding(compared: pd.DataFrame) -> Finding:
    linked, differing = counted(len(compared), "linked edge"), int(compared["differs"].sum())
    if not differing:
        return Finding(f"Of {linked}, none differs by more than noise would explain.", False)
    verb = "differs" if differing == 1 else "differ"
    return Finding(f"Of {linked}, {differing:,} {verb} by more than noise would explain.", True)


def first_place(leaders: pd.DataFrame) -> pd.Series:
    return leaders.loc[(leaders["rank"] == 1) & (leaders["set_off"] > 0), "marker"]


def direction_note(edges: pd.DataFrame) -> str | None:
    """For linked edges of which so few trigger that a ranking by those leaves out most."""
    triggers = int(edges["significant"].sum())
    if 4 * triggers >= len(edges):
        return None
    return (
        f"Only edges that show a direction count here: {triggers:,} of "
        f"{counted(len(edges), 'linked edge')}."
    )


def leader_finding(leaders: pd.DataFrame) -> Finding:
    if (first := first_place(leaders)).empty:
        return Finding("No marker was shown to set off another here.", False)
    if len(first) == 1:
        events = counted(round(leaders["set_off"].iloc[0]), "event")
        return Finding(f"{_some(first)} leads: it set off about {events} of other markers.", True)
    return Finding(
        f"{len(first):,} markers share first place, as the data cannot tell them apart: "
        f"{_some(first)}.",
        True,
    )


def _some(names: pd.Series) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"“{name}”" for name in names.head(_NAMED)) + more
