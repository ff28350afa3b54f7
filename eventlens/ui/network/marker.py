"""One marker: its causes, its effects, and the sequences behind an edge."""

import pandas as pd
import streamlit as st

from eventlens.evidence import examples
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.network.choice import FILTERS
from eventlens.ui.network.listings import edge_figures
from eventlens.ui.tables import number, show_table
from eventlens.ui.text import plain

_MOST_EDGES_LISTED = 200


def show_marker(run: Run, edges: pd.DataFrame, focus: int) -> None:
    network = loaded.network(run)
    st.subheader(plain(network.names[focus]), anchor=False)
    causes, effects = edges[edges["head"] == focus], edges[edges["tail"] == focus]
    sides = (("Causes", causes, "source"), ("Effects", effects, "target"))
    for column, (title, rows, other) in zip(st.columns(2), sides, strict=True):
        with column:
            st.write(f"**{title}** ({len(rows):,})")
            if len(rows):
                show_table(rows, {other: "Marker"} | edge_figures(network))
            else:
                st.caption("None among the chosen edges.")

    own = pd.concat([causes, effects]).nlargest(_MOST_EDGES_LISTED, "strength")
    pairs = {f"{row.source} → {row.target}": (row.source, row.target) for row in own.itertuples()}
    edge = st.selectbox(
        "Example sequences behind an edge",
        index=None,
        placeholder="Choose an edge",
        help="Sequences of the log in which the model sees this edge at work.",
        **state.one_of("edge", list(pairs), None, of=("marker", *FILTERS)),
    )
    if edge:
        _show_examples(run, *pairs[edge])


def _show_examples(run: Run, source: str, target: str) -> None:
    network = loaded.network(run)
    found = examples(network.model, loaded.data(run), source, target)
    columns = {
        "sequence_id": "Sequence",
        "delay": number(f"Delay ({network.clock.unit})", "%.3g"),
        "probability": number(
            "Chance", "percent", "That the edge caused it, where it is the likeliest cause."
        ),
        "excerpt": st.column_config.TextColumn("From cause to effect", width="large"),
    }
    show_table(found.assign(delay=network.clock.spans(found["delay"])), columns)
