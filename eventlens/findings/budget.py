"""The budget and the win-back list in words and tables, with their tests on the calendar."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from eventlens.wording import Column, Finding, counted
from mmrnn_core.results import (
    MEASURES,
    RISK_DAYS,
    OutlookBacktest,
    OutlookResults,
    StatusOutcome,
    TotalOutcome,
)

if TYPE_CHECKING:
    from mmrnn_core.budget import Budget

LINE_NAMES = {
    "known": "Known customers",
    "new": "New customers",
    "guests": "Guests",
    "all": "All",
}
BUDGET_COLUMNS = {
    "days": Column("Next"),
    "customers": Column("From"),
    **{name: Column(f"{name.capitalize()} (80% interval)") for name in MEASURES},
}
TOTALS_COLUMNS = {
    "test": Column("Test"),
    "measure": Column("Total"),
    "expected": Column("Forecast (80% interval)"),
    "actual": Column("Came", ",.0f"),
    "miss": Column("Off by"),
    "held": Column("In interval"),
    "before": Column("Period before", meaning="How far off the total of as many days before was."),
}
REVENUE_COLUMNS = {
    "test": Column("Test"),
    "method": Column("Method"),
    "rmse": Column("Error for a customer", ",.2f", "The root of the mean squared error."),
    "miss": Column("Total off by", meaning="That of the customers who were known then."),
    "standing": Column("The outlook is", meaning="By that error, with a 95% interval."),
}
OUTCOME_COLUMNS = {
    "status": Column("Status"),
    "customers": Column("Customers", ",d"),
    "stated": Column("Chance given", ".1%"),
    "actual": Column("Ordered", ".1%"),
}
STANDINGS = {"below": "Ahead", "above": "Behind", "level": "Level", "unknown": "Cannot tell"}
PERIODS_NOTE = (
    "Each bar is 30 days, and the whiskers are 80% intervals. In a past bar, new customers are "
    "those who first ordered in it. In a coming bar, they are all who have not ordered yet."
)

_REVENUE_METHODS = {
    "outlook": "The outlook",
    "bg-nbd": "BG/NBD with Gamma-Gamma",
    "period-before": "The period before",
}
_BY_ERROR = {
    "below": "below",
    "above": "above",
    "level": "level with",
    "unknown": "on too few customers to tell from",
}
_MOST_MISS = 0.1  # of what came; a total that misses by more is clearly off
_YEAR = 364  # days


def about(estimate: float) -> str:
    """An `estimate` as a whole number of three significant digits, which is all that it has."""
    return f"{float(f'{estimate:.3g}'):,.0f}"


def money(amount: str, currency: str) -> str:
    """An `amount` that is spelt already, after the sign or before the code of its `currency`."""
    return f"{amount} {currency}" if currency.isalpha() else currency + amount


def spelt(measure: str, estimate: float, currency: str) -> str:
    """An `estimate` of one of the budget's measures, with its noun or its `currency`."""
    if measure == "revenue":
        return money(about(estimate), currency)
    noun = measure.removesuffix("s") if about(estimate) == "1" else measure
    return f"{about(estimate)} {noun}"


def budget_summary(budget: "Budget", today: str | None, currency: str) -> list[str]:
    """A sentence for each horizon, on the whole shop."""
    sentences = []
    for total in budget.totals.query("customers == 'all'").to_dict("records"):
        name = "revenue" if "revenue" in total else "orders"
        figure, low, high = (about(total[name + it]) for it in ("", "_low", "_high"))
        coming = " and ".join(spelt(it, total[it], currency) for it in ("buyers", "orders"))
        if name == "revenue":
            coming += f", with revenue of {money(figure, currency)}"
        sentences.append(
            f"In the {counted(total['days'], 'day')} after {today}, expect about {coming} "
            f"(80% interval: {low} to {high})."
        )
    return sentences


def budget_table(budget: "Budget") -> pd.DataFrame:
    """Each horizon's lines in `BUDGET_COLUMNS`."""
    totals = budget.totals
    table = pd.DataFrame(
        {
            "days": [counted(days, "day") for days in totals["days"]],
            "customers": totals["customers"].map(LINE_NAMES),
        }
    )
    for name in totals.columns.intersection(MEASURES):
        estimates = totals[[name, f"{name}_low", f"{name}_high"]].dropna()
        table[name] = estimates.apply(lambda it: _with_interval(*it), axis=1)
    return table


def budget_note(budget: "Budget", outlook: OutlookResults) -> str:
    """What the budget counts, and what it cannot know."""
    notes = []
    if outlook.backtest and not outlook.backtest.totals:
        notes.append("An earlier release made this run. Train again for revenue and the season.")
    elif "revenue" not in budget.totals:
        notes.append("The orders have no price or amount, so there is no revenue.")
    else:
        notes.append("Revenue is net of returns.")
    if "guests" in budget.totals["customers"].array:
        notes.append("Guests have no names, so they are not counted as buyers.")
    if outlook.history_days < _YEAR:
        notes.append("With under a year of history, the budget cannot foresee a season.")
    if (longest := budget.totals["days"].max()) > outlook.history_days // 2:
        notes.append(
            f"The history has {counted(outlook.history_days, 'day')}, which is too short to vouch "
            f"for {counted(longest, 'day')}."
        )
    return " ".join(notes)


def budget_finding(outlook: OutlookResults) -> Finding:
    """How the whole shop's total came out in each test, and a customer's beside the baselines."""
    if not (tests := [it for it in outlook.backtests if it.totals]):
        why = "too few customers came back early enough"
        why = "an earlier release made this run" if outlook.backtest else why
        return Finding(f"The budget is untested: {why}.", False)
    name = "revenue" if tests[0].revenue else "orders"
    totals = [it for test in tests for it in test.totals if it.customers == "all"]
    mains = [it for it in totals if it.measure == name]
    misses = [
        f"{_miss_in_words(total)} over {counted(test.days, 'day')}"
        for total, test in zip(mains, tests, strict=True)
    ]
    text = (
        f"Tested on the calendar, the budget’s total of {name} was {_joined(misses)}. Its "
        f"interval held what came in {sum(map(_held, mains))} of {counted(len(mains), 'test')}."
    )
    if comparisons := tests[-1].revenue_comparisons:
        standings = " and ".join(
            f"{_BY_ERROR[it.verdict]} {_REVENUE_METHODS[it.against].replace('The', 'the')}"
            for it in comparisons
        )
        text += f" Over {counted(tests[-1].days, 'day')}, its error for a customer is {standings}."
    lost = [it.days for it in tests if "above" in {row.verdict for row in it.revenue_comparisons}]
    if lost and lost[0] != tests[-1].days:
        text += f" Over {counted(lost[0], 'day')}, a baseline did better for a customer."
    off = [it.measure for it in totals if is_off(it.expected, it.actual, it.measure)]
    if off:
        text += f" Take care: it was clearly off in {_joined(list(dict.fromkeys(off)))}."
    return Finding(text, not off and not lost)


def is_off(expected: float, actual: float, measure: str) -> bool:
    """Whether a total missed by over a tenth and, for a count, by more than chance explains."""
    chance = 0 if measure == "revenue" else 2 * max(expected, actual) ** 0.5
    return abs(expected - actual) > max(_MOST_MISS * abs(actual), chance)


def totals_table(tests: Sequence[OutlookBacktest], lines: bool = False) -> pd.DataFrame:
    """The whole shop's totals in `TOTALS_COLUMNS` and, if asked for, those of all its `lines`."""
    return pd.DataFrame(
        {
            "test": _test_name(test),
            "measure": it.measure.capitalize()
            + ("" if it.customers == "all" else f", {LINE_NAMES[it.customers].lower()}"),
            "expected": _with_interval(it.expected, it.low, it.high),
            "actual": it.actual,
            "miss": _miss(it.expected, it.actual),
            "held": "Yes" if _held(it) else "No",
            "before": None if it.before is None else _miss(it.before, it.actual),
        }
        for test in tests
        for it in sorted(test.totals, key=lambda it: it.customers != "all")
        if lines or it.customers == "all"
    )


def revenue_table(tests: Sequence[OutlookBacktest]) -> pd.DataFrame:
    """Each way of forecasting a known customer's revenue, in `REVENUE_COLUMNS`."""
    rows = []
    for test in tests:
        if (known := test.total("known", "revenue")) is None:
            continue
        standings = {it.against: STANDINGS[it.verdict] for it in test.revenue_comparisons}
        rows += [
            {
                "test": _test_name(test),
                "method": _REVENUE_METHODS[it.method],
                "rmse": it.rmse,
                "miss": _miss(it.total, known.actual),
                "standing": standings.get(it.method),
            }
            for it in test.revenue
        ]
    return pd.DataFrame(rows)


def win_back_summary(lapsed: pd.DataFrame, today: str | None, currency: str) -> str:
    """How many of `win_back`'s rows there are, and what is at risk with them."""
    if "revenue_at_risk" in lapsed:
        risk = f"revenue of about {money(about(lapsed['revenue_at_risk'].sum()), currency)} is"
    else:
        risk = f"about {about(lapsed['orders_at_risk'].sum())} orders are"
    return (
        f"As of {today}, {counted(len(lapsed), 'customer has', 'customers have')} lapsed. Over "
        f"the next {RISK_DAYS} days, {risk} at risk with them."
    )


def outcome_table(outcomes: Sequence[StatusOutcome]) -> pd.DataFrame:
    """What became of statuses, or of the win-back list's groups, in `OUTCOME_COLUMNS`."""
    return pd.DataFrame(outcomes, columns=list(OUTCOME_COLUMNS))


def outcome_note(test: OutlookBacktest) -> str:
    """Which test an `outcome_table` is of."""
    return (
        f"The customers as they stood on {test.as_of}, and the share who ordered in the "
        f"{counted(test.days, 'day')} that followed."
    )


def _with_interval(expected: float, low: float, high: float) -> str:
    return f"{about(expected)} ({about(low)} to {about(high)})"


def _miss(stated: float, actual: float) -> str:
    if actual <= 0:
        return f"+{stated - actual:,.0f}"
    points = round(100 * (stated / actual - 1))
    return f"{points:+,}%".replace("-", "−") if points else "0%"


def _miss_in_words(total: TotalOutcome) -> str:
    size = _miss(total.expected, total.actual).lstrip("+−")
    if size == "0%":
        return "on target"
    return f"{size} too {'low' if total.expected < total.actual else 'high'}"


def _held(total: TotalOutcome) -> bool:
    return total.low <= total.actual <= total.high


def _test_name(test: OutlookBacktest) -> str:
    return f"{counted(test.days, 'day')} after {test.as_of}"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
