"""Generated cascades, one at a time as trees."""

import pandas as pd
import streamlit as st

from eventlens.charts.cascade import MOST_EVENTS, tree
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.cascades.stream import show_continuation
from eventlens.ui.chooser import choose_name
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table

_MOST_CASCADES = 10_000
_OF_A_STREAM = {"stream": "The stream’s continuation", "cascades": "What one event sets off"}


def show_tree(run: Run, events: pd.DataFrame, note: str) -> None:
    show_chart(tree(events, loaded.network(run).clock), "cascade")
    cut = f" These are the first {MOST_EVENTS} of {len(events):,} events."
    st.caption(
        f"Lines join each event to its cause, and a diamond has none. {note}"
        + (cut if len(events) > MOST_EVENTS else "")
    )


def browse(run: Run, cascades: pd.DataFrame, note: str, name: str, of: state.Owners) -> None:
    """Step through generated cascades, and download them all. Both count them from 1."""
    cascades = cascades.assign(sequence_id=cascades["sequence_id"] + 1)
    sizes = cascades.groupby("sequence_id").size()
    usual = int((sizes >= sizes.median()).idxmax())
    if name != "cascade":  # Older links use this name for continuations too.
        usual = min(max(state.value("cascade", usual), 1), len(sizes))
    chosen = st.number_input(
        f"Cascade, of {len(sizes):,}",
        width=220,
        help="Its sequence_id in the download. It starts at one of usual size or more.",
        **state.between(name, 1, len(sizes), usual, of=of),
    )
    show_tree(run, cascades[cascades["sequence_id"] == chosen], note)
    if cascades["time"].dtype.kind != "M":
        cascades = loaded.network(run).clock.with_unit(cascades, "time")
    download_table("All these cascades", cascades, run.name, "cascades.csv")


def choose_seed() -> int:
    meaning = "Another seed draws other events."
    return st.number_input("Seed", help=meaning, **state.between("seed", 0, 2**32 - 1, 0))


def show_generated(run: Run) -> None:
    network = loaded.network(run)
    draw = network.model.is_stream and st.segmented_control(
        "Draw",
        required=True,
        help="A stream has no cascades that start and end, so it is continued.",
        **state.one_of("draw", _OF_A_STREAM),
    )
    sources, counts, seeds = st.columns([2, 1, 1])
    with seeds:
        seed = choose_seed()
    if draw == "stream":
        show_continuation(run, seed, sources)
        return
    with sources:
        meaning, blank = "Where cascades start.", "Drawn as in the log"
        source = choose_name("Source", network.names, "source", meaning, blank=blank)
    if source is None and state.value("source", None):
        return
    count = counts.number_input(
        "Count", help="How many to draw.", **state.between("count", 1, _MOST_CASCADES, 20)
    )
    cascades = generated(run, count, source, seed)
    note = f"The cascades drawn have {len(cascades) / count:,.1f} events on average."
    browse(run, cascades, note, "cascade", ("source", "count", "seed"))


@st.cache_resource(max_entries=8, show_spinner="Generating", hash_funcs={Run: loaded.identity})
def generated(run: Run, count: int, source: str | None, seed: int) -> pd.DataFrame:
    return loaded.network(run).model.generate(count, source=source, seed=seed)
