"""The tab “Budget”: the whole shop's buyers, orders and revenue in the coming months."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from eventlens.charts.budget import budget_bars
from eventlens.findings import budget as words
from eventlens.findings.budget import about, spelt
from eventlens.runs import Run
from eventlens.ui import state
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.display import download_table, show_chart, show_table
from eventlens.ui.result import show_finding
from eventlens.ui.text import plain
from eventlens.wording import Column
from mmrnn_core.budget import Budget
from mmrnn_core.results import MEASURES, OutlookBacktest


def show_budget(run: Run) -> None:
    """The totals of each horizon, the months before and after, each line, and the tests."""
    shop = open_shop(run)
    with st.spinner("Forecasting"):
        budget, results = shop.budget, shop.outlook.results
    measures = [name for name in reversed(MEASURES) if name in budget.totals]
    totals = budget.totals.query("customers == 'all'")
    for column, (_, total) in zip(st.columns(len(totals)), totals.iterrows(), strict=True):
        with column.container(border=True, gap=None):
            _show_horizon(budget, total, measures, shop.today, shop.currency)
    show_finding(words.budget_finding(results))

    with st.container(horizontal=True, vertical_alignment="center"):
        labels = {name: name.capitalize() for name in measures}
        control = state.one_of("measure", labels)
        measure = st.segmented_control(
            "Draw", required=True, label_visibility="collapsed", **control
        )
        download_table("Budget", budget.totals, run.name, f"budget-{shop.today}.csv")
        download_table("Each 30 days", budget.periods, run.name, f"periods-{shop.today}.csv")
    show_chart(budget_bars(budget.periods, measure, shop.currency), "budget")
    st.caption(f"{words.PERIODS_NOTE} {words.budget_note(budget, results)}")
    _show_whole(words.budget_table(budget), words.BUDGET_COLUMNS)
    show_budget_tests(results.backtests)
    if shop.is_refreshed and results.backtests:
        st.caption("The tests are those of training, before the later orders were added.")


def show_budget_tests(tests: Sequence[OutlookBacktest], lines: bool = False) -> None:
    """The totals of the `tests`, perhaps of all `lines`, and the revenue for a customer."""
    if len(totals := words.totals_table(tests, lines)):
        st.write("**The budget against what came**")
        _show_whole(totals, words.TOTALS_COLUMNS)
    if len(revenue := words.revenue_table(tests)):
        st.write("**Each known customer’s revenue, beside the usual tools**")
        _show_whole(revenue, words.REVENUE_COLUMNS)


def _show_horizon(
    budget: Budget, total: pd.Series, measures: list[str], today: str | None, currency: str
) -> None:
    """A card that leads with the first of the `measures`."""

    def interval(name: str) -> str:
        return f"{about(total[f'{name}_low'])} to {about(total[f'{name}_high'])}"

    main, *others = measures
    label = f"{main.capitalize()} in the {total['days']} days after {today}"
    st.metric(label, plain(spelt(main, total[main], currency)))
    lines = [f":gray[80% interval: {interval(main)}]"]
    lines += [f"{spelt(name, total[name], currency)} :gray[({interval(name)})]" for name in others]
    for before in budget.before.loc[budget.before["days"] == total["days"], main]:
        figure = plain(spelt(main, before, currency))
        lines.append(f":gray[The {total['days']} days before: {figure}]")
    st.write("  \n".join(lines))


def _show_whole(table: pd.DataFrame, columns: dict[str, Column]) -> None:
    show_table(table, {name: it for name, it in columns.items() if name in table}, height="content")
