"""What to know before reading a run's network: an older check made it, or no edge passed."""

import streamlit as st

from eventlens.findings.advice import what_would_help
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.launch import rerun_with_changes
from eventlens.ui.text import plain
from eventlens.wording import counted, listed


def show_notes(run: Run) -> None:
    network = loaded.network(run)
    metrics = network.model.metrics
    if not network.tested:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                "**An older check made this run’s flags.** It compared the log with shuffled "
                "copies, and can mistake daily rhythms and bursts for edges.",
                width="stretch",
            )
            if st.button("Train it again", help="Today’s test gives each edge a q-value."):
                rerun_with_changes(run)
    if count := (topology := metrics.get("topology") or {}).get("unknown_count"):
        names = listed(topology["unknown"], count)
        st.caption(plain(f"The log lacks {counted(count, 'name')} of the topology: {names}."))
    if not metrics["network"]["significant"]:
        with st.expander("No edge passed the test. What would help", expanded=True):
            st.markdown("\n".join(f"- {plain(text)}" for text in _advice(run)))


@loaded.per_run
def _advice(run: Run) -> list[str]:
    metrics = loaded.network(run).model.metrics
    several_streams = metrics["log"].get("stream") and metrics["log"]["sequences"] > 1
    may_cross = bool(several_streams) and not metrics.get("topology")
    return what_would_help(loaded.data(run), metrics["network"].get("together", 0), may_cross)
