"""The markers that set off the most, in the whole log and in each period or group."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.strengths import leader_bars
from eventlens.findings.streams import direction_note, first_place, leader_finding
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.figures import show_chart
from eventlens.ui.network import parts
from eventlens.ui.tables import download_table, number, show_table
from eventlens.ui.text import plain
from eventlens.wording import listed

_WHOLE = "The whole log"
_DRAWN = 12
_PERIODS, _VALUES = 8, 25  # in the overview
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
    if len(drawn := leaders[leaders["set_off"] > 0].head(_DRAWN)):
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
    columns = _COLUMNS | ({} if loaded.network(run).model.is_stream else {"starts": _STARTS})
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


@loaded.per_run
def _overview(run: Run, way: str, together: bool) -> pd.DataFrame:
    if way == parts.PERIOD:
        marks = parts.periods(run)
        masks = ((" to ".join(period), marks.rows(period)) for period in marks.split(_PERIODS))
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
