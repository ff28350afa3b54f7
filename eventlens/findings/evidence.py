"""What stands beside a network's edges, in sentences: the plain counts, causes that come together,
pairs that no test vouches for, markers on a schedule, and stray times.

A run from an earlier release has none of these, and so gets no sentence.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from eventlens.wording import counted

if TYPE_CHECKING:
    from eventlens.charts.clock import Clock
    from lantern_core import Model

_MOST_SCHEDULES = 4  # that one sentence names
_UNPROVEN = {  # in a table, and in full
    "background": (
        "would follow anyway",
        "It would follow about as often anyway, as it does if it is on a timer, is very frequent, "
        "or always comes at that stage.",
    ),
    "other causes": (
        "other edges explain it",
        "Other edges explain those events better, as when a step lies between the two, or both "
        "have the same cause.",
    ),
    "no direction": (
        "no sign of direction",
        "The two are linked, but the times do not show which sets off which.",
    ),
    "too few": (
        "too few to tell",
        "That is well above chance, but these are too few events to rule out luck among all the "
        "pairs that were tried. A longer log would settle it.",
    ),
}
_GROUPS = {
    "all needed": (
        "needed together",
        "{causes} set off {effect} together, and seldom does one of them alone.",
    ),
    "inseparable": (
        "cannot be told apart",
        "{causes} hardly ever come apart, so the log cannot tell which of them sets off {effect}.",
    ),
}
_SCHEDULES = {"timer": "on a timer", "polled": "polled"}


def count_sentence(edge: Any, clock: "Clock", stepwise: bool) -> str:
    """What a user can count for one `edge`, which is a row of a run's. Blank without counts."""
    if pd.isna(edge.followed):
        return ""
    place = ", in the same sequence or a neighbour" if hasattr(edge, "crossing") else ""
    if stepwise:
        place += ", as the next step or a later one"
    return (
        f"“{edge.target}” followed {edge.followed:,.0f} of the {edge.source_events:,.0f} events of "
        f"“{edge.source}” within {clock.worded_raw(edge.within)}{place}. The background alone "
        f"would give {expected_count(edge.expected)}."
    )


def expected_count(count: float) -> str:
    """An expected `count`, which has a decimal only where it is small."""
    return f"{count:,.0f}" if count >= 9.95 else f"{count:.1f}"


def unproven(edges: pd.DataFrame) -> pd.DataFrame:
    """Those `edges` whose target nearly always follows, and which yet do not trigger.

    `note` says why. Given days, any frequent marker follows every other, so the pairs that the
    background explains come last, and each kind has the shortest wait first.
    """
    pairs = edges[edges["unproven"] != ""].sort_values("within", kind="stable")
    pairs = pairs.sort_values("unproven", key=lambda it: it == "background", kind="stable")
    return pairs.assign(note=[_UNPROVEN[reason][0] for reason in pairs["unproven"]])


def unproven_sentence(edge: Any) -> str:
    """Why one `edge` is not vouched for, although its target nearly always follows. Else blank."""
    return _UNPROVEN[edge.unproven][1] if edge.unproven else ""


def unproven_legend(pairs: pd.DataFrame) -> list[str]:
    """What each note in a table of `unproven` `pairs` means."""
    present = set(pairs["unproven"])
    meanings = (words for reason, words in _UNPROVEN.items() if reason in present)
    return [f"{note.capitalize()}: {meaning}" for note, meaning in meanings]


def group_sentences(edges: pd.DataFrame) -> dict[tuple[str, str], str]:
    """A sentence on each group of causes among the linked `edges`, by target and `cause_group`."""
    members = edges[(edges["cause_group"] != "") & (edges["relation"] != "")]
    return {
        (target, name): _GROUPS[group["group_kind"].iloc[0]][1].format(
            causes=_all_of(group["source"]), effect=f"“{target}”"
        )
        for (target, name), group in members.groupby(
            ["target", "cause_group"], observed=True, sort=False
        )
    }


def edge_note(edge: Any) -> str:
    """A few words on one `edge`, if it is one of a group of causes or is not vouched for."""
    notes = [_UNPROVEN[edge.unproven][0]] if edge.unproven else []
    if edge.cause_group and edge.standing != "candidate":
        notes.append(f"{edge.cause_group}: {_GROUPS[edge.group_kind][0]}")
    return "; ".join(notes)


def schedule_note(marker: Any, clock: "Clock") -> str:
    """A few words on one `marker`, which is a row of a run's, if it has a schedule or chatters."""
    notes = ["chatters"] if marker.chatter else []
    if marker.schedule:
        notes.insert(0, f"{_SCHEDULES[marker.schedule]}, {_every(marker.period, clock)}")
    return "; ".join(notes)


def log_notes(model: "Model", clock: "Clock") -> list[str]:
    """What the fit of a `model` found in the log besides edges, and allowed for."""
    markers, notes = model.markers, []
    if strays := model.results.log.strays:
        were, times = ("was", "its time lies") if strays == 1 else ("were", "their times lie")
        notes.append(
            f"{counted(strays, 'event')} {were} left out of the fit, because {times} far outside "
            "the rest, as when a clock was not set."
        )
    if len(timers := markers[markers["schedule"] == "timer"]):
        notes.append(
            f"On a timer: {_schedules(timers, clock)}. Merely keeping the same times makes no edge."
        )
    if len(polled := markers[markers["schedule"] == "polled"]):
        notes.append(
            f"Polled, or logged in round times: {_schedules(polled, clock)}. A shorter delay "
            "shows no direction."
        )
    return notes


def _schedules(markers: pd.DataFrame, clock: "Clock") -> str:
    busiest = markers.nlargest(_MOST_SCHEDULES, "events").itertuples()
    named = ", ".join(f"“{it.marker}” {_every(it.period, clock)}" for it in busiest)
    more = len(markers) - _MOST_SCHEDULES
    return f"{named}, and {counted(more, 'more marker')}" if more > 0 else named


def _every(period: float, clock: "Clock") -> str:
    return f"every {clock.worded_raw(period).removeprefix('1 ')}"


def _all_of(names: Iterable[str]) -> str:
    *others, last = (f"“{name}”" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
