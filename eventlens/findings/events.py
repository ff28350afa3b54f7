"""What a run on an event log found."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from eventlens.findings.sentence import Figures, Finding, Metrics
from eventlens.intake import Report
from eventlens.wording import counted

# MERGED events
# What a run on an event log found.

_MEASURES = {
    "hits_at_1": "first guesses",
    "hits_at_10": "top tens",
    "log_likelihood": "the chance given to what happened",
}
_CLEARLY_WORSE, _FAR_WORSE = 1.05, 1.5  # ratios of errors in time, with and without an interval


def finding(metrics: Metrics) -> Finding:
    found, markers = metrics["network"]["significant"], metrics["log"]["markers"]
    edges = "1 edge stands" if found == 1 else f"{found:,} edges stand"
    network = (
        f"{edges} out from chance among {markers:,} markers."
        if found
        else f"No edge among these {markers:,} markers is better than chance."
    )
    if together := metrics["network"].get("together"):
        if not found:
            network = f"No edge among these {markers:,} markers shows that one triggers another."
        verb = "edge joins" if together == 1 else "edges join"
        network += f" {together:,}{' more' * bool(found)} {verb} markers with no sign of direction."
    prediction = prediction_finding(metrics)
    return Finding(f"{network} {prediction.text}", found > 0 and prediction.beats_baseline)


def figures(metrics: Metrics) -> Figures:
    model, baseline = _next_event_rows(metrics)
    truth = metrics.get("truth", {})
    return {
        "Significant edges": metrics["network"]["significant"],
        "Hits@1": model["hits_at_1"],
        "Hits@1 of the best baseline": baseline["hits_at_1"],
        "Hits@10": model["hits_at_10"],
        "Hits@10 of the best baseline": baseline["hits_at_10"],
        "Log-likelihood": model["log_likelihood"],
        "True share of the best edges": truth.get("true_share_of_best"),
        "Average precision": truth.get("average_precision"),
    }


def model_method(metrics: Metrics) -> str:
    """The name under which a network run lists its own model."""
    return _next_event_rows(metrics)[0]["method"]


def prediction_finding(metrics: Metrics) -> Finding:
    """How well a network run predicts held-out events. A loss to any baseline is never left out."""
    verdict, (model, baseline) = metrics["verdict"], _next_event_rows(metrics)
    by_time = metrics.get("split", {}).get("by") == "time"
    hits = f"hits_at_{verdict['guesses']}"
    guess = "the model’s first guess" if verdict["guesses"] == 1 else "in the model’s top ten"
    result = (
        f"{'In the held-out last stretch of time' if by_time else 'On held-out sequences'} "
        f"the next marker is {guess} {model[hits]:.1%} of the time"
    )
    rival = f"the {baseline[hits]:.1%} of the best simple baseline ({baseline['method']})"
    better = verdict["low"] is not None and verdict["low"] > 0
    if verdict["low"] is None:
        text = f"{result}, beside {rival}. Too little was held out to tell which is better."
    else:
        standing = "behind" if verdict["high"] < 0 else "no clear change from"
        text = f"{result}, {'ahead of' if better else standing} {rival}."
    lost: dict[str, list[str]] = {}
    for loss in verdict.get("lost_to", []):
        if loss["measure"] != hits:
            lost.setdefault(loss["baseline"], []).append(_MEASURES[loss["measure"]])
    losses = [f"{name} does clearly better on {' and on '.join(on)}." for name, on in lost.items()]
    losses += _losses_in_time(metrics)
    return Finding(" ".join([text, *losses]), better and not losses)


def unknown_warning(share: float) -> str | None:
    """For the share of a file's events whose markers a run has never seen."""
    if share == 1:
        return (
            "The run knows none of this file’s markers (100% of its events are unknown), so the "
            "answers only reflect how common each known marker is. Check the file and its columns."
        )
    amount = "Under 0.1%" if share < 0.001 else f"{min(share, 0.999):.1%}"
    text = f"{amount} of this file’s events have a marker unknown to the run. They trigger nothing."
    return text if share else None


def _losses_in_time(metrics: Metrics) -> list[str]:
    """The measure of time on which the model is furthest behind its baseline, if it is behind."""
    model, baseline = _next_event_rows(metrics)
    old = {"baseline": "the median gap", "model": model["time_mse"], "best": baseline["time_mse"]}
    losses = []
    for name, errors in metrics.get("time", {"squared": old}).items():
        own, best = errors["model"], errors["best"]
        is_clear = (errors.get("low") or 0) > 0
        if best is not None and (
            own is None or own > best * (_CLEARLY_WORSE if is_clear else _FAR_WORSE)
        ):
            ratio = own / best if own and best else math.inf
            amount = f"{ratio:,.{1 if ratio > 2 else 2}f} times" if ratio < 1e6 else "far above"
            text = f"its {name} error is {amount} that of {errors['baseline']}."
            losses.append((ratio, f"It predicts times worse than a simple rule: {text}"))
    return [max(losses)[1]] if losses else []


def truth_finding(scores: Metrics) -> str:
    return (
        f"The true network has {scores['true_edges']:,} edges, and "
        f"{scores['true_share_of_best']:.1%} of the same number of best edges are true."
    )


def _next_event_rows(metrics: Metrics) -> tuple[Metrics, Metrics]:
    """The model's, which comes first, and the best baseline's."""
    rows = metrics["next_event"]
    return rows[0], next(row for row in rows if row["method"] == metrics["verdict"]["baseline"])


# MERGED advice
# What would help a log in which no edge passes.

_FEW_EVENTS_PER_MARKER = 50
_MANY_TIES = 0.2
_SHORT_SEQUENCES = 3


def what_would_help(log: pd.DataFrame, together: int, may_cross: bool) -> list[str]:
    """The likeliest obstacles first. `may_cross` is for streams that have no topology yet."""
    typical = round(log.groupby("marker", observed=True).size().median())
    length = len(log) / log["sequence_id"].nunique()
    ties = log.duplicated(["sequence_id", "time"]).mean()
    advice = {
        f"Finer times. {ties:.0%} of the events share a time with an earlier one of their "
        "sequence, and a tie shows no direction.": ties > _MANY_TIES,
        f"Longer sequences. They average {length:.1f} events, so few events follow another. "
        "Check the sequence column, or split at a longer pause.": length < _SHORT_SEQUENCES,
        f"Fewer, broader markers. The typical marker has {counted(typical, 'event')}, and an edge "
        "needs a dozen or so that it explains.": typical < _FEW_EVENTS_PER_MARKER,
        f"A log of the shared cause. {counted(together, 'link')} showed no direction, as when "
        "something unlogged sets off both markers.": together > 0,
        "A topology, on the Train page, if an event on one host can cause one on its "
        "neighbour.": may_cross,
        "A longer stretch of the log. If that finds nothing either, these markers probably do not "
        "trigger each other.": True,
    }
    return [text for text, applies in advice.items() if applies]


# MERGED streams
# What incidents, changes, comparisons and leaders come to, in a sentence each.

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
