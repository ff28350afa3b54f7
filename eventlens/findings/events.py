"""What a run on an event log found."""

import math

from eventlens.findings.sentence import Figures, Finding, Metrics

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
