"""How well the model predicts held-out sequences, beside the baselines."""

import pandas as pd
import streamlit as st

from eventlens.charts.sequences import by_observed_share
from eventlens.runs import Run
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import number, show_table

_ROLES = {"model": "This model", "stage": "An earlier stage", "baseline": "Simple baseline"}


def show_quality(run: Run) -> None:
    metrics = run.metrics()
    methods = pd.DataFrame(metrics["next_event"])
    columns = {
        "method": "Method",
        "role": "Kind",
        "hits_at_1": number("Hits@1", "percent", "How often the first guess is right."),
        "hits_at_10": number("Hits@10", "percent", "How often one of ten guesses is right."),
        "log_likelihood": number("Log-likelihood", "%.3f", "Of the next marker. Higher is better."),
        "time_mse": number("Time error", "%.4g", "Mean squared error of the next event’s time."),
    }
    show_table(methods.assign(role=methods["role"].map(_ROLES)), columns)
    log = metrics["log"]
    st.caption(
        f"Measured on {log['test_sequences']:,} held-out sequences with {log['test_events']:,} "
        "events, which nothing here was trained or chosen on."
    )
    if metrics["by_observed_share"]:
        shares = pd.DataFrame(metrics["by_observed_share"])
        left, right = st.columns(2)
        with left:
            show_chart(by_observed_share(shares, "accuracy", "First guess is right"), "first-guess")
        # Every baseline expects the median gap.
        simple = dict.fromkeys(methods.loc[methods["role"] == "baseline", "method"], "Median gap")
        times = shares.replace({"method": simple}).drop_duplicates(["method", "share"])
        with right:
            show_chart(
                by_observed_share(times, "time_mse", "Squared error of the time"), "time-error"
            )
