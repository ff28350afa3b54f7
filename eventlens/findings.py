"""What a run found, in a plain sentence, beside its baseline."""

from dataclasses import dataclass
from typing import Any

Metrics = dict[str, Any]

METHOD_NAMES = {
    "mm-rnn": "MM-RNN",
    "basic": "MM-RNN, basic",
    "topic": "MM-RNN, topics",
    "lstm": "LSTM (κ = 0)",
    "exchangeable": "Exchangeable (ρ = 0)",
    "constant-rho": "Constant ρ",
    "impute-mean": "Impute Mean",
    "impute-forward": "Impute Forward",
    "impute-zero": "Impute Zero",
    "gru-d": "GRU-D",
    "population-mean": "Population mean",
    "last-order": "Last order",
    "personal-mean": "Personal mean",
    "decayed-mean": "Decayed personal mean",
}


@dataclass(frozen=True)
class Finding:
    text: str
    beats_baseline: bool


def finding(kind: str, metrics: Metrics) -> Finding:
    return {"network": _network, "baskets": _baskets, "sweep": _sweep}[kind](metrics)


def headline_figures(kind: str, metrics: Metrics) -> dict[str, float | None]:
    """The few figures by which runs of one kind are compared."""
    if kind == "network":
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
    if kind == "baskets":
        errors = {row["model"]: row["error"] for row in metrics["errors"]}
        ranker = next(row for row in metrics["ranking"] if row["role"] == "model")
        return {
            "Error": errors[metrics["model"]],
            "Error of the LSTM": errors.get("lstm"),
            "Error of the best simple average": errors[metrics["best_simple"]],
            "Recall@10": ranker["recall_at_10"],
            "NDCG@10": ranker["ndcg_at_10"],
        }
    best = metrics["recommendation"] or {}
    return {"Recommended κ": best.get("kappa"), "Recommended t0": best.get("t0")}


def headline(kind: str, metrics: Metrics) -> str:
    """A result in a few words, for lists."""
    figures = headline_figures(kind, metrics)
    if kind == "network":
        return f"{figures['Significant edges']:,} significant edges"
    if kind == "baskets":
        simple = figures["Error of the best simple average"]
        return f"error {figures['Error']:.4f}, simple {simple:.4f}"
    return "" if figures["Recommended κ"] is None else f"κ = {figures['Recommended κ']:g}"


def model_method(metrics: Metrics) -> str:
    """The name under which a network run lists its own model."""
    return _next_event_rows(metrics)[0]["method"]


def ranking_finding(metrics: Metrics) -> str:
    rows = metrics["ranking"]
    model = next(row for row in rows if row["role"] == "model")
    best = max(
        (row for row in rows if row["role"] == "baseline"), key=lambda row: row["ndcg_at_10"]
    )
    return (
        f"Ten predictions hold {model['recall_at_10']:.1%} of a held-out order on average, against "
        f"{best['recall_at_10']:.1%} for the best baseline "
        f"({METHOD_NAMES.get(best['method'], best['method'])})."
    )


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
    rows = metrics["next_event"]
    return (
        next(row for row in rows if row["role"] == "model"),
        next(row for row in rows if row["method"] == metrics["verdict"]["baseline"]),
    )


def _network(metrics: Metrics) -> Finding:
    found, markers = metrics["network"]["significant"], metrics["log"]["markers"]
    edges = "1 edge stands" if found == 1 else f"{found:,} edges stand"
    network = (
        f"{edges} out from chance among {markers:,} markers."
        if found
        else f"No edge among these {markers:,} markers is better than chance."
    )
    prediction = prediction_finding(metrics)
    return Finding(f"{network} {prediction.text}", found > 0 and prediction.beats_baseline)


def _baskets(metrics: Metrics) -> Finding:
    errors = {row["model"]: row["error"] for row in metrics["errors"]}
    against = {row["against"]: row for row in metrics["comparisons"]}
    simple = metrics["best_simple"]

    def standing(other: str, name: str) -> str:
        row = against[other]
        word = "below" if row["high"] < 0 else "above" if row["low"] > 0 else "level with"
        return f"{word} {name} ({errors[other]:.4f})"

    rivals = {
        "lstm": "the plain LSTM",
        simple: f"the best simple average, the {METHOD_NAMES[simple].lower()}",
    }
    standings = " and ".join(standing(*rival) for rival in rivals.items() if rival[0] in against)
    better = simple in against and against[simple]["high"] < 0
    return Finding(
        f"On {metrics['data']['test_orders']:,} held-out orders, the error of "
        f"{METHOD_NAMES[metrics['model']]} is {errors[metrics['model']]:.4f}: {standings}."
        + ("" if better else " It has not been shown to beat a simple average on this data."),
        better,
    )


def _sweep(metrics: Metrics) -> Finding:
    best = metrics["recommendation"]
    if best is None:
        return Finding("Too few trials have ended to recommend a κ.", False)
    simple = best["against_simple"]
    return Finding(best["statement"], simple is not None and simple["high"] < 0)
