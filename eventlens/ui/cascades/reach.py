"""How far cascades go from each source, and what changes when markers are removed."""

import pandas as pd
import streamlit as st

from eventlens.charts.sequences import reach
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.chooser import choose_names
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table

_SOURCES = 12
_EVENTS_SIMULATED = 1200  # for each source
_FEWEST_CASCADES = 30


def show_reach(run: Run) -> None:
    network = loaded.network(run)
    left, right = st.columns(2)
    with left:
        meaning, blank = "Where the simulated cascades start.", f"The {_SOURCES} most influential"
        sources = choose_names("Sources", network.names, "sources", meaning, blank=blank)
    with right:
        meaning = "Simulate as if these markers could not occur."
        removed = choose_names("Remove markers", network.names, "without", meaning, blank="None")
    sources = [name for name in sources or network.names[:_SOURCES] if name not in removed]
    if not sources:
        st.info("Every source is removed. Choose another source.")
        return
    estimates = {"As it is": _reach(run, sources, [])}
    if removed:
        estimates["With markers removed"] = _reach(run, sources, removed)
        before, after = (table["reach"].mean() for table in estimates.values())
        st.write(f"Removing them takes the average reach from {before:,.1f} to {after:,.1f}.")
    show_chart(reach(estimates), "reach")
    st.caption(
        "Reach is how many other markers a cascade from the source touches, with a 95% interval "
        "for the simulation. It is the model’s estimate, not proof of cause."
    )
    table = pd.concat(estimates, names=["case", None]).reset_index("case")
    download_table("These estimates", table, run.name, "reach.csv")


@st.cache_data(max_entries=32, show_spinner="Simulating", hash_funcs={Run: loaded.identity})
def _reach(run: Run, sources: list[str], removed: list[str]) -> pd.DataFrame:
    model = loaded.network(run).model
    length = model.metrics["log"]["events"] / model.metrics["log"]["sequences"]
    count = max(_FEWEST_CASCADES, round(_EVENTS_SIMULATED / length))
    return model.reach(sources, without=removed, count=count)
