"""Which edges appeared, vanished or changed, and each one's strength over time."""

import pandas as pd
import streamlit as st

from eventlens.charts.strengths import strength_over_time
from eventlens.findings.streams import change_finding
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.figures import show_chart
from eventlens.ui.network import parts
from eventlens.ui.tables import choose_rows, download_table, moment, number
from eventlens.ui.text import plain

_PERIODS = 20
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


@loaded.per_run
def _followed(run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The surest change first, and all times on the file's own clock."""
    strengths, local = parts.strengths(run), parts.periods(run).local
    changes = strengths.changes().sort_values("change_q_value", kind="stable")
    over_time = strengths.over_time(_PERIODS)
    return (
        changes.assign(change_time=local(changes["change_time"])),
        over_time.assign(start=local(over_time["start"]), end=local(over_time["end"])),
    )
