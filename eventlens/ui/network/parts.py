"""Choosing a part of a run's log: a period, or the sequences with one value of an attribute."""

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.process import Process, find_process
from eventlens.periods import Periods
from eventlens.runs import Run
from eventlens.ui import session, state
from lantern_core import Strengths

PERIOD = "Period"
_ACTIVE = 0.25  # of its usual strength, an edge must have in a period to be drawn there
_OWN_COLUMNS = ["sequence_id", "time", "marker", "utc_offset"]


@session.per_run
def strengths(run: Run) -> Strengths:
    """The strengths of a `run`'s linked edges, which can be measured in any part of its log."""
    return session.network(run).model.strengths(session.data(run))


@session.per_run
def process_of(run: Run) -> Process | None:
    """The process of a `run` whose sequences are cases that mostly run one way."""
    network = session.network(run)
    return find_process(network.model.results.log, network.markers, network.edges)


@session.per_run
def periods(run: Run) -> Periods:
    """The round moments along a `run`'s log."""
    return Periods.of(session.data(run))


@session.per_run
def has_clock(run: Run) -> bool:
    """False where the times of a `run`'s log only count from each sequence's own start."""
    starts = session.data(run).groupby("sequence_id", observed=True)["time"].min()
    return session.network(run).model.is_stream or starts.nunique() > 1


@session.per_run
def attributes(run: Run) -> dict[str, pd.Index]:
    """The columns that sort a `run`'s sequences into groups, with their values, commonest first.

    In a log of streams, each sequence is a group too.
    """
    table = session.data(run)
    further = table.columns.drop(_OWN_COLUMNS, errors="ignore")
    by_sequence = table.groupby("sequence_id", observed=True)
    names = [
        name
        for name in further
        if by_sequence[name].nunique().max() == 1 and table[name].nunique() < len(by_sequence)
    ]
    if session.network(run).model.is_stream:
        names.append("sequence_id")
    counts = {name: table[name].value_counts().loc[lambda it: it > 0] for name in names}
    return {name: it.index.astype("str") for name, it in counts.items() if len(it) > 1}


def ways_to_divide(run: Run) -> dict[str, str]:
    """The labels of the ways to divide a `run`'s log, by their values in the address."""
    columns = {f"column {name}": name for name in attributes(run)}  # One may be called Period.
    return ({PERIOD: PERIOD} if has_clock(run) else {}) | columns


def rows_with(run: Run, column: str, value: str) -> np.ndarray:
    """A mask of the rows of a `run`'s log whose sequence has this `value` in a `column`."""
    table = session.data(run)
    having = table.loc[table[column].astype("str") == value, "sequence_id"]
    return table["sequence_id"].isin(having.unique()).to_numpy()


def choose_period(
    marks: Periods, default: tuple[str, str], name: str = "period", of: state.Owners = ()
) -> tuple[str, str]:
    """A slider over the `marks`, kept in the address under `name`. Returns the two chosen ones."""
    period = _asked_period(marks, name) or default
    meaning = "From the first moment up to the second, on the log’s own clock."
    st.select_slider(
        "Period",
        list(marks.marks),
        value=default,  # Only this gives the slider two ends.
        help=meaning,
        **state.control(name, default, period, of),
    )
    return period


def show_period(run: Run) -> None:
    """The control behind `edges_in_period`, if the `run`'s log has a clock."""
    if has_clock(run) and choose_period(periods(run), periods(run).whole) != periods(run).whole:
        st.caption(
            "Only linked edges that had a quarter of their usual strength in this period are "
            "shown, with their figures for the whole log. The Change tab says what exceeds noise."
        )


def edges_in_period(run: Run, edges: pd.DataFrame) -> pd.DataFrame:
    """Those `edges` of a `run` that were at work in the chosen period, if there is one."""
    if not has_clock(run) or not (period := _asked_period(periods(run), "period")):
        return edges
    within = strengths(run).within(periods(run).rows(period))
    active = within[within["strength"] >= _ACTIVE * within["usual"]]
    pairs = [pd.MultiIndex.from_frame(it[["source", "target"]]) for it in (edges, active)]
    return edges[pairs[0].isin(pairs[1])]


def _asked_period(marks: Periods, name: str) -> tuple[str, str] | None:
    asked = state.value(name, [], lambda it: isinstance(it, str) and it in marks.marks)
    ends = sorted(asked, key=marks.marks.__getitem__)
    return (ends[0], ends[-1]) if ends else None
