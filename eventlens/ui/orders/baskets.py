"""Everyone's next basket: how good the forecasts are, and the download."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts.baskets import calibration
from eventlens.findings import METHOD_NAMES, ranking_finding
from eventlens.findings.orders import backtest_finding
from eventlens.findings.sentence import Metrics
from eventlens.intake import csv_bytes
from eventlens.runs import Run
from eventlens.ui.customers.loaded import as_trained
from eventlens.ui.figures import show_chart
from eventlens.ui.result import show_finding
from eventlens.ui.tables import download, number, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted

_ROLES = {"model": "This model", "ablation": "Variant", "baseline": "Baseline"}
_RECALL = "The share of the order that was among the ten predictions."
_NDCG = "Like recall, but right answers count for more near the top."


def show_baskets(run: Run) -> None:
    metrics, shop = run.metrics(), as_trained(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "All customers’ next baskets",
            lambda: csv_bytes(shop.baskets),
            run.name,
            "next-baskets.csv",
            "Ten predictions for every customer, with the gap that each assumes and its reason.",
        )
        label, address = "Who will order at all", {"run": run.id}
        st.page_link(
            "pages/customers.py", label=label, icon=":material/group:", query_params=address
        )
    if is_backtest := backtest_finding(metrics):
        show_calendar_test(metrics)
    st.subheader("On each customer’s last order", anchor=False)
    st.write(plain(ranking_finding(metrics)))
    _show_figures(
        metrics,
        "baskets-calibration",
        "Repeat counts only what the customer had bought before, and New only what they had not. "
        "This kind of test flatters: one customer’s future trains another’s past, and those who "
        "left never count.",
    )
    if not is_backtest:
        show_calendar_test(metrics)


def show_calendar_test(metrics: Metrics) -> None:
    st.subheader("The baskets, on the calendar", anchor=False)
    if not (found := backtest_finding(metrics)):
        st.caption("Not tested. If the file has dates, train with one under “Backtest as of”.")
        return
    show_finding(found)
    if (backtest := metrics["backtest"])["customers"]:
        _show_figures(
            backtest,
            "baskets-calibration-on-the-calendar",
            "Their usual items are those in most of their orders, padded with the best sellers of "
            f"the last 30 days. Of {counted(backtest['forecast_customers'], 'customer')}, "
            f"{backtest['offered_unsold_items']:,} got an offer of something unsold for 60 days.",
        )


def _show_figures(figures: Metrics, name: str, note: str) -> None:
    ranking = pd.DataFrame(figures["ranking"])
    columns: dict[str, Any] = {"method": "Method", "role": "Kind"}
    for prefix, label in (("", ""), ("repeat_", "Repeat "), ("new_", "New ")):
        if (recall := f"{prefix}recall_at_10") in ranking:
            columns[recall] = number(f"{label}recall@10".capitalize(), "percent", _RECALL)
            columns[f"{prefix}ndcg_at_10"] = number(f"{label}NDCG@10", "%.3f", _NDCG)
    names = ranking["method"].replace(METHOD_NAMES)
    ranking = ranking.assign(method=names, role=ranking["role"].map(_ROLES))
    show_table(ranking, columns, height="content")
    st.caption(note)
    if figures["calibration"]:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(calibration(pd.DataFrame(figures["calibration"])), name)
