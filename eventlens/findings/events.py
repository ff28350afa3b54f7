"""What a run on an event log found, in sentences."""

import math

import pandas as pd

from eventlens.intake import Report
from eventlens.wording import Figures, Finding, counted
from lantern_core.results import EndVerdict, Results, TruthScores

_MEASURES = {
    "hits_at_1": "first guesses",
    "hits_at_10": "top tens",
    "log_likelihood": "the chance given to what happened",
}
_CLEARLY_WORSE, _FAR_WORSE = 1.05, 1.5  # ratios of errors in time, with and without an interval
_SLIGHT_FOR_ENDS = 0.002  # a difference in the error of the chance of ending
_FEW_EVENTS_PER_MARKER = 50
_MANY_TIES = 0.2
_SHORT_SEQUENCES = 3
_NAMED = 3  # markers in one sentence


def network_findings(results: Results) -> list[Finding]:
    """The one finding of these `results`: the edges that passed, and how well it predicts."""
    found, markers = results.network.significant, results.log.markers
    together = results.network.together
    if found:
        edges = "1 edge stands" if found == 1 else f"{found:,} edges stand"
        text = f"{edges} out from chance among {markers:,} markers."
    elif together:
        text = f"No edge among these {markers:,} markers shows that one triggers another."
    else:
        text = f"No edge among these {markers:,} markers is better than chance."
    if together:
        edges = counted(together, "more edge" if found else "edge")
        verb = "joins" if together == 1 else "join"
        text += f" {edges} {verb} markers with no sign of direction."
    prediction = prediction_finding(results)
    return [Finding(f"{text} {prediction.text}", found > 0 and prediction.beats_baseline)]


def network_figures(results: Results) -> Figures:
    """The few figures of these `results` by which runs are compared."""
    model, baseline, truth = results.model_scores, results.baseline_scores, results.truth
    return {
        "Significant edges": results.network.significant,
        "Hits@1": model.hits_at_1,
        "Hits@1 of the best baseline": baseline.hits_at_1,
        "Hits@10": model.hits_at_10,
        "Hits@10 of the best baseline": baseline.hits_at_10,
        "Log-likelihood": model.log_likelihood,
        "True share of the best edges": truth.true_share_of_best if truth else None,
        "Average precision": truth.average_precision if truth else None,
    }


def network_headline(results: Results) -> str:
    """These `results` in a few words, for lists."""
    return counted(results.network.significant, "significant edge")


def prediction_finding(results: Results) -> Finding:
    """How well the model predicts held-out events, by these `results`. A loss to any baseline is
    never left out."""
    verdict = results.verdict
    hits = f"hits_at_{verdict.guesses}"
    own, best = getattr(results.model_scores, hits), getattr(results.baseline_scores, hits)
    by_time = results.split.by == "time"
    where = "In the held-out last stretch of time" if by_time else "On held-out sequences"
    guess = "the model’s first guess" if verdict.guesses == 1 else "in the model’s top ten"
    result = f"{where} the next marker is {guess} {own:.1%} of the time"
    rival = f"the {best:.1%} of the best simple baseline ({verdict.baseline})"
    is_ahead = verdict.low is not None and verdict.low > 0
    if verdict.high is None:
        text = f"{result}, beside {rival}. Too little was held out to tell which is better."
    elif is_ahead:
        text = f"{result}, ahead of {rival}."
    elif verdict.high < 0:
        text = f"{result}, behind {rival}."
    else:
        text = f"{result}, no clear change from {rival}."
    lost: dict[str, list[str]] = {}
    for loss in verdict.lost_to:
        if loss.measure != hits:
            lost.setdefault(loss.baseline, []).append(_MEASURES[loss.measure])
    losses = [f"{name} does clearly better on {' and on '.join(on)}." for name, on in lost.items()]
    losses += _worst_loss_in_time(results)
    if results.ends and _loses_on_ends(results.ends):
        losses.append("Simple counts tell better where a sequence ends.")
    return Finding(" ".join([text, *losses]), is_ahead and not losses)


def end_finding(ends: EndVerdict) -> str:
    """How well the model tells where held-out sequences end, by this verdict."""
    own, best = ends.methods[0], next(it for it in ends.methods if it.method == ends.baseline)
    rival = f"the {best.error:.4f} of the best simple baseline ({best.method})"
    if ends.high is None:
        standing = f"beside {rival}. Too little was held out to tell which is better"
    elif ends.high < 0:
        standing = f"clearly less than {rival}"
    elif _loses_on_ends(ends):
        standing = f"clearly more than {rival}"
    else:
        standing = f"about the same as {rival}"
    return (
        f"The model foresaw {own.foreseen:,} of {counted(ends.ends, 'held-out end')}, and took "
        f"{own.false_ends:,} of {counted(ends.events - ends.ends, 'other event')} for an end. "
        f"The error of its chance of ending is {own.error:.4f}, {standing}."
    )


def truth_finding(scores: TruthScores) -> str:
    """How many of the best edges are true, by these `scores`."""
    return (
        f"The true network has {scores.true_edges:,} edges, and "
        f"{scores.true_share_of_best:.1%} of the same number of best edges are true."
    )


def unknown_warning(share: float) -> str | None:
    """A warning about the `share` of a file's events whose markers the run never saw, if any."""
    if share == 1:
        return (
            "The run knows none of this file’s markers (100% of its events are unknown), so the "
            "answers only reflect how common each known marker is. Check the file and its columns."
        )
    amount = "Under 0.1%" if share < 0.001 else f"{min(share, 0.999):.1%}"
    text = f"{amount} of this file’s events have a marker unknown to the run. They trigger nothing."
    return text if share else None


def what_would_help(log: pd.DataFrame, together: int, may_cross: bool) -> list[str]:
    """Advice for a `log` in which no edge passed, the likeliest obstacle first.

    `together` counts its links without a direction. `may_cross` says that it has several streams
    and no topology.
    """
    typical = round(log.groupby("marker", observed=True).size().median())
    length = len(log) / log["sequence_id"].nunique()
    ties = log.duplicated(["sequence_id", "time"]).mean()
    advice = []
    if ties > _MANY_TIES:
        advice.append(
            f"Finer times. {ties:.0%} of the events share a time with an earlier one of their "
            "sequence, and a tie shows no direction."
        )
    if length < _SHORT_SEQUENCES:
        advice.append(
            f"Longer sequences. They average {length:.1f} events, so few events follow another. "
            "Check the sequence column, or split at a longer pause."
        )
    if typical < _FEW_EVENTS_PER_MARKER:
        advice.append(
            f"Fewer, broader markers. The typical marker has {counted(typical, 'event')}, and an "
            "edge needs a dozen or so that it explains."
        )
    if together:
        advice.append(
            f"A log of the shared cause. {counted(together, 'link')} showed no direction, as when "
            "something unlogged sets off both markers."
        )
    if may_cross:
        advice.append(
            "A topology, on the Train page, if an event on one host can cause one on its neighbour."
        )
    advice.append(
        "A longer stretch of the log. If that finds nothing either, these markers probably do not "
        "trigger each other."
    )
    return advice


def event_noun(report: Report) -> str:
    """What the file of this `report` calls its rows: alarm, alert or event."""
    heading = " ".join(report.columns.get("marker", [])).lower()
    return next((noun for noun in ("alarm", "alert") if noun in heading), "event")


def change_finding(changes: pd.DataFrame) -> Finding:
    """How many edges changed, by a table of `Strengths.changes`."""
    kinds = changes.loc[changes["change"] != "", "change"].value_counts()
    linked = counted(len(changes), "linked edge")
    if kinds.empty:
        return Finding(f"Of {linked}, none changed by more than noise would explain.", False)
    verbs = {"stronger": "grew stronger", "weaker": "grew weaker"}
    listing = ", ".join(f"{count:,} {verbs.get(kind, kind)}" for kind, count in kinds.items())
    return Finding(f"Of {linked}, {kinds.sum():,} changed by more than noise: {listing}.", True)


def difference_finding(compared: pd.DataFrame) -> Finding:
    """How many edges differ, by a table of `Strengths.compare` or `compare_networks`."""
    linked, differing = counted(len(compared), "linked edge"), int(compared["differs"].sum())
    if not differing:
        return Finding(f"Of {linked}, none differs by more than noise would explain.", False)
    verb = "differs" if differing == 1 else "differ"
    return Finding(f"Of {linked}, {differing:,} {verb} by more than noise would explain.", True)


def first_place(leaders: pd.DataFrame) -> pd.Series:
    """The markers that share first place in a table of `Strengths.leaders`."""
    return leaders.loc[(leaders["rank"] == 1) & (leaders["set_off"] > 0), "marker"]


def direction_note(edges: pd.DataFrame) -> str | None:
    """A note if so few of these linked `edges` trigger that a ranking leaves out most of them."""
    triggers = int(edges["significant"].sum())
    if 4 * triggers >= len(edges):
        return None
    return (
        f"Only edges that show a direction count here: {triggers:,} of "
        f"{counted(len(edges), 'linked edge')}."
    )


def leader_finding(leaders: pd.DataFrame) -> Finding:
    """Which marker sets off the most, by a table of `Strengths.leaders`."""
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


def _loses_on_ends(ends: EndVerdict) -> bool:
    return ends.low is not None and ends.low > 0 and ends.difference > _SLIGHT_FOR_ENDS


def _worst_loss_in_time(results: Results) -> list[str]:
    """A sentence on the error of time in which the model is furthest behind, if it is behind."""
    losses = []
    for kind, errors in results.time.items():
        own, best = errors.model, errors.best
        is_clear = errors.low is not None and errors.low > 0
        tolerated = _CLEARLY_WORSE if is_clear else _FAR_WORSE
        if best is None or (own is not None and own <= best * tolerated):
            continue
        ratio = own / best if own and best else math.inf
        decimals = 1 if ratio > 2 else 2
        amount = f"{ratio:,.{decimals}f} times" if ratio < 1e6 else "far above"
        text = f"its {kind} error is {amount} that of {errors.baseline}."
        losses.append((ratio, f"It predicts times worse than a simple rule: {text}"))
    return [max(losses)[1]] if losses else []


def _some(names: pd.Series) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"“{name}”" for name in names.head(_NAMED)) + more
