"""What a run on an event log found."""

from eventlens.findings.sentence import Figures, Finding, Metrics


def finding(metrics: Metrics) -> Finding:
    found, markers = metrics["network"]["significant"], metrics["log"]["markers"]
    edges = "1 edge stands" if found == 1 else f"{found:,} edges stand"
    network = (
        f"{edges} out from chance among {markers:,} markers."
        if found
        else f"No edge among these {markers:,} markers is better than chance."
    )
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
    """How well a network run predicts the next marker of held-out sequences."""
    verdict = metrics["verdict"]
    model, baseline = _next_event_rows(metrics)
    if verdict["low"] is None:
        return Finding("Too few events were held out to test its predictions.", False)
    better = verdict["low"] > 0
    standing = "ahead of" if better else "behind" if verdict["high"] < 0 else "no clear change from"
    hits = f"hits_at_{verdict['guesses']}"
    guess = "the model’s first guess" if verdict["guesses"] == 1 else "in the model’s top ten"
    return Finding(
        f"On held-out sequences the next marker is {guess} "
        f"{model[hits]:.1%} of the time, {standing} the {baseline[hits]:.1%} of "
        f"the best simple baseline ({baseline['method']}).",
        better,
    )


def truth_finding(scores: Metrics) -> str:
    return (
        f"The true network has {scores['true_edges']:,} edges, and "
        f"{scores['true_share_of_best']:.1%} of the same number of best edges are true."
    )


def _next_event_rows(metrics: Metrics) -> tuple[Metrics, Metrics]:
    """The model's, which comes first, and the best baseline's."""
    rows = metrics["next_event"]
    return rows[0], next(row for row in rows if row["method"] == metrics["verdict"]["baseline"])
