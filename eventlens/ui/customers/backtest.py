"""The tab “Backtest”: the forecasts against what really followed."""

import streamlit as st

from eventlens.charts.orders import FEWEST_CUSTOMERS, outlook_calibration
from eventlens.findings import order_tables as tables
from eventlens.findings.budget import OUTCOME_COLUMNS, outcome_table
from eventlens.findings.orders import (
    calendar_finding,
)
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    results,
)
from eventlens.ui.customers.budget import show_budget_tests
from eventlens.ui.customers.filters import STATUS_MEANING, choose_days
from eventlens.ui.display import (
    show_chart,
    show_table,
)
from eventlens.ui.orders import as_trained, show_calendar_test
from eventlens.ui.result import show_finding
from eventlens.ui.session import identity
from eventlens.wording import counted
from mmrnn_core.results import OutlookBacktest


def show_backtest(run: Run) -> None:
    """How the outlook did against what really followed, beside its baselines."""
    days = choose_days()
    backtest = _backtest(run, days)
    if backtest is None:
        st.info("Too few customers came back early enough to test this horizon.")
        return
    show_finding(calendar_finding(backtest))
    shorter = ", which is as long a test as the file allows" if backtest.days < days else ""
    st.caption(
        f"Every method learned from the orders up to {backtest.as_of}, and is scored on the "
        f"{counted(backtest.days, 'day')} that followed{shorter}. Customers who left count too."
    )
    show_table(tables.outlook_table(backtest), tables.OUTLOOK_COLUMNS)
    left, right = st.columns(2)
    with left:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(outlook_calibration(backtest.calibration), "outlook-calibration")
        st.caption(f"By tenths of chance, pooled until a point has {FEWEST_CUSTOMERS} customers.")
    with right:
        st.write("**What became of each status**")
        show_table(outcome_table(backtest.statuses), OUTCOME_COLUMNS)
        st.caption(STATUS_MEANING)
    show_budget_tests([backtest], lines=True)
    if baskets := results(run).baskets:
        show_calendar_test(baskets.backtest)


@st.cache_resource(max_entries=8, show_spinner="Testing this horizon", hash_funcs={Run: identity})
def _backtest(run: Run, days: int) -> OutlookBacktest | None:
    trained = as_trained(run)
    return trained.outlook.retest(trained.transactions, days=days)
