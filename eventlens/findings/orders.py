"""What a run or a sweep on an order history found."""

from collections.abc import Mapping

from eventlens.findings.sentence import Figures, Finding, Metrics
from eventlens.wording import counted, percent
from mmrnn_core.models import LSTM, MODEL_TABLE, named

METHOD_NAMES = {name: spec.title for name, spec in MODEL_TABLE.items()}
BACKTEST_METHODS = {
    "ranker": "this model",
    "usual items": "their usual items",
    "recent best sellers": "recent best sellers",
}


def best_average(metrics: Metrics) -> str:
    """The one with the least test error, which need not be the one that validation chose."""
    averages = [row for row in metrics["errors"] if row["model"] in named("average")]
    return min(averages, key=lambda row: row["error"])["model"]


def finding(metrics: Metrics) -> Finding:
    errors = {row["model"]: row["error"] for row in metrics["errors"]}
    against = {row["against"]: row for row in metrics["comparisons"]}
    simple = metrics["best_simple"]

    def standing(other: str, name: str) -> str:
        row = against[other]
        if row["high"] is None:
            return f"with too few customers to tell it from {name} ({errors[other]:.4f})"
        word = "below" if row["high"] < 0 else "above" if row["low"] > 0 else "level with"
        return f"{word} {name} ({errors[other]:.4f})"

    strongest = best_average(metrics)
    rivals = {LSTM: "the plain LSTM"}
    rivals[simple] = f"the {METHOD_NAMES[simple].lower()}, which validation chose"
    rivals[strongest] = f"the best simple average, the {METHOD_NAMES[strongest].lower()}"
    winners = [name for name, row in against.items() if (row["low"] or 0) > 0]
    rivals = rivals | {it: METHOD_NAMES[it] for it in winners if it not in rivals}
    standings = "; ".join(standing(*rival) for rival in rivals.items() if rival[0] in against)
    averages = [row for name, row in against.items() if name in named("average")]
    better = simple in against and all((row["high"] or 0) < 0 for row in averages)
    return Finding(
        f"On {metrics['data']['test_orders']:,} held-out orders, the error of "
        f"{METHOD_NAMES[metrics['model']]} is {errors[metrics['model']]:.4f}: {standings}. "
        "These are each customer’s last orders, which is an easier test than the calendar."
        + ("" if better else " It has not been shown to beat a simple average on this data."),
        better and not winners,
    )


def figures(metrics: Metrics) -> Figures:
    errors = {row["model"]: row["error"] for row in metrics["errors"]}
    ranker = next(row for row in metrics["ranking"] if row["role"] == "model")
    return {
        "Error": errors[metrics["model"]],
        "Error of the LSTM": errors.get(LSTM),
        "Error of the best simple average": errors[best_average(metrics)],
        "Recall@10": ranker["recall_at_10"],
        "NDCG@10": ranker["ndcg_at_10"],
    }


def ranking_finding(metrics: Metrics) -> str:
    rows = metrics["ranking"]
    model = next(row for row in rows if row["role"] == "model")
    baselines = [row for row in rows if row["role"] == "baseline"]

    def best(measure: str, pattern: str) -> str:
        row = max(baselines, key=lambda row: row[measure])
        return f"{row[measure]:{pattern}} ({METHOD_NAMES.get(row['method'], row['method'])})"

    return (
        f"Ten predictions hold {percent(model['recall_at_10'])} of a customer’s last order "
        f"on average, against {best('recall_at_10', '.1%')} for the best baseline by that measure. "
        f"NDCG@10 is {model['ndcg_at_10']:.3f}, against {best('ndcg_at_10', '.3f')}."
    )


def sweep_finding(metrics: Metrics) -> Finding:
    best = metrics["recommendation"]
    if best is None:
        return Finding("Too few trials have ended to recommend a κ.", False)
    simple = best["against_simple"]
    return Finding(best["statement"], simple is not None and (simple["high"] or 0) < 0)


def sweep_figures(metrics: Metrics) -> Figures:
    best = metrics["recommendation"] or {}
    return {"Recommended κ": best.get("kappa"), "Recommended t0": best.get("t0")}


def backtest_finding(metrics: Metrics) -> Finding | None:
    """Of the baskets of a run that was trained up to a date."""
    if not (backtest := metrics.get("backtest")):
        return None
    if not backtest["customers"]:
        return Finding(f"No known customer ordered after {backtest['as_of']} to test on.", False)
    ndcg = {row["method"]: row["ndcg_at_10"] for row in backtest["ranking"]}

    def standing(row: Metrics) -> str:
        name = f"{BACKTEST_METHODS[row['against']]} ({ndcg[row['against']]:.3f})"
        if row["low"] is None:
            return f"on too few customers to compare with {name}"
        word = "ahead of" if row["low"] > 0 else "behind" if row["high"] < 0 else "level with"
        return f"{word} {name}"

    return Finding(
        f"Tested on the calendar, against the next order of the "
        f"{counted(backtest['customers'], 'customer')} who came back after {backtest['as_of']}, "
        f"the baskets’ NDCG@10 is {ndcg['ranker']:.3f}: "
        f"{' and '.join(map(standing, backtest['comparisons']))}.",
        all((row["low"] or 0) > 0 for row in backtest["comparisons"]),
    )


def unknown_warning(shares: Mapping[str, float]) -> str:
    """`shares` are those of `Model.unknown_share`. Every shop has some new customers."""
    if shares["items"] < 0.001 and shares["customers"] <= 0.5:
        return ""
    text = (
        f"{percent(shares['items'])} of the lines name something that the run never "
        f"saw, and {percent(shares['customers'])} of the customers are unknown to it."
    )
    advice = " Check that the file names its items as the run’s did, or train again."
    return text + advice * (shares["items"] > 0.5)
