"""The network in parts of a log: what changed over time, what differs, and which markers lead."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import leader_bars, side_by_side, strength_over_time
from eventlens.charts.network.selection import changes_in_order, edge_labels
from eventlens.findings import event_tables as tables
from eventlens.findings.events import (
    change_finding,
    difference_finding,
    direction_note,
    first_place,
    leader_finding,
)
from eventlens.periods import with_file_clock
from eventlens.runs import Run
from eventlens.runs.jobs.network import ranked_markers
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import choose_rows, download_table, moment, show_chart, show_table
from eventlens.ui.network import parts
from eventlens.ui.session import distinct_names, home
from eventlens.ui.text import plain
from eventlens.wording import Column, listed
from lantern_core import compare_networks

_RUN, _REST, _WHOLE = "Another run", "All the rest", "The whole log"
_PERIODS_FOLLOWED = 20  # over which an edge's strength is drawn
_DRAWN_DIFFERENCES, _DRAWN_LEADERS = 15, 12
_OVERVIEW_PERIODS, _OVERVIEW_VALUES = 8, 25  # in the table of who leads where

_LEADER_COLUMNS = {
    "rank": Column("Rank", "d", "One more than the markers that are clearly ahead of it."),
    "marker": Column("Marker"),
    "set_off": Column("Set off", ",.1f", "Other markers’ events that it caused directly."),
    "set_off_low": Column("At least", ",.1f", "The ends of a 95% interval."),
    "set_off_high": Column("At most", ",.1f", "The ends of a 95% interval."),
    "events": Column("Events", ",d"),
    "starts": Column("Came first", ",.1f", "Sequences that it opened. A tie is shared."),
}
_LEADER_FILE = ["marker", "rank", "set_off", "set_off_low", "set_off_high", "events", "starts"]


def show_change(run: Run) -> None:
    """The Change tab of a `run`: which edges appeared, vanished or changed, and when."""
    if not parts.has_clock(run):
        st.info("All sequences of this log start at one time, so it has no earlier or later part.")
        return
    if parts.strengths(run).edges.empty:
        st.info("No edge of this run passed the tests, so there is none to follow.")
        return
    changes_in_utc, over_time_in_utc = _followed(run)
    local = parts.periods(run).local
    changes = changes_in_utc.assign(change_time=local(changes_in_utc["change_time"]))
    over_time = over_time_in_utc.assign(
        **{it: local(over_time_in_utc[it]) for it in ("start", "end")}
    )
    st.write(f"**{plain(change_finding(changes).text)}**")
    columns: dict[str, Any] = tables.ends(changes) | tables.CHANGE_COLUMNS
    columns["change_time"] = moment(columns["change_time"].label, changes["change_time"])
    columns["course"] = st.column_config.AreaChartColumn("Over time", y_min=0)
    # The best cut of a steady edge has two sides too, but they say nothing.
    table = changes.copy()
    table.loc[changes["change"] == "", ["before", "after"]] = None
    table["course"] = over_time["strength"].fillna(0).groupby(level=0).agg(list)
    ids = changes.index.astype("str")
    ticked = choose_rows(table, columns, ids, "followed", height=min(38 + 35 * len(ids), 283))
    if ticked and ticked[0] not in ids:
        st.warning("The address asks for an edge that is not in this list, so the first is shown.")

    place = ids.get_loc(ticked[0]) if ticked and ticked[0] in ids else 0
    edge = changes.iloc[place]
    st.subheader(plain(edge_labels(changes.iloc[[place]])[0]), anchor=False)
    show_chart(strength_over_time(over_time.loc[[edge.name]], edge), "strength")
    st.caption(
        "Tick an edge in the table to follow it. Each edge is tested for one change, at its "
        "likeliest time. A busier source, a storm or a daily rhythm is not a change."
    )
    with st.container(horizontal=True):
        log = session.data(run)
        file = with_file_clock(changes_in_utc.drop(columns="standing"), log, "change_time")
        download_table("Changes", file, run.name, "changes.csv")
        file = with_file_clock(over_time_in_utc, log, "start", "end")
        download_table("Strengths over time", file, run.name, "strengths.csv")


def show_differences(run: Run) -> None:
    """The Compare tab of a `run`: its edges in two periods, two groups, or two runs."""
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
        _show_compared(parts.strengths(run).compare(*masks), *names, [run])


def show_run_differences(first: Run, second: Run) -> None:
    """Which edges differ between a `first` and a `second` finished run on event logs."""
    try:
        compared = _compared(first, second)
    except ValueError as error:
        st.info(plain(f"Their edges cannot be compared. {error}"))
    else:
        names = distinct_names([first, second])
        st.caption("An edge that passes the tests in one run only is not in itself a difference.")
        _show_compared(compared, names[first.id], names[second.id], [first, second])


def show_leaders(run: Run) -> None:
    """The Leaders tab of a `run`: the markers that set off the most, overall and in each part."""
    left, right = st.columns([1, 3])
    ways = {_WHOLE: _WHOLE} | parts.ways_to_divide(run)
    way: Any = left.selectbox("Leaders of", **state.one_of("within", ways))
    with right:
        rows = _choose_rows(run, way)
    network = session.network(run)
    linked = network.edges.loc[network.edges["relation"] != "", ["significant"]]
    together = not linked["significant"].all() and st.toggle(
        "Count links with no known direction too",
        help="Such markers come together. They may influence each other, or only share a cause.",
        **state.linked("undirected", False),
    )
    if rows is None and not together and network.tested:  # The fit has counted these already.
        leaders = ranked_markers(network.model)[_LEADER_FILE]
    else:
        leaders = parts.strengths(run).leaders(rows, together=together)
    st.write(f"**{plain(leader_finding(leaders).text)}**")
    if not together and (note := direction_note(linked)):
        st.caption(note)
    if len(drawn := leaders[leaders["set_off"] > 0].head(_DRAWN_LEADERS)):
        show_chart(leader_bars(drawn), "leaders")
    if way != _WHOLE:
        overview = _overview(run, way, together)
        columns = {
            "part": ways[way],
            "events": Column("Events", ",d"),
            "leaders": st.column_config.TextColumn(
                "Who leads",
                width="large",
                help="Several share first place if they cannot be told apart.",
            ),
        }
        show_table(overview, columns)
        download_table("Who leads in each", overview, run.name, "leaders-by-part.csv")
    columns = dict(_LEADER_COLUMNS)
    if network.model.is_stream:  # What comes first is only where the export began.
        del columns["starts"]
    show_table(leaders, columns)
    download_table("Leaders", leaders, run.name, "leaders.csv")


@session.per_run
def _followed(run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The changes, the surest first, and the strengths over time. Times are the log's."""
    strengths = parts.strengths(run)
    changes = tables.with_relations(changes_in_order(strengths))
    return changes, strengths.over_time(_PERIODS_FOLLOWED).join(changes["relation"])


@session.per_run
def _compared(first: Run, second: Run) -> pd.DataFrame:
    one, other = session.network(first).model, session.network(second).model
    return compare_networks(one, session.data(first), other, session.data(second))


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


def _show_compared(compared: pd.DataFrame, first: str, second: str, runs: list[Run]) -> None:
    """An edge has a direction if it triggers in any of the `runs`."""
    if compared.empty:
        st.info("No edge passed the tests, so there is none to compare.")
        return
    ends = ["source", "target"]
    triggers = pd.concat([session.network(run).edges.query("significant")[ends] for run in runs])
    directed = pd.MultiIndex.from_frame(compared[ends]).isin(pd.MultiIndex.from_frame(triggers))
    compared = compared.assign(standing=np.where(directed, "triggers", "together"))
    compared = tables.with_relations(compared)
    st.write(f"**{plain(difference_finding(compared).text)}**")
    show_chart(side_by_side(compared.head(_DRAWN_DIFFERENCES), first, second), "differences")
    st.caption("The surest differences come first. Hollow dots mark one that may be noise.")
    columns = tables.ends(compared) | {
        "first": Column(first, ".2f", tables.STRENGTH),
        "second": Column(second, ".2f", tables.STRENGTH),
        "q_value": Column("q", tables.q_value, "At 0.05 or less, the difference exceeds noise."),
        "differs": Column("Exceeds noise"),
    }
    show_table(compared.assign(differs=np.where(compared["differs"], "yes", "no")), columns)
    sides = {"first": f"strength ({first})", "second": f"strength ({second})"}
    file = compared.drop(columns="standing").rename(columns=sides)
    download_table("Differences", file, runs[0].name, "differences.csv")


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
            (" to ".join(period), marks.rows(period)) for period in marks.split(_OVERVIEW_PERIODS)
        )
    else:
        column = way.removeprefix("column ")
        values = parts.attributes(run)[column][:_OVERVIEW_VALUES]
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
