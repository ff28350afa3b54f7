"""How well the model predicts held-out events, beside the baselines."""

import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.sequences import by_observed_share
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import number, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted

_ROLES = {"model": "This model", "stage": "An earlier stage", "baseline": "Simple baseline"}


def show_quality(run: Run) -> None:
    metrics, clock = run.metrics(), loaded.network(run).clock
    methods = _in_unit(pd.DataFrame(metrics["next_event"]), clock)
    squares = "scientific" if methods["time_mse"].max() >= 1e6 else "%.4g"
    columns = {
        "method": "Method",
        "role": "Kind",
        "hits_at_1": number("Hits@1", "percent", "How often the first guess is right."),
        "hits_at_10": number("Hits@10", "percent", "How often one of ten guesses is right."),
        "log_likelihood": number("Log-likelihood", "%.3f", "Of the next marker. Higher is better."),
        "time_mse": number(f"MSE ({clock.unit}²)", squares, "Mean squared error of the time."),
        "time_mae": number(f"MAE ({clock.unit})", "%.4g", "Mean absolute error of the time."),
    }
    columns = {name: column for name, column in columns.items() if name in methods}
    show_table(methods.assign(role=methods["role"].map(_ROLES)), columns)
    rules = {name: errors["baseline"] for name, errors in metrics.get("time", {}).items()}
    rules = rules or {"squared": "the median gap"}
    expected = ", and ".join(f"{rule} for the {name} error" for name, rule in rules.items())
    st.caption(plain(f"{_held_out(metrics)} The baselines’ time is {expected}."))
    if metrics["by_observed_share"]:
        shares = _in_unit(pd.DataFrame(metrics["by_observed_share"]), clock)
        show_chart(by_observed_share(shares, "accuracy", "First guess is right"), "first-guess")
        simple = dict.fromkeys(methods.loc[methods["role"] == "baseline", "method"], "Baseline")
        times = shares.replace({"method": simple}).drop_duplicates(["method", "share"])
        title = f"Squared error of the time ({clock.unit}²)"
        show_chart(by_observed_share(times, "time_mse", title), "time-error")
        st.caption("A point rests on one guess for each sequence, so the table is the surer guide.")


def _held_out(metrics: dict) -> str:
    log, split = metrics["log"], metrics.get("split", {})
    events = counted(log["test_events"], "event")
    part = f"{counted(log['test_sequences'], 'held-out sequence')} with {events}"
    if split.get("by") == "time":
        start = split["test_from"]
        start = f"{pd.Timestamp(start):%Y-%m-%d %H:%M}" if log["dated"] else f"time {start:,.10g}"
        part = f"the {events} from {start} on, in {counted(split['units'], 'block')} of time"
    return f"Measured on {part}, which nothing here was trained or chosen on."


def _in_unit(errors: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    sizes = {"time_mse": clock.size**2, "time_mae": clock.size}
    return errors.assign(
        **{name: errors[name].astype(float) / sizes[name] for name in sizes if name in errors}
    )
