"""Which edges differ between two periods, two values of an attribute, or two runs."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts.strengths import side_by_side
from eventlens.findings.streams import difference_finding
from eventlens.runs import Run
from eventlens.runs.jobs.network import compare_runs
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.figures import show_chart
from eventlens.ui.network import parts
from eventlens.ui.session import distinct_names, home
from eventlens.ui.tables import download_table, number, show_table
from eventlens.ui.text import plain

_RUN = "Another run"
_REST = "All the rest"
_DRAWN = 15


def show_differences(run: Run) -> None:
    left, right = st.columns([1, 3])
    way: Any = left.selectbox(
        "Compare by",
        help="An attribute is a column that is the same throughout a sequence. “Add a table” on "
        "the Data sets page brings in more.",
        **state.one_of("compare", parts.ways_to_divide(run) | {_RUN: _RUN}),
    )
    if way == _RUN:
        with right:
            other = _choose_other_run(run)
        if other:
            show_run_differences(run, other)
        return
    if way == parts.PERIOD:
        marks = parts.periods(run)
        with right:
            period = parts.choose_period(marks, marks.split(2)[-1], "compared")
        names, masks = (" to ".join(period), _REST), [marks.rows(period)]
    else:
        column = way.removeprefix("column ")
        values, (one, another) = parts.attributes(run)[column], right.columns(2)
        with one:
            first = choose_name("Value", values, "value", "One side.", of="compare")
        with another:
            second = choose_name(
                "Against", values, "against", "The other.", blank=_REST, of="compare"
            )
        if first is None or first == second:
            st.info("Choose two different values.")
            return
        names = first, second or _REST
        masks = [parts.rows_with(run, column, it) for it in (first, second) if it is not None]
    if masks[0].all() or not masks[0].any():
        st.info("Choose a period that holds some of the events, and leaves some out.")
    else:
        _show(parts.strengths(run).compare(*masks), *names, run.name)


def show_run_differences(first: Run, second: Run) -> None:
    """Of two finished runs on event logs."""
    try:
        compared = _compared(first, second)
    except ValueError as error:
        st.info(plain(f"Their edges cannot be compared. {error}"))
    else:
        names = distinct_names([first, second])
        st.caption("An edge that passes the tests in one run only is not in itself a difference.")
        _show(compared, names[first.id], names[second.id], first.name)


@loaded.per_run
def _compared(first: Run, second: Run) -> pd.DataFrame:
    return compare_runs(first, second)


def _choose_other_run(run: Run) -> Run | None:
    others = {
        each.id: each
        for each in home().runs()
        if each.kind == run.kind and each.id != run.id and each.is_finished()
    }
    if not others:
        st.info("There is no other finished run on an event log.")
        return None
    names = distinct_names(list(others.values()))
    return others[str(st.selectbox("Against", **state.one_of("other", names)))]


def _show(compared: pd.DataFrame, first: str, second: str, owner: str) -> None:
    if compared.empty:
        st.info("No edge passed the tests, so there is none to compare.")
        return
    st.write(f"**{plain(difference_finding(compared).text)}**")
    show_chart(side_by_side(compared.head(_DRAWN), first, second), "differences")
    st.caption("The surest differences come first. Hollow dots mark one that may be noise.")
    meaning = "The chance that an event of the cause sets off the effect there."
    verdicts = compared["differs"].map({True: "yes", False: "no"})
    columns = {
        "source": "Cause",
        "target": "Effect",
        "first": number(first, "%.2f", meaning),
        "second": number(second, "%.2f", meaning),
        "q_value": number("q", "%.3f", "At 0.05 or less, the difference exceeds noise."),
        "differs": "Exceeds noise",
    }
    show_table(compared.assign(differs=verdicts), columns)
    download_table("Differences", compared, owner, "differences.csv")
