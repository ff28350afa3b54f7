"""How far cascades go from each source, and what changes when markers are removed."""

import pandas as pd
import streamlit as st

from eventlens.charts.sequences import reach
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.chooser import choose_names
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table
from eventlens.ui.text import plain
from eventlens.wording import listed

_SOURCES = 12


def show_reach(run: Run) -> None:
    network = loaded.network(run)
    left, right = st.columns(2)
    with left:
        meaning, blank = "Where the simulated cascades start.", "Those that reach furthest"
        sources = choose_names("Sources", network.names, "sources", meaning, blank=blank)
    with right:
        meaning = "Simulate as if these markers could not occur."
        removed = choose_names("Remove markers", network.names, "without", meaning, blank="None")
    table = _reach(run, sources, removed)
    if removed:
        before, after = table[["reach", "reach_without"]].mean()
        st.write(f"Removing them takes the average reach from {before:,.2f} to {after:,.2f}.")
    else:
        table = table.drop(columns="reach_without")
    st.write(plain(_certainty(table)))
    show_chart(reach(table), "reach")
    st.caption(
        "Reach is how many other markers a cascade from the source touches, with a 95% interval "
        f"from {table['simulations'].min():,} simulations or more. It is the model’s estimate, "
        "not proof of cause."
    )
    download_table("These estimates", table, run.name, "reach.csv")


def _certainty(table: pd.DataFrame) -> str:
    doubtful = table.loc[~table["settled"], "marker"].tolist()
    if not doubtful:
        return "The order is stable: more simulations would not change it."
    if len(doubtful) == len(table):
        return "The order is not stable: each source is too close to the next to rank them."
    first = table.iloc[0]
    lead = f"{first['marker']} is clearly first" if first["settled"] else "None is clearly first"
    return (
        f"{lead}. The order is not stable where a source is close to the next: {listed(doubtful)}."
    )


@st.cache_data(max_entries=32, show_spinner="Simulating", hash_funcs={Run: loaded.identity})
def _reach(run: Run, sources: list[str], removed: list[str]) -> pd.DataFrame:
    return loaded.network(run).model.rank_reach(sources or None, top=_SOURCES, without=removed)
