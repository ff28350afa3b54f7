"""The controls that choose which edges the graph, the table and the matrix show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.selection import ranked, strongest
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.network.parts import edges_in_period

_RANKINGS = {"Evidence in the log": "score", "The generator’s view": "generator_score"}
_CANDIDATES_PER_MARKER = 2


@dataclass(frozen=True)
class Choice:
    pool: pd.DataFrame  # what the slider runs over
    edges: pd.DataFrame  # what it has chosen


def choose_edges(run: Run) -> Choice:
    """It opens on the edges that trigger and a few links, or else on the best candidates."""
    network = loaded.network(run)
    counts, markers = network.model.metrics["network"], len(network.names)
    significant = counts["significant"]
    slider, more = st.columns([2, 1], vertical_alignment="bottom")
    with more.popover("Filters", icon=":material/filter_list:", width="stretch"):
        together = counts.get("together") and st.toggle(
            "Include links with no direction",
            help="“Together”: the two markers are linked, but nothing shows which sets off which.",
            **state.linked("together", True),
        )
        everything = not significant or st.toggle(
            "Include edges that may be chance",
            help="Candidates that did not pass the test. They are drawn dashed.",
            **state.linked("all", False),
        )
        per_marker = st.number_input(
            "Top K per marker",
            value=None,
            placeholder="No limit",
            help="Keep only each marker’s K strongest effects.",
            **state.between("top", 1, None, None),
        )
        ranking: Any = st.radio(
            "Rank by",
            help="Evidence is how much worse the log would be explained without the edge. "
            "The generator’s view is the number of events that it attributes to the edge.",
            **state.one_of("rank", list(_RANKINGS)),
        )
    standings = ("triggers", *["together"] * bool(together), *["candidate"] * everything)
    pool = _pool(run, _RANKINGS[ranking], standings)
    count: Any = len(pool)
    if count > 1:
        name, kind, start = "edges", "linked" if together else "significant", significant + markers
        if everything:
            name, kind = "candidates", "candidate"
            start = 2 * significant or _CANDIDATES_PER_MARKER * markers
        start = min(start, count)
        asked = state.value(name, start, lambda it: type(it) is int and 1 <= it <= count)
        count = slider.select_slider(
            f"Strongest {kind} edges",
            _steps(count, start, asked),
            help="How many edges to keep, from the strongest down. Those that trigger come first.",
            **state.control(name, start, asked, "together"),
        )
    return Choice(pool, edges_in_period(run, strongest(pool, count, per_marker)))


def _steps(count: int, *others: int) -> list[int]:
    """Every number up to 100, then round numbers, so that the slider is fine at both ends."""
    rounded = {int(float(f"{step:.2g}")) for step in np.geomspace(100, max(count, 100), 80)}
    return sorted(step for step in {*range(1, 100), *rounded, *others, count} if step <= count)


@st.cache_resource(max_entries=6, show_spinner=False, hash_funcs={Run: loaded.identity})
def _pool(run: Run, by: str, standings: tuple[str, ...]) -> pd.DataFrame:
    return ranked(loaded.network(run).edges, by, standings)
