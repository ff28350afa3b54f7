"""How a stream may go on after its last event."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eventlens.charts.clock import Clock
from eventlens.charts.sequences import continuation
from eventlens.intake.clock import read_span
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted

_USUAL_EVENTS, _MOST_EVENTS = 400, 200_000


def show_continuation(run: Run, seed: int, controls: DeltaGenerator) -> None:
    log, clock = loaded.data(run), loaded.network(run).clock
    end = log["time"].max()
    length = _number(end - log["time"].min())
    usual = length * min(_USUAL_EVENTS / len(log), 0.5)
    shown = Clock.suiting(clock.dated, usual)
    amount = float(f"{usual / shown.size:.1g}")
    unit = f" {shown.unit.removesuffix('s' * (amount == 1))}" * clock.dated
    text = controls.text_input(
        "Span",
        help="How long to go on: 90min, 6h or 2d, or a plain number if the times are numbers.",
        **state.linked("span", f"{amount:.12g}{unit}"),
    )
    step = read_span(text, clock.dated, "span")
    span = _number(step)
    if (expected := len(log) * span / length) > _MOST_EVENTS:
        raise ValueError(
            f"That span holds about {expected:,.0f} events, and the limit here is "
            f"{_MOST_EVENTS:,}. For more, use the command “eventlens generate”."
        )
    future, past = _future(run, span, seed), log[log["time"] > end - step]
    beside = f"the log’s last such span had {len(past):,}, and " * bool(span <= length)
    st.write(
        plain(
            f"This continuation has {counted(len(future), 'event')}. For comparison, {beside}"
            f"an average span of the log has {expected:,.0f}."
        )
    )
    chart = continuation(past, future, end, Clock.suiting(clock.dated, span / 2))
    show_chart(chart, "continuation")
    columns = {"time": loaded.time_heading(run), "sequence_id": "Sequence", "marker": "Marker"}
    show_table(future, columns | {"parent": "Cause"}, height=280)
    st.caption("It is one of many ways to go on, not a forecast. Another seed draws another.")
    download_table("This continuation", future, run.name, "continuation.csv")


def _number(span: float | pd.Timedelta) -> float:
    return span.total_seconds() if isinstance(span, pd.Timedelta) else span


@st.cache_resource(max_entries=4, show_spinner="Generating", hash_funcs={Run: loaded.identity})
def _future(run: Run, span: float, seed: int) -> pd.DataFrame:
    future = loaded.network(run).model.continue_stream(loaded.data(run), span, seed=seed)
    return future.drop(columns="future")
