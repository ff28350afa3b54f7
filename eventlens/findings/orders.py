"""What a run or a sweep on an order history found, and what to know before trusting its lists."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from eventlens.findings.budget import about, budget_finding, is_off, money
from eventlens.findings.items import new_items_finding
from eventlens.intake import Report
from eventlens.wording import Figures, Finding, counted, percent
from mmrnn_core.config import Config
from mmrnn_core.models import LSTM, MODEL_TABLE, named
from mmrnn_core.results import (
    BasketBacktest,
    Comparison,
    Difference,
    OutlookBacktest,
    OutlookResults,
    Results,
    SweepResults,
)

if TYPE_CHECKING:
    from eventlens.runs import Run
    from eventlens.runs.jobs.baskets import BasketsResults
    from eventlens.runs.jobs.history import Refresh

METHOD_NAMES = {name: spec.title for name, spec in MODEL_TABLE.items()}
OUTLOOK_METHODS = {
    "outlook": "the outlook",
    "bg-nbd": "BG/NBD",
    "recency": "recency",
    "decayed-count": "a decayed count of orders",
    "same-for-all": "one chance for all",
}
NO_ITEMS = "The orders name no items, so there are no baskets."
DEFAULT_AGAINST_PAPER = (
    "The default model keeps a recent and a lasting weight for each item that a customer has "
    "bought, and has cross-entropy loss. The paper’s models have no such weights: they fit a base "
    "for each customer, with squared loss."
)
GAP_NOTE = (
    "On held-out orders: each customer’s last and, in a small shop, a few more of those who order "
    "often. Bands are 95% intervals over customers. Days with few orders share a point, and the "
    "bar under it shows which days and how many orders."
)
_BASES = {"history": "a base from each customer’s history", "fitted": "a fitted base"}
_BACKTEST_METHODS = {
    "usual items": "their usual items",
    "recent best sellers": "recent best sellers",
}
# How a verdict on a difference reads, for an error, for NDCG@10 and for the Brier score.
_EVEN = {"level": "level with", "unknown": "on too few customers to compare with"}
_BY_ERROR = {
    "below": "below",
    "above": "above",
    "level": "level with",
    "unknown": "with too few customers to tell it from",
}
_BY_NDCG = {"above": "ahead of", "below": "behind", **_EVEN}
_BY_BRIER = {"below": "better than", "above": "worse than", **_EVEN}
_FEWEST_DAYS_MISSING = 4  # a shop may close for a long weekend


def baskets_findings(results: "BasketsResults") -> list[Finding]:
    """All that a run found, the main finding first."""
    found = []
    if results.baskets:
        found.append(error_finding(results.baskets))
        if results.baskets.backtest:
            found.append(basket_backtest_finding(results.baskets.backtest))
        if results.baskets.new_items:
            found.append(new_items_finding(results.baskets.new_items))
    if results.outlook:
        found += [outlook_finding(results.outlook), budget_finding(results.outlook)]
    elif results.why_no_outlook:
        found.append(Finding(results.why_no_outlook, False))
    return found


def model_shown(run: "Run", results: Results | None = None) -> str:
    """Which model a run trained, given its `results`, or which a sweep did."""
    if run.grid.get("paper"):
        return "The models are the paper’s own, with a fitted base and squared loss."
    config = replace(Config(**run.config), model=run.trial_model)
    if not config.spec.train:
        return f"The model is a baseline: the {config.spec.title.lower()}."
    # The results know best, as a model's name has not always meant the same.
    if results.architecture == "own items" if results else config.keeps_own_items:
        model = "Eventlens’s default MM-RNN, with"
    else:
        model = f"the paper’s {results.architecture} MM-RNN" if results else "the paper’s MM-RNN"
        model += f", with {_BASES[config.base]} and" if config.has_base else ", with"
    if config.spec.role != "model":
        model = f"a baseline, {config.spec.title}, built like {model}"
    return f"The model is {model} {config.loss.replace('poisson', 'Poisson')} loss."


def baskets_figures(results: "BasketsResults") -> Figures:
    """The few figures by which runs are compared, by their labels."""
    figures: Figures = {}
    if baskets := results.baskets:
        errors = baskets.test_errors
        figures |= {
            "Error": errors[baskets.model],
            "Error of the LSTM": errors.get(LSTM),
            "Error of the best simple average": errors[baskets.best_average],
            "Recall@10": baskets.ranking[0].recall_at_10,
            "NDCG@10": baskets.ranking[0].ndcg_at_10,
        }
    if results.outlook or results.why_no_outlook:
        backtest = results.outlook.backtest if results.outlook else None
        methods = backtest.methods if backtest else []
        brier = {row.method: row.brier for row in methods}
        figures |= {
            "Outlook’s AUC": methods[0].auc if methods else None,
            "Outlook’s Brier score": brier.get("outlook"),
            "Brier score of BG/NBD": brier.get("bg-nbd"),
        }
    return figures


def baskets_headline(results: "BasketsResults") -> str:
    """A run's result in a few words, for lists."""
    if baskets := results.baskets:
        errors = baskets.test_errors
        return f"error {errors[baskets.model]:.4f}, simple {errors[baskets.best_average]:.4f}"
    backtest = results.outlook.backtest if results.outlook else None
    auc = backtest.methods[0].auc if backtest else None
    return "" if auc is None else f"outlook only, AUC {auc:.3f}"


def kappa_findings(results: SweepResults) -> list[Finding]:
    """Which κ a sweep recommends, and then whether the gap matters.

    With the paper's set-up, those are of its basic model, and a third is of its topic model.
    """
    best, topic = results.recommendation, results.topic_recommendation
    if best is None:
        return [Finding("Too few trials have ended to recommend a κ.", False)]
    gap = Finding(best.gap_statement, _is_lower(best.against_constant_rho))
    if topic is None:
        return [Finding(best.statement, _is_lower(best.against_simple)), gap]
    basic, by_topics = (
        Finding(f"The paper’s {name}: {it.statement}", _is_lower(it.against_simple))
        for name, it in (("basic model", best), ("topic model", topic))
    )
    return [basic, gap, by_topics]


def kappa_figures(results: SweepResults) -> Figures:
    """The figures by which sweeps are compared, by their labels."""
    best = results.recommendation
    return {
        "Recommended κ": best.kappa if best else None,
        "Recommended t0": best.t0 if best else None,
    }


def kappa_headline(results: SweepResults) -> str:
    """A sweep's result in a few words, for lists."""
    return f"κ = {results.recommendation.kappa:g}" if results.recommendation else ""


def error_finding(results: Results) -> Finding:
    """The model's test error beside the LSTM's, the best average's, and any that is lower."""
    errors, simple, strongest = results.test_errors, results.best_simple, results.best_average
    against = {row.against: row for row in results.comparisons}
    winners = [name for name, row in against.items() if row.verdict == "above"]
    rivals = {LSTM: "the plain LSTM"}
    rivals[simple] = f"the {METHOD_NAMES[simple].lower()}, which validation chose"
    rivals[strongest] = f"the best simple average, the {METHOD_NAMES[strongest].lower()}"
    for name in winners:
        rivals.setdefault(name, METHOD_NAMES[name])
    standings = "; ".join(
        f"{_BY_ERROR[against[name].verdict]} {title} ({errors[name]:.4f})"
        for name, title in rivals.items()
        if name in against
    )
    text = (
        f"On {results.data.test_orders:,} held-out orders, the error of "
        f"{METHOD_NAMES[results.model]} is {errors[results.model]:.4f}: {standings}. "
        "These are each customer’s last orders, which is an easier test than the calendar."
    )
    averages = [row for name, row in against.items() if name in named("average")]
    beats_averages = simple in against and all(map(_is_lower, averages))
    if not beats_averages:
        text += " It has not been shown to beat a simple average on this data."
    return Finding(text, beats_averages and not winners)


def ranking_summary(results: Results) -> str:
    """Recall@10 and NDCG@10 on held-out orders, each beside the baseline that is best by it."""
    model = results.ranking[0]
    baselines = [row for row in results.ranking if row.role == "baseline"]
    by_recall = max(baselines, key=lambda row: row.recall_at_10)
    by_ndcg = max(baselines, key=lambda row: row.ndcg_at_10)
    return (
        f"Ten predictions hold {percent(model.recall_at_10)} of a customer’s last order on "
        f"average, against {by_recall.recall_at_10:.1%} ({by_recall.method}) for the best "
        f"baseline by that measure. NDCG@10 is {model.ndcg_at_10:.3f}, against "
        f"{by_ndcg.ndcg_at_10:.3f} ({by_ndcg.method})."
    )


def basket_backtest_finding(backtest: BasketBacktest) -> Finding:
    """How the baskets of a run that was trained up to a date did after it."""
    if not backtest.customers:
        return Finding(f"No known customer ordered after {backtest.as_of} to test on.", False)
    ndcg = {row.method: row.ndcg_at_10 for row in backtest.ranking}
    standings = " and ".join(
        f"{_BY_NDCG[row.verdict]} {_BACKTEST_METHODS[row.against]} ({ndcg[row.against]:.3f})"
        for row in backtest.comparisons
    )
    return Finding(
        f"Tested on the calendar, against the next order of the "
        f"{counted(backtest.customers, 'customer')} who came back after {backtest.as_of}, "
        f"the baskets’ NDCG@10 is {ndcg['ranker']:.3f}: {standings}.",
        all(row.verdict == "above" for row in backtest.comparisons),
    )


def outlook_finding(outlook: OutlookResults) -> Finding:
    """The outlook's test on the calendar, or that it has none."""
    if outlook.backtest is None:
        return Finding("The outlook is untested: too few customers came back early enough.", False)
    return calendar_finding(outlook.backtest)


def calendar_finding(backtest: OutlookBacktest) -> Finding:
    """The outlook's Brier score beside BG/NBD's, recency's and any lower one, and its total."""
    outlook, brier = backtest.methods[0], {row.method: row.brier for row in backtest.methods}
    beaten = {row.against for row in backtest.comparisons if row.verdict == "below"}
    winners = {row.against for row in backtest.comparisons if row.verdict == "above"}
    standings = " and ".join(
        f"{_BY_BRIER[row.verdict]} {OUTLOOK_METHODS[row.against]} ({brier[row.against]:.3f})"
        for row in backtest.comparisons
        if row.against in {"bg-nbd", "recency", *winners}
    )
    text = (
        f"Tested on the calendar, {percent(outlook.top_tenth)} of the outlook’s "
        f"likeliest tenth ordered in the {counted(backtest.days, 'day')} after "
        f"{backtest.as_of}, against {percent(backtest.ordered / backtest.customers)} of "
        f"all {counted(backtest.customers, 'customer')}. "
        f"Its error (Brier score) is {outlook.brier:.3f}: {standings}."
    )
    if "same-for-all" not in beaten:
        text += " It has not been shown to tell who will order better than one chance for all."
    totals: dict[str, tuple[float, float]] = {
        "buyers": (sum(it.customers * it.stated for it in backtest.statuses), backtest.ordered),
        "orders": (backtest.expected_orders, backtest.orders),
    }
    if revenue := backtest.total("known", "revenue"):
        totals["revenue"] = revenue.expected, revenue.actual
    off = [
        f"{about(expected)} in revenue where {about(actual)} came"
        if measure == "revenue"
        else f"{expected:,.0f} {measure} where {actual:,} came"
        for measure, (expected, actual) in totals.items()
        if is_off(expected, actual, measure)
    ]
    if off:
        text += f" Its total was clearly off: it expected {off[0]}."
    return Finding(text, {"recency", "same-for-all"} <= beaten and not winners and not off)


def outlook_summary(outlook: pd.DataFrame, today: str | None, days: int, currency: str) -> str:
    """How many of an outlook's customers will order in the `days` after `today`, and for what."""
    spending = ""
    if "expected_revenue" in outlook:
        spending = f", and spend about {money(about(outlook['expected_revenue'].sum()), currency)}"
    return (
        f"In the {counted(days, 'day')} after {today}, about {outlook['probability'].sum():,.0f} "
        f"of {counted(len(outlook), 'customer')} will order{spending}."
    )


def buyers_summary(buyers: pd.DataFrame, today: str | None, days: int) -> str:
    """How many of `likely_buyers` will buy the item in the `days` after `today`."""
    return (
        f"In the {counted(days, 'day')} after {today}, about "
        f"{buyers['buy_probability'].sum():,.0f} of {counted(len(buyers), 'customer')} will buy it."
    )


def unknown_warning(shares: Mapping[str, float]) -> str:
    """A warning if much of a file is new to the run, or else nothing.

    `shares` are those of `Model.unknown_share`. Every shop has some new customers.
    """
    if shares["items"] < 0.001 and shares["customers"] <= 0.5:
        return ""
    text = (
        f"{percent(shares['items'])} of the lines name something that the run never "
        f"saw, and {percent(shares['customers'])} of the customers are unknown to it."
    )
    if shares["items"] > 0.5:
        text += " Check that the file names its items as the run’s did, or train again."
    return text


def horizon_warning(outlook: OutlookResults, days: int) -> str:
    """A warning if the horizon is over half as long as the history, or else nothing."""
    if days <= outlook.history_days // 2:
        return ""
    return (
        f"The run learned from {counted(outlook.history_days, 'day')} of orders, which is too "
        f"short to vouch for chances over {counted(days, 'day')}."
    )


def date_warning(outlook: OutlookResults, today: str, last_day: str) -> str:
    """A warning if `today` is after the orders' `last_day`, or within training; else nothing."""
    if today > last_day:
        return f"The orders end on {last_day}, so nobody is taken to have ordered since."
    if today < min(outlook.as_of, last_day):
        return (
            f"The run learned from orders up to {outlook.as_of}, so this is no test of it. For "
            f"one, train with --as-of {today}."
        )
    return ""


def part_warning(trained: Report, new: Report) -> str:
    """A warning if a `new` file starts in or after the later half of the `trained` period."""
    times = [trained.first_time, trained.last_time, new.first_time]
    first, last, start = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if not start > first + (last - first) / 2:  # Nor is it where a time is no date.
        return ""
    return (
        f"These orders start on {start.date()}, and nothing earlier is known of their customers. "
        "Add --with-history to join them to the run’s own."
    )


def refresh_summary(refresh: "Refresh") -> str:
    """What an upload of later orders changed in the history."""
    if not refresh.changes_history:
        return "The history has all these orders already, so nothing was added."
    changes = {
        "changed": counted(refresh.changed_orders, "order") if refresh.changed_orders else "",
        "removed": counted(refresh.removed_orders, "order") if refresh.removed_orders else "",
        "brought": counted(refresh.returns, "returned line") if refresh.returns else "",
    }
    told = [f"{verb} {what}" for verb, what in changes.items() if what]
    sentences = []
    if refresh.orders or not told:
        orders = counted(refresh.orders, "new order")
        sentences.append(
            f"{orders} and {counted(refresh.new_customers, 'new customer')} joined the history."
        )
    if refresh.known_orders:
        known = counted(refresh.known_orders, "order")
        sentences.append(
            f"{'It' if sentences else 'The history'} had {known} of {refresh.files} already."
        )
    if told:
        sentences.append(f"The upload {', and '.join(told)}.")
    return " ".join(sentences)


def refresh_warnings(refresh: "Refresh") -> list[str]:
    """Signs that an upload of later orders skips some days, or is another shop's."""
    warnings = []
    if refresh.days_missing >= _FEWEST_DAYS_MISSING:
        warnings.append(
            f"There is no order in the {refresh.days_missing:,} days before {refresh.first_day}. "
            "If an export is missing, add it: customers who ordered then will seem overdue."
        )
    if refresh.stray_orders:
        warnings.append(
            f"A stray date: {counted(refresh.stray_orders, 'order')} of {refresh.files} would end "
            "the history long after all others. The lists leave out what lies after "
            f"{refresh.today}. If it is mistyped, correct it and add the file again."
        )
    if refresh.new_customers == refresh.customers > 0:
        warnings.append(
            f"The history knew none of the customers in {refresh.files}. Check that the orders are "
            "this shop’s, and that the ids are written as before."
        )
    return warnings


def _is_lower(difference: Comparison | Difference | None) -> bool:
    return difference is not None and difference.verdict == "below"
