"""What a grouping into incidents found, for the page, the command and the report."""

from typing import TYPE_CHECKING

import pandas as pd

from eventlens.charts.clock import Clock
from eventlens.intake.errors import listed
from eventlens.wording import Column, Finding, counted

if TYPE_CHECKING:
    from eventlens.runs.jobs.stream import Addition
    from lantern_core import IncidentSummary

_UNGROUPED = 0.99  # coincidences alone join up to a hundredth of the events
_NAMED = 3  # markers in one sentence

OTHER_LOG = (
    "These events fall before the end of the run’s stream, and are mostly not in it. They are "
    "taken for another log, so their incidents are numbered from 1."
)
PAUSE_NOTE = (
    "A fixed pause starts a new incident whenever a sequence has been silent for that long. The "
    "log does not say which grouping is right, so these figures only show how far they differ."
)
# Why an event belongs with its parent, by its `link`.
LINKS = {
    "root": "Root",
    "edge": "Linked marker",
    "repeat": "Repeat",
    "copy": "Copy",
    "tie": "Same moment",
    "storm": "Same storm",
    "active": "Still active",
    "late": "Logged late",
}

INCIDENT_COLUMNS = {
    "root": Column("Root marker"),
    "start": Column("Start"),
    "end": Column("End"),
    "events": Column("Events", ",d"),
    "markers": Column("Markers", ",d", "How many different ones it has."),
}
LIKELY_ROOT_COLUMNS = {
    "likely_roots": Column("Likely roots", ",d", "Markers about equally likely to have come first.")
}
ROOT_COLUMNS = {
    "marker": Column("Root marker"),
    "events": Column("Events", ",d", "All events of the incidents that it opened."),
    "share": Column("Share", ".1%", "Of all events."),
    "others": Column("Of other markers", ",d"),
    "incidents": Column("Incidents", ",d"),
    "largest": Column("Largest", ",d", "The events of its largest incident."),
}
FLAPPING_COLUMNS = {
    "marker": Column("Flapping marker"),
    "repeats": Column("Repeats", ",d", "Events whose parent has the same marker."),
    "events": Column("Events", ",d"),
    "share": Column("Share", ".1%", "Of the marker’s events."),
}
STANDING_COLUMNS = {
    "marker": Column("Standing alarm"),
    "start": Column("From"),
    "end": Column("To"),
    "events": Column("Events", ",d"),
}
PAUSE_COLUMNS = {
    "method": Column("Grouped by"),
    "incidents": Column("Incidents", ",d"),
    "largest": Column("Largest", ",d", "The events of the largest incident."),
    "longest": Column("Longest", meaning="From an incident’s first event to its last."),
    "splits": Column("Splits", ",d", "How many of Eventlens’s incidents it cuts apart."),
    "merges": Column("Merges", ",d", "How many of its incidents hold several of Eventlens’s."),
}
ADDITION_COLUMNS = {
    "first_time": Column("From"),
    "last_time": Column("To"),
    "events": Column("New events", ",d"),
    "known_events": Column("Already there", ",d"),
    "incidents": Column("New incidents", ",d"),
    "continued": Column("Continued", ",d", "Earlier incidents that gained events."),
}


def incident_finding(summary: "IncidentSummary", noun: str = "event") -> Finding:
    """How far the events of `summary`, each called a `noun`, were grouped into incidents."""
    counts = summary.counts
    events = counts["events"]
    text = (
        f"{counted(events, noun)} {'is' if events == 1 else 'are'} "
        f"{counted(counts['incidents'], 'incident')}."
    )
    if counts["incidents"] > _UNGROUPED * events:
        return Finding(f"{text} Hardly any of the {noun}s were shown to belong together.", False)
    pause = summary.usual_pauses[1]
    (by_pause,) = summary.fixed_pauses([pause])["incidents"]
    text += f" Cutting at every pause of over {_span(pause, summary)} would give {by_pause:,}."
    links = summary.events["link"].value_counts()
    if links[["root", "tie"]].sum() > _UNGROUPED * (events - links["copy"]):
        doubt = f"Hardly any of the {noun}s belong together, except that they came at one time."
        return Finding(f"{text} {doubt}", False)
    text += f" {counts['repeats'] / events:.0%} of the {noun}s repeat their own marker"
    if not counts["triggered"]:
        return Finding(f"{text}, and none was shown to belong with another marker.", False)
    text += f", and {counts['triggered'] / events:.0%} follow another."
    for marker, share in summary.roots[["marker", "share"]].head(1).itertuples(index=False):
        text += f" Incidents that open with “{marker}” account for the most: {share:.0%}."
    return Finding(text, True)


def new_marker_warning(summary: "IncidentSummary") -> str | None:
    """A warning that names the markers of `summary` that the run never saw, if there are any."""
    if not (new := summary.counts["new"]):
        return None
    return (
        f"The run never saw the marker of {counted(new, 'event')} "
        f"({new / summary.counts['events']:.1%}): {listed(summary.new_markers['marker'], _NAMED)}. "
        "Each is flagged as new, and joins an incident only by its timing."
    )


def standing_note(summary: "IncidentSummary") -> str | None:
    """Which alarms of `summary` are standing, if any. It names no sequence."""
    if (standing := summary.standing).empty:
        return None
    markers = standing["marker"].unique()
    how_long = "over a day" if _is_dated(summary) else "a long time"
    return (
        f"{counted(len(standing), 'standing alarm')}, with "
        f"{counted(standing['events'].sum(), 'event')}: {listed(markers, _NAMED)}. A standing "
        f"alarm keeps coming in one sequence for {how_long}, and holds no incident open."
    )


def root_note(likely: pd.DataFrame) -> str | None:
    """That an incident's `likely` roots are about equally so, if it has several."""
    if len(likely) < 2:
        return None
    return (
        f"{len(likely):,} markers came at the first moment and are about equally likely to be the "
        f"first cause: {listed(likely['marker'], 8)}."
    )


def pause_table(summary: "IncidentSummary") -> pd.DataFrame:
    """The grouping of `summary` above those of the usual fixed pauses, for `PAUSE_COLUMNS`."""
    incidents, pauses = summary.incidents, summary.fixed_pauses()
    longest = (incidents["end"] - incidents["start"]).max()
    ours = {
        "method": "Eventlens",
        "incidents": len(incidents),
        "largest": incidents["events"].max(),
        "longest": longest.total_seconds() if _is_dated(summary) else longest,
    }
    methods = [f"A pause of {_span(pause, summary)}" for pause in pauses.pop("pause")]
    table = pd.concat([pd.DataFrame([ours]), pauses.assign(method=methods)], ignore_index=True)
    table["longest"] = [_span(span, summary) for span in table["longest"]]
    return table.astype({"splits": "Int64", "merges": "Int64"})


def addition_summary(added: "Addition") -> str:
    """What a later file adds to a run's stream."""
    if not added.events:
        return f"The run’s stream already has all {counted(added.known_events, 'event')}."
    known = f", and {added.known_events:,} that it had count once" if added.known_events else ""
    return (
        f"The file continues the run’s stream with {counted(added.events, 'new event')}{known}. "
        f"It opens {counted(added.incidents, 'incident')}, and adds to "
        f"{counted(added.continued, 'earlier one')}."
    )


def gap_warning(added: "Addition") -> str | None:
    """A warning if events seem to be missing before the file that is `added`."""
    if not added.follows_gap:
        return None
    return (
        "The file begins after a longer silence than the run’s stream ever had. If a file is "
        "missing in between, add that first, so that the incidents keep their numbers."
    )


def _is_dated(summary: "IncidentSummary") -> bool:
    return bool(summary.events["time"].dtype.kind == "M")


def _span(length: float, summary: "IncidentSummary") -> str:
    return Clock.suiting(_is_dated(summary), 0).worded(length)
