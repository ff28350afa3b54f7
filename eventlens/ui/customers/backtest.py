"""How the outlook did against what really followed, beside its baselines."""

import pandas as pd
import streamlit as st

from eventlens.charts.outlook import FEWEST_CUSTOMERS, calibration
from eventlens.findings.customers import OUTLOOK_METHODS, calendar_finding, standing
from eventlens.findings.sentence import Metrics
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.ui.customers import loaded
from eventlens.ui.customers.filters import STATUS_MEANING, choose_days
from eventlens.ui.figures import show_chart
from eventlens.ui.orders.baskets import show_calendar_test
from eventlens.ui.result import show_finding
from eventlens.ui.tables import number, show_table
from eventlens.wording import counted
from mmrnn_core.outlook import HORIZON

_STANDINGS = {"better": "Ahead", "worse": "Behind", "level": "Level", "unknown": "Cannot tell"}


def show_backtest(run: Run, stored: Metrics | None) -> None:
    """`stored` is the test of the default horizon."""
    days = choose_days()
    if (backtest := stored if days == HORIZON else loaded.backtest(run, days)) is None:
        st.info("Too few customers came back early enough to test this horizon.")
        return
    if days != HORIZON:
        show_finding(calendar_finding(backtest))
    shorter = ", which is as long a test as the file allows" * (backtest["days"] < days)
    st.caption(
        f"Every method learned from the orders up to {backtest['as_of']}, and is scored on the "
        f"{counted(backtest['days'], 'day')} that followed{shorter}. Customers who left count too."
    )
    _show_methods(backtest)
    left, right = st.columns(2)
    with left:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(calibration(backtest), "outlook-calibration")
        st.caption(f"By tenths of chance, pooled until a point has {FEWEST_CUSTOMERS} customers.")
    with right:
        st.write("**What became of each status**")
        columns = {
            "status": "Status",
            "customers": number("Customers", "localized"),
            "stated": number("Chance given", "percent"),
            "actual": number("Ordered", "percent"),
        }
        show_table(pd.DataFrame(backtest["statuses"]), columns)
        st.caption(STATUS_MEANING)
    if has_baskets(run):
        show_calendar_test(run.metrics())


def _show_methods(backtest: Metrics) -> None:
    methods = pd.DataFrame(backtest["methods"])
    standings = {row["against"]: _STANDINGS[standing(row)] for row in backtest["comparisons"]}
    methods["standing"] = methods["method"].map(standings)
    methods["method"] = [(it := OUTLOOK_METHODS[m])[0].upper() + it[1:] for m in methods["method"]]
    columns = {
        "method": "Method",
        "auc": number("AUC", "%.3f", "How often one who ordered ranks above one who did not."),
        "brier": number("Brier score", "%.3f", "The mean squared error of the chances: 0 is best."),
        "top_tenth": number("Likeliest tenth", "percent", "The share of them who ordered."),
        "standing": st.column_config.TextColumn(
            "The outlook is", help="By Brier score, with a 95% interval over customers."
        ),
    }
    show_table(methods, columns)
