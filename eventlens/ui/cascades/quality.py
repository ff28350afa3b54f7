"""The Prediction quality tab: the model beside the baselines, on held-out events."""

import pandas as pd
import streamlit as st

from eventlens.charts import cascades as charts
from eventlens.charts.clock import Clock
from eventlens.findings.event_tables import END_COLUMNS, METHOD_COLUMNS, method_table
from eventlens.findings.events import end_finding
from eventlens.periods import on_file_clock
from eventlens.runs import Run
from eventlens.ui import session
from eventlens.ui.display import number, show_chart, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted
from lantern_core.results import Results

_BASELINES_DRAWN = 3  # the best. With more, two lines would have one colour


def show_quality(run: Run) -> None:
    """The tab on how well the model of `run` predicts held-out events, beside the baselines."""
    results = session.network(run).model.results
    clock = Clock.suiting(results.log.dated, (results.model_scores.time_mse or 0) ** 0.5)
    methods = _in_unit(method_table(results.next_event), clock)
    squares = "scientific" if methods["time_mse"].max() >= 1e6 else "%.4g"
    errors = {
        "time_mse": number(f"MSE ({clock.unit}²)", squares, "Mean squared error of the time."),
        "time_mae": number(f"MAE ({clock.unit})", "%.4g", "Mean absolute error of the time."),
    }
    measured = {name: column for name, column in errors.items() if methods[name].notna().any()}
    show_table(methods, METHOD_COLUMNS | measured)
    rules = ", and ".join(
        f"{it.baseline} for the {kind} error" for kind, it in results.time.items()
    )
    st.caption(plain(f"{_held_out(results, session.data(run))} The baselines’ time is {rules}."))
    if results.by_observed_share:
        shares = _in_unit(pd.DataFrame(results.by_observed_share), clock)
        baselines = methods[methods["role"] == "baseline"].sort_values("hits_at_1")["method"]
        drawn = shares[~shares["method"].isin(baselines.iloc[:-_BASELINES_DRAWN])]
        show_chart(
            charts.by_observed_share(drawn, "accuracy", "First guess is right"), "first-guess"
        )
        simple = dict.fromkeys(baselines, "Baseline")
        times = shares.replace({"method": simple}).drop_duplicates(["method", "share"])
        title = f"Squared error of the time ({clock.unit}²)"
        show_chart(charts.by_observed_share(times, "time_mse", title), "time-error")
        st.caption("A point rests on one guess for each sequence, so the table is the surer guide.")
    if results.ends:
        st.subheader("Where sequences end", anchor=False)
        st.write(end_finding(results.ends))
        show_table(method_table(results.ends.methods), END_COLUMNS)
        st.caption(
            "The chance is taken at each event, before any silence. Events too close to the log’s "
            "end to tell what followed are left out, and a large log is sampled."
        )


def _held_out(results: Results, log: pd.DataFrame) -> str:
    split, events = results.split, counted(results.log.test_events, "event")
    if split.test_from is None:
        part = f"{counted(results.log.test_sequences, 'held-out sequence')} with {events}"
    else:
        if results.log.dated:
            (local,) = on_file_clock(pd.Series([pd.Timestamp(split.test_from)]), log)
            start = f"{local:%Y-%m-%d %H:%M}"
        else:
            start = f"time {split.test_from:,.10g}"
        part = f"the {events} from {start} on, in {counted(split.units, 'block')} of time"
    return f"Measured on {part}, which nothing here was trained or chosen on."


def _in_unit(errors: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    sizes = {"time_mse": clock.size**2, "time_mae": clock.size}
    return errors.assign(
        **{name: errors[name].astype(float) / sizes[name] for name in sizes if name in errors}
    )
