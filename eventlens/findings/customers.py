"""What the outlook found, and what to know before trusting a list of customers."""

from typing import TYPE_CHECKING

import pandas as pd

from eventlens.findings.sentence import Figures, Finding, Metrics
from eventlens.intake import Report
from eventlens.wording import counted, percent

if TYPE_CHECKING:
    from eventlens.runs.jobs.refresh import Refresh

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
