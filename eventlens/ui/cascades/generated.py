"""Generated cascades: one at a time as trees, and many beside the real ones."""

import pandas as pd
import streamlit as st

from eventlens.charts import sequences
from eventlens.charts.cascade import MOST_EVENTS, tree
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table, number, show_table

_MOST_CASCADES = 10_000
_EVENTS_COMPARED = 20_000


def show_tree(run: Run, events: pd.DataFrame, note: str) -> None:
    show_chart(tree(events, loaded.network(run).clock), "cascade")
    cut = f" These are the first {MOST_EVENTS} of {len(events):,} events."
    st.caption(
        f"Lines join each event to its cause, and a diamond has none. {note}"
        + (cut if len(events) > MOST_EVENTS else "")
    )


def browse(run: Run, cascades: pd.DataFrame, note: str, name: str, of: state.Owners) -> None:
    """Step through generated cascades, and download them all."""
    sizes = cascades.groupby("sequence_id").size()
    ids, usual = sizes.index, 1 + int((sizes >= sizes.median()).argmax())
    if name != "cascade":  # Older links use this name for continuations too.
        usual = min(max(state.value("cascade", usual), 1), len(ids))
    position = st.number_input(
        f"Cascade, of {len(ids):,}",
        width=220,
        help="Step through the cascades that were drawn. It starts at one of usual size or more.",
        **state.between(name, 1, len(ids), usual, of=of),
    )
    show_tree(run, cascades[cascades["sequence_id"] == ids[position - 1]], note)
    download_table("All these cascades", cascades, run.name, "cascades.csv")


def choose_seed() -> int:
    meaning = "Another seed draws other cascades."
    return st.number_input("Seed", help=meaning, **state.between("seed", 0, 2**32 - 1, 0))


def show_generated(run: Run) -> None:
    network = loaded.network(run)
    sources, counts, seeds = st.columns([2, 1, 1])
    with sources:
        source = choose_name(
            "Source", network.names, "source", "Where cascades start.", blank="Drawn as in the log"
        )
    count = counts.number_input(
        "Count", help="How many to draw.", **state.between("count", 1, _MOST_CASCADES, 20)
    )
    with seeds:
        seed = choose_seed()
    cascades = _generated(run, count, source, seed)
    note = f"These cascades have {len(cascades) / count:,.1f} events on average."
    browse(run, cascades, note, "cascade", ("source", "count", "seed"))


def show_realism(run: Run) -> None:
    network, real = loaded.network(run), loaded.held_out_log(run)
    log = network.model.metrics["log"]
    count = max(20, round(_EVENTS_COMPARED * log["sequences"] / log["events"]))
    logs = {"Real, held out": real, "Generated": _generated(run, count, None, 0)}
    left, right = st.columns(2)
    with left:
        show_chart(sequences.sizes(logs), "sizes")
    with right:
        show_chart(sequences.gaps(logs, network.clock), "gaps")

    realism = network.model.metrics["realism"]
    rows = [
        (name, realism[f"{prefix}size_ks"], realism[f"{prefix}gap_ks"])
        for name, prefix in (("This model", ""), ("Simple baseline", "baseline_"))
    ]
    meaning = "Kolmogorov-Smirnov distance from held-out sequences: 0 is the same, 1 is no overlap."
    columns = {
        "from": "Cascades from",
        "sizes": number("Distance in sizes", "%.3f", meaning),
        "gaps": number("Distance in gaps", "%.3f", meaning),
    }
    show_table(pd.DataFrame(rows, columns=list(columns)), columns)
    st.caption(meaning)
    show_chart(sequences.marker_shares(logs), "marker-shares")


@st.cache_resource(max_entries=8, show_spinner="Generating", hash_funcs={Run: loaded.identity})
def _generated(run: Run, count: int, source: str | None, seed: int) -> pd.DataFrame:
    return loaded.network(run).model.generate(count, source=source, seed=seed)
