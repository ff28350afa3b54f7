"""Everyone's next basket: how good the forecasts are, and the download."""

import pandas as pd
import streamlit as st

from eventlens.charts.baskets import calibration
from eventlens.findings import METHOD_NAMES, ranking_finding
from eventlens.runs import Run
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download, number, show_table
from eventlens.ui.text import plain

_ROLES = {"model": "This model", "ablation": "Variant", "baseline": "Baseline"}
_RECALL = "The share of the order that was among the ten predictions."
_NDCG = "Like recall, but right answers count for more near the top."


def show_baskets(run: Run) -> None:
    metrics = run.metrics()
    st.write(plain(ranking_finding(metrics)))
    download(
        "All customers’ next baskets",
        (run.folder / "next_baskets.csv").read_bytes,
        run.name,
        "next-baskets.csv",
        "Ten predictions for every customer, at their median gap, from their whole history.",
    )
    ranking = pd.DataFrame(metrics["ranking"])
    columns = {"method": "Method", "role": "Kind"}
    for prefix, label in (("", ""), ("repeat_", "Repeat "), ("new_", "New ")):
        columns[f"{prefix}recall_at_10"] = number(f"{label}recall".capitalize(), "%.3f", _RECALL)
        columns[f"{prefix}ndcg_at_10"] = number(f"{label}NDCG", "%.3f", _NDCG)
    names = ranking["method"].replace(METHOD_NAMES)
    show_table(ranking.assign(method=names, role=ranking["role"].map(_ROLES)), columns)
    st.caption(
        "Recall@10 and NDCG@10 on held-out orders. Repeat counts only what the customer had "
        "bought before, and New only what they had not."
    )
    if metrics["calibration"]:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(calibration(pd.DataFrame(metrics["calibration"])), "calibration")
