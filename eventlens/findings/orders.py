"""What a run or a sweep on an order history found."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from eventlens.findings.sentence import Figures, Finding, Metrics
from eventlens.intake import Report
from eventlens.wording import counted, percent
from mmrnn_core.models import LSTM, MODEL_TABLE, named

# MERGED orders
# What a run or a sweep on an order history found.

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


# MERGED customers
# What the outlook found, and what to know before trusting a list of customers.

if TYPE_CHECKING:
    from eventlens.runs.jobs.baskets import Refresh

OUTLOOK_METHODS = {
    "outlook": "the outlook",
    "bg-nbd": "BG/NBD",
    "recency": "recency",
    "decayed-count": "a decayed count of orders",
    "same-for-all": "one chance for all",
}
NO_ITEMS = "The orders name no items, so there are no baskets."
_AGAINST = {
    "better": "better than",
    "worse": "worse than",
    "level": "level with",
    "unknown": "on too few customers to compare with",
}
_FEWEST_DAYS_MISSING = 4  # a shop may close for a long weekend


def outlook_finding(outlook: Metrics) -> Finding:
    """`outlook` is the entry of that name in a run's metrics."""
    if "missing" in outlook:
        return Finding(outlook["missing"], False)
    if outlook["backtest"] is None:
        return Finding("The outlook is untested: too few customers came back early enough.", False)
    return calendar_finding(outlook["backtest"])


def calendar_finding(backtest: Metrics) -> Finding:
    scores = {row["method"]: row for row in backtest["methods"]}
    standings = {row["against"]: standing(row) for row in backtest["comparisons"]}
    ahead, behind = ({it for it in standings if standings[it] == w} for w in ("better", "worse"))
    quoted = [it for it in standings if it in {"bg-nbd", "recency", *behind}]
    rivals = " and ".join(
        f"{_AGAINST[standings[it]]} {OUTLOOK_METHODS[it]} ({scores[it]['brier']:.3f})"
        for it in quoted
    )
    text = (
        f"Tested on the calendar, {percent(scores['outlook']['top_tenth'])} of the outlook’s "
        f"likeliest tenth ordered in the {counted(backtest['days'], 'day')} after "
        f"{backtest['as_of']}, against {percent(backtest['ordered'] / backtest['customers'])} of "
        f"all {counted(backtest['customers'], 'customer')}. "
        f"Its error (Brier score) is {scores['outlook']['brier']:.3f}: {rivals}."
    )
    if "same-for-all" not in ahead:
        text += " It has not been shown to tell who will order better than one chance for all."
    return Finding(text, {"recency", "same-for-all"} <= ahead and not behind)


def standing(comparison: Metrics) -> str:
    """Of the outlook against a baseline, by the interval of the difference in Brier score."""
    if comparison["high"] is None:
        return "unknown"
    return "better" if comparison["high"] < 0 else "worse" if comparison["low"] > 0 else "level"


def outlook_figures(outlook: Metrics) -> Figures:
    scores = {row["method"]: row for row in (outlook.get("backtest") or {}).get("methods", [])}
    return {
        "Outlook’s AUC": scores.get("outlook", {}).get("auc"),
        "Outlook’s Brier score": scores.get("outlook", {}).get("brier"),
        "Brier score of BG/NBD": scores.get("bg-nbd", {}).get("brier"),
    }


def outlook_summary(outlook: pd.DataFrame, today: str | None, days: int) -> str:
    return (
        f"In the {counted(days, 'day')} after {today}, about {outlook['probability'].sum():,.0f} "
        f"of {counted(len(outlook), 'customer')} will order."
    )


def buyers_summary(buyers: pd.DataFrame, today: str | None, days: int) -> str:
    return (
        f"In the {counted(days, 'day')} after {today}, about "
        f"{buyers['buy_probability'].sum():,.0f} of {counted(len(buyers), 'customer')} will buy it."
    )


def horizon_warning(outlook: Metrics, days: int) -> str:
    if days <= outlook["history_days"] // 2:
        return ""
    return (
        f"The run learned from {counted(outlook['history_days'], 'day')} of orders, which is too "
        f"short to vouch for chances over {counted(days, 'day')}."
    )


def date_warning(outlook: Metrics, today: str, last_day: str) -> str:
    if today > last_day:
        return f"The orders end on {last_day}, so nobody is taken to have ordered since."
    if today < min(outlook["as_of"], last_day):
        return (
            f"The run learned from orders up to {outlook['as_of']}, so this is no test of it. For "
            f"one, train with --as-of {today}."
        )
    return ""


def part_warning(trained: Report, new: Report) -> str:
    """Of a file that starts in the later half of the run's period, or after it."""
    times = [trained.first_time, trained.last_time, new.first_time]
    first, last, start = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if not start > first + (last - first) / 2:  # Nor is it where a time is no date.
        return ""
    return (
        f"These orders start on {start.date()}, and nothing earlier is known of their customers. "
        "Add --with-history to join them to the run’s own."
    )


def refresh_summary(refresh: "Refresh") -> str:
    if not refresh.lines:
        return "The history has all these orders already, so nothing was added."
    return (
        f"{counted(refresh.orders, 'new order')} and "
        f"{counted(refresh.new_customers, 'new customer')} joined the history. It had "
        f"{counted(refresh.known_orders, 'order')} of {refresh.files} already."
    )


def refresh_warnings(refresh: "Refresh") -> list[str]:
    warnings = []
    if refresh.days_missing >= _FEWEST_DAYS_MISSING:
        warnings.append(
            f"There is no order in the {refresh.days_missing:,} days before {refresh.first_day}. "
            "If an export is missing, add it: customers who ordered then will seem overdue."
        )
    if refresh.new_customers == refresh.customers:
        warnings.append(
            f"The history knew none of the customers in {refresh.files}. Check that the orders are "
            "this shop’s, and that the ids are written as before."
        )
    return warnings
