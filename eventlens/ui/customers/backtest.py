"""The tab “Backtest”: the forecasts against what really followed."""

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.charts.orders import FEWEST_CUSTOMERS, outlook_calibration
from eventlens.findings import order_tables as tables
from eventlens.findings.orders import (
    calendar_finding,
)
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    results,
)
from eventlens.ui.customers.filters import STATUS_MEANING, choose_days
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.display import (
    number,
    show_chart,
    show_table,
)
from eventlens.ui.orders import as_trained, show_calendar_test
from eventlens.ui.result import show_finding
from eventlens.ui.session import identity
from eventlens.wording import counted
from mmrnn_core.outlook import HORIZON
from mmrnn_core.results import OutlookBacktest


def show_backtest(run: Run) -> None:
    """How the outlook did against what really followed, beside its baselines."""
    days = choose_days()
    backtest = open_shop(run).outlook.results.backtest if days == HORIZON else _backtest(run, days)
    if backtest is None:
        st.info("Too few customers came back early enough to test this horizon.")
        return
    if days != HORIZON:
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
        columns = {
            "status": "Status",
            "customers": number("Customers", "localized"),
            "stated": number("Chance given", "percent"),
            "actual": number("Ordered", "percent"),
        }
        show_table(pd.DataFrame(backtest.statuses), columns)
        st.caption(STATUS_MEANING)
    if baskets := results(run).baskets:
        show_calendar_test(baskets.backtest)


@st.cache_resource(max_entries=8, show_spinner="Testing this horizon", hash_funcs={Run: identity})
def _backtest(run: Run, days: int) -> OutlookBacktest | None:
    """For another horizon than the one that training tested."""
    as_of, seed = run.config["as_of"], run.config["seed"]
    outlook = mmrnn_core.fit_outlook(as_trained(run).orders, days=days, as_of=as_of, seed=seed)
    return outlook.results.backtest
