"""A run's outlook in a report: the budget, who orders when, and who has lapsed.

A report is handed on, so this part is built from counts and totals. It names no customer.
"""

from collections.abc import Iterator

from eventlens.charts.budget import budget_bars
from eventlens.charts.orders import outlook_calibration
from eventlens.findings import budget as words
from eventlens.findings import order_tables as tables
from eventlens.reports.blocks import Html, chart, heading, note, paragraph, table
from eventlens.runs.jobs.baskets import Shop
from eventlens.wording import Column, counted
from mmrnn_core.forecasts import HORIZON
from mmrnn_core.results import OutlookResults

CALIBRATION = "Stated chances against what happened. The closer to the dotted line, the better."
_STATUS_COLUMNS = {
    "status": Column("Status"),
    "customers": Column("Customers", ",d"),
    "expected": Column(f"Expected to order within {HORIZON} days", ",.0f"),
}
_GROUP_COLUMNS = {
    "group": Column("Group"),
    "customers": Column("Customers", ",d"),
    "orders_at_risk": Column("Orders at risk", ",.0f"),
    "revenue_at_risk": Column("Revenue at risk", ",.0f"),
}


def outlook_results(trained: OutlookResults, shop: Shop) -> Iterator[Html]:
    """The blocks for the `shop` as it is today, with the tests of the outlook as it was trained."""
    yield from _budget(trained, shop)
    yield from _who_orders(trained, shop)
    yield from _lapsed(trained, shop)


def _budget(trained: OutlookResults, shop: Shop) -> Iterator[Html]:
    budget = shop.budget
    yield heading(f"The budget, as of {shop.today}")
    if shop.is_refreshed:
        yield paragraph(
            "The budget and the counts of customers include the orders that were added later. "
            f"Every test in this report is of the orders up to {trained.as_of}."
        )
    yield paragraph(" ".join(words.budget_summary(budget, shop.today, shop.currency)))
    measure = "revenue" if "revenue" in budget.totals else "orders"
    yield chart(budget_bars(budget.periods, measure, shop.currency))
    yield note(f"{words.PERIODS_NOTE} {words.budget_note(budget, shop.outlook.results)}")
    yield table(words.budget_table(budget), words.BUDGET_COLUMNS)
    if len(totals := words.totals_table(trained.backtests)):
        yield paragraph("The budget against what came, and how far off the period before was:")
        yield table(totals, words.TOTALS_COLUMNS)
    if len(revenue := words.revenue_table(trained.backtests)):
        yield paragraph("Each known customer’s revenue, beside the usual tools:")
        yield table(revenue, words.REVENUE_COLUMNS)
        yield note("The error for a customer is the root of the mean squared error.")


def _who_orders(trained: OutlookResults, shop: Shop) -> Iterator[Html]:
    yield heading(f"Who orders when, as of {shop.today}")
    by_status = shop.customers(HORIZON).groupby("status", observed=True)["probability"]
    statuses = by_status.agg(customers="size", expected="sum").reset_index()
    yield table(statuses.sort_values("expected", ascending=False), _STATUS_COLUMNS)
    if backtest := trained.backtest:
        yield paragraph(
            f"Tested on the {counted(backtest.days, 'day')} after {backtest.as_of}. A lower Brier "
            "score is better, and “Likeliest tenth” is the share of that tenth who ordered."
        )
        yield table(tables.outlook_table(backtest), tables.OUTLOOK_COLUMNS)
        yield chart(outlook_calibration(backtest.calibration))
        yield note(CALIBRATION)


def _lapsed(trained: OutlookResults, shop: Shop) -> Iterator[Html]:
    yield heading("Who has lapsed")
    lapsed = shop.forecasts.win_back()
    yield paragraph(words.win_back_summary(lapsed, shop.today, shop.currency))
    if len(lapsed):
        groups = lapsed.assign(customers=1).filter(list(_GROUP_COLUMNS))
        yield table(groups.groupby("group", observed=True).sum().reset_index(), _GROUP_COLUMNS)
    for longest in trained.backtests[-1:]:
        yield paragraph(words.outcome_note(longest))
        yield table(words.outcome_table(longest.statuses), words.OUTCOME_COLUMNS)
        if longest.groups:
            columns = words.OUTCOME_COLUMNS | {"status": Column("Group")}
            yield table(words.outcome_table(longest.groups), columns)
