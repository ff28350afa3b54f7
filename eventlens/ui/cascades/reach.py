"""The Reach tab: how far a cascade goes from each source, and what a removal would change."""

import pandas as pd
import streamlit as st

from eventlens.charts import cascades as charts
from eventlens.runs import Run
from eventlens.ui import session
from eventlens.ui.chooser import choose_names
from eventlens.ui.display import download_table, show_chart
from eventlens.ui.text import plain
from eventlens.wording import counted, listed
from lantern_core.results import EdgeCounts

_SOURCES = 12  # whose reach is shown by default
_OF_A_REMOVAL = ["reach_without", "low_without", "high_without"]


def show_reach(run: Run) -> None:
    """The tab on how far cascades go from each marker of `run`, also with some markers removed."""
    network = session.network(run)
    left, right = st.columns(2)
    with left:
        meaning, blank = "Where the simulated cascades start.", "Those that reach furthest"
        sources = choose_names("Sources", network.names, "sources", meaning, blank=blank)
    with right:
        meaning = "Simulate the same cascades again, as if these markers could not occur."
        removed = choose_names("Remove markers", network.names, "without", meaning, blank="None")
    table = _reach(run, sources, removed)
    if not sources:
        table = table[table["reach"] > 0]
    if table.empty:
        st.info("No marker was shown to trigger another, so there is no reach to simulate.")
        return
    if removed:
        st.write(plain(_effect_of_removal(table, removed)))
    else:
        table = table.drop(columns=_OF_A_REMOVAL)
        st.write(plain(_leader(table)))
    show_chart(charts.reach(table), "reach")
    st.caption(
        "Reach is how many other markers one event of the source sets off, directly or through "
        f"others. {_left_out(network.model.results.network)} The 95% intervals allow for the error "
        "of the edges and of the simulations, and their upper ends do follow those edges. It is "
        "the model’s estimate, not proof of cause."
    )
    download_table("These estimates", table, run.name, "reach.csv")


def _leader(table: pd.DataFrame) -> str:
    """The first source's reach, and how sure the order is."""
    first = table.iloc[0]
    if not first["reach"]:
        return f"No edge shows that {' or '.join(table['marker'])} triggers another marker."
    text = f"{first['marker']} reaches {_with_interval(first, '')}"
    if len(table) == 1:
        return f"{text}."
    text += ", and is clearly first." if first["settled"] else ", but none is clearly first."
    if doubtful := table.loc[~table["settled"] & (table["reach"] > 0), "marker"].tolist():
        return f"{text} These are too close to a later source to rank: {listed(doubtful)}."
    return f"{text} The order is clear throughout."


def _effect_of_removal(table: pd.DataFrame, removed: list[str]) -> str:
    """What the sources that remain lose. A removed source sets off nothing, so it is left out."""
    left, without = table[~table["marker"].isin(removed)], f"Without {listed(removed)}"
    if left.empty:
        return f"{without}, no source is left. Choose another source to see what it would lose."
    furthest = left.loc[left["reach_without"].idxmax()]
    reaches = f"reaches {_with_interval(furthest, '_without')}"
    if len(left) == 1:
        return (
            f"{without}, {furthest['marker']} {reaches}, against {furthest['reach']:,.2f} before."
        )
    before, after = left[["reach", "reach_without"]].mean()
    sources = f"{len(left)} sources" if len(left) == len(table) else f"{len(left)} other sources"
    return (
        f"{without}, the average reach of these {sources} goes from {before:,.2f} to "
        f"{after:,.2f}. The furthest of them is then {furthest['marker']}, which {reaches}."
    )


def _with_interval(source: pd.Series, case: str) -> str:
    low, reach, high = (source[name + case] for name in ("low", "reach", "high"))
    return f"{reach:,.2f} other markers (95% interval {low:,.2f} to {high:,.2f})"


def _left_out(edges: EdgeCounts) -> str:
    links = (
        f", nor the {counted(edges.together, 'link')} with no direction" if edges.together else ""
    )
    return f"Cascades do not follow edges that may be chance{links}, so the real reach may be more."


@st.cache_data(max_entries=32, show_spinner="Simulating", hash_funcs={Run: session.identity})
def _reach(run: Run, sources: list[str], removed: list[str]) -> pd.DataFrame:
    return session.network(run).model.rank_reach(sources or None, top=_SOURCES, without=removed)
