"""The controls that choose which edges the graph, the table and the matrix show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.selection import ranked, strongest
from eventlens.runs import Run
from eventlens.ui import loaded, state

FILTERS = ("edges", "candidates", "all", "top", "rank")  # their names in the address
_RANKINGS = {"Evidence in the log": "score", "The generator’s view": "generator_score"}
_CANDIDATES_PER_MARKER = 2


@dataclass(frozen=True)
class Choice:
    pool: pd.DataFrame  # what the slider runs over
    edges: pd.DataFrame  # what it has chosen


def choose_edges(run: Run) -> Choice:
    network = loaded.network(run)
    significant = network.model.metrics["network"]["significant"]
    slider, more = st.columns([3, 1], vertical_alignment="bottom")
    with more.popover("Filters", icon=":material/filter_list:", width="stretch"):
        everything = st.toggle(
            "Include edges that may be chance",
            disabled=not significant,
            help="An edge is significant when shuffled copies of the log rarely give one as "
            "strong. That rules out chance, not a cause that both markers share.",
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
    only_significant = bool(significant) and not everything
    pool = _pool(run, _RANKINGS[ranking], only_significant)
    count: Any = len(pool)
    if count > 1:
        start = significant or _CANDIDATES_PER_MARKER * len(network.names)
        start = min(start if only_significant else 2 * start if significant else start, count)
        name, kind = ("edges", "significant") if only_significant else ("candidates", "candidate")
        meaning = "How many edges to keep, from the strongest down."
        control = state.one_of(name, _steps(count, start), start)
        count = slider.select_slider(f"Strongest {kind} edges", help=meaning, **control)
    return Choice(pool, strongest(pool, count, per_marker))


def _steps(count: int, start: int) -> list[int]:
    """Every number up to 100, then round numbers, so that the slider is fine at both ends."""
    rounded = {int(float(f"{step:.2g}")) for step in np.geomspace(100, max(count, 100), 80)}
    return sorted(step for step in {*range(1, 100), *rounded, start, count} if step <= count)


@st.cache_resource(max_entries=6, show_spinner=False, hash_funcs={Run: loaded.identity})
def _pool(run: Run, by: str, only_significant: bool) -> pd.DataFrame:
    return ranked(loaded.network(run).edges, by, only_significant)
