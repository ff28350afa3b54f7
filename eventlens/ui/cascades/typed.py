"""A partial sequence that the user types, and how it may go on."""

import streamlit as st

from eventlens.charts.bars import named_bars
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.cascades.generated import browse, choose_seed
from eventlens.ui.cascades.parsing import parse_events
from eventlens.ui.cascades.sequence import show_predictions
from eventlens.ui.figures import show_chart
from eventlens.ui.text import plain
from eventlens.wording import listed, percent

_CONTINUATIONS = 100


def show_typed_sequence(run: Run) -> None:
    network = loaded.network(run)
    left, right = st.columns([3, 1])
    text = left.text_area(
        "Events so far",
        placeholder=f"{network.names[0]}, 0\n{network.names[-1]}, 1.5",
        help=f"One event a line: a marker, a comma, and its time in {network.clock.unit} since the "
        f"start{', or a date such as 2026-03-31 18:30' * network.clock.dated}. "
        "Without a time, it comes one typical gap after the line above.",
        **state.linked("events", ""),
    )
    with right:
        seed = choose_seed()
    if not text.strip():
        st.info("Type one marker a line, with a comma and a time if you know it.")
        return

    delays = network.edges["delay"].head(1000).dropna()
    typical_gap = delays.median() if len(delays) else 1.0
    events = parse_events(text, network.names, network.clock, typical_gap, loaded.data(run))
    if unknown := [name for name in events["marker"].unique() if name not in network.names]:
        share = percent(network.model.unknown_share(events))
        text = f"{share} of these events are not in the log, so they trigger nothing"
        st.warning(plain(f"{text}: {listed(unknown)}."))
    futures = network.model.continue_sequence(events, _CONTINUATIONS, seed=seed)
    later = futures[~futures["observed"]].drop_duplicates(["sequence_id", "marker"])
    shares = later["marker"].astype(str).value_counts().head(10) / _CONTINUATIONS
    left, right = st.columns(2)
    with left:
        show_predictions(run, events)
    title = f"Share of {_CONTINUATIONS} continuations that reach it"
    with right:
        show_chart(named_bars(shares.to_frame(), title, percent=True), "continuations")
    note = "Blue events are yours, and orange ones are generated."
    browse(run, futures, note, "continuation", ("events", "seed"))
