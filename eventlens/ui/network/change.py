"""Which edges appeared, vanished or changed, and each one's strength over time."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import leader_bars, side_by_side, strength_over_time
from eventlens.findings.events import (
    change_finding,
    difference_finding,
    direction_note,
    first_place,
    leader_finding,
)
from eventlens.runs import Run
from eventlens.runs.jobs.network import compare_runs
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import choose_rows, download_table, moment, number, show_chart, show_table
from eventlens.ui.network import parts
from eventlens.ui.session import distinct_names, home
from eventlens.ui.text import plain
from eventlens.wording import listed

# MERGED change
# Which edges appeared, vanished or changed, and each one's strength over time.

_PERIODS_CHANGE = 20
_NO_CLOCK = "All sequences of this log start at one time, so it has no earlier or later part."
_NO_LINKS = "No edge of this run passed the tests, so there is none to follow."
_STRENGTH = "The chance that an event of the cause sets off the effect."


def show_change(run: Run) -> None:
    if not parts.has_clock(run) or parts.strengths(run).edges.empty:
        st.info(_NO_LINKS if parts.has_clock(run) else _NO_CLOCK)
        return
    changes, over_time = _followed(run)
    st.write(f"**{plain(change_finding(changes).text)}**")
    columns = {
        "source": "Cause",
        "target": "Effect",
        "change": "Change",
        "change_time": moment("When", changes["change_time"]),
        "before": number("Before", "%.2f", _STRENGTH),
        "after": number("After", "%.2f", _STRENGTH),
        "change_q_value": number("q", "%.3f", "At 0.05 or less, the change exceeds noise."),
        "course": st.column_config.AreaChartColumn("Over time", y_min=0),
    }
    # The best cut of a steady edge has two sides too, but they say nothing.
    listed = changes.copy()
    listed.loc[changes["change"] == "", ["before", "after"]] = None
    listed["course"] = over_time["strength"].fillna(0).groupby(level=0).agg(list)
    ids = changes.index.astype("str")
    ticked = choose_rows(listed, columns, ids, "followed", height=min(38 + 35 * len(ids), 283))
    if ticked and ticked[0] not in ids:
        st.warning("The address asks for an edge that is not in this list, so the first is shown.")

    edge = changes.iloc[ids.get_loc(ticked[0]) if ticked and ticked[0] in ids else 0]
    st.subheader(plain(f"{edge['source']} → {edge['target']}"), anchor=False)
    show_chart(strength_over_time(over_time.loc[[edge.name]], edge), "strength")
    st.caption(
        "Tick an edge in the table to follow it. Each edge is tested for one change, at its "
        "likeliest time. A busier source, a storm or a daily rhythm is not a change."
    )
    with st.container(horizontal=True):
        download_table("Changes", changes, run.name, "changes.csv")
        download_table("Strengths over time", over_time, run.name, "strengths.csv")


@session.per_run
def _followed(run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The surest change first, and all times on the file's own clock."""
    strengths, local = parts.strengths(run), parts.periods(run).local
    changes = strengths.changes().sort_values("change_q_value", kind="stable")
    over_time = strengths.over_time(_PERIODS_CHANGE)
    return (
        changes.assign(change_time=local(changes["change_time"])),
        over_time.assign(start=local(over_time["start"]), end=local(over_time["end"])),
    )


# MERGED differences
# Which edges differ between two periods, two values of an attribute, or two runs.

_RUN = "Another run"
_REST = "All the rest"
_DRAWN_DIFFERENCES = 15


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


@session.per_run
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
    show_chart(side_by_side(compared.head(_DRAWN_DIFFERENCES), first, second), "differences")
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


# MERGED leaders
# The markers that set off the most, in the whole log and in each period or group.

_WHOLE = "The whole log"
_DRAWN_LEADERS = 12
_PERIODS_LEADERS, _VALUES = 8, 25  # in the overview
_COLUMNS = {
    "rank": number("Rank", "%d", "One more than the markers that are clearly ahead of it."),
    "marker": "Marker",
    "set_off": number("Set off", "%.1f", "Other markers’ events that it caused directly."),
    "set_off_low": number("At least", "%.1f", "The ends of a 95% interval."),
    "set_off_high": number("At most", "%.1f", "The ends of a 95% interval."),
    "events": number("Events", "localized"),
}
_STARTS = number("Came first", "%.1f", "Sequences that it opened. A tie is shared.")


def show_leaders(run: Run) -> None:
    left, right = st.columns([1, 3])
    ways = {_WHOLE: _WHOLE} | parts.ways_to_divide(run)
    way: Any = left.selectbox("Leaders of", **state.one_of("within", ways))
    with right:
        rows = _choose_rows(run, way)
    strengths = parts.strengths(run)
    together = not strengths.edges["significant"].all() and st.toggle(
        "Count links with no known direction too",
        help="Such markers come together. They may influence each other, or only share a cause.",
        **state.linked("undirected", False),
    )
    leaders = strengths.leaders(rows, together=together)
    st.write(f"**{plain(leader_finding(leaders).text)}**")
    if not together and (note := direction_note(strengths.edges)):
        st.caption(note)
    if len(drawn := leaders[leaders["set_off"] > 0].head(_DRAWN_LEADERS)):
        show_chart(leader_bars(drawn), "leaders")
    if way != _WHOLE:
        overview = _overview(run, way, together)
        columns = {
            "part": ways[way],
            "events": number("Events", "localized"),
            "leaders": st.column_config.TextColumn(
                "Who leads",
                width="large",
                help="Several share first place if they cannot be told apart.",
            ),
        }
        show_table(overview, columns)
        download_table("Who leads in each", overview, run.name, "leaders-by-part.csv")
    # What comes first in a stream is only where the export began.
    columns = _COLUMNS | ({} if session.network(run).model.is_stream else {"starts": _STARTS})
    show_table(leaders, columns)
    download_table("Leaders", leaders, run.name, "leaders.csv")


def _choose_rows(run: Run, way: str) -> np.ndarray | None:
    if way == _WHOLE:
        return None
    if way == parts.PERIOD:
        marks = parts.periods(run)
        return marks.rows(parts.choose_period(marks, marks.whole))
    column = way.removeprefix("column ")
    values, meaning = parts.attributes(run)[column], "The table below has the commonest values."
    value = choose_name("Value", values, "group", meaning, blank="All", of="within")
    return None if value is None else parts.rows_with(run, column, value)


@session.per_run
def _overview(run: Run, way: str, together: bool) -> pd.DataFrame:
    if way == parts.PERIOD:
        marks = parts.periods(run)
        masks = (
            (" to ".join(period), marks.rows(period)) for period in marks.split(_PERIODS_LEADERS)
        )
    else:
        column = way.removeprefix("column ")
        values = parts.attributes(run)[column][:_VALUES]
        masks = ((value, parts.rows_with(run, column, value)) for value in values)
    strengths = parts.strengths(run)
    return pd.DataFrame(
        {
            "part": name,
            "events": rows.sum(),
            "leaders": listed(first_place(strengths.leaders(rows, together=together)).tolist()),
        }
        for name, rows in masks
    )
