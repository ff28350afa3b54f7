"""A real sequence: its likely causes, and predictions at any cut beside what happened."""

import pandas as pd
import streamlit as st

from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.cascades.generated import show_tree
from eventlens.ui.chooser import choose_name
from eventlens.ui.tables import number, show_table
from eventlens.ui.text import plain

_TOP = 10


def show_predictions(run: Run, events: pd.DataFrame) -> pd.DataFrame:
    """List what may follow `events`, and return the list."""
    network = loaded.network(run)
    guesses = network.model.next(events, _TOP)
    chance = st.column_config.ProgressColumn("Chance", format="percent", min_value=0, max_value=1)
    columns = {"marker": "Predicted next", "probability": chance}
    _show_waits(network, guesses, guesses["expected_time"] - events["time"].max(), columns)
    return guesses


def _show_waits(
    network: loaded.Network, rows: pd.DataFrame, waits: pd.Series, columns: dict
) -> None:
    heading = number(f"After ({network.clock.unit})", "%.3g")
    show_table(rows.assign(wait=network.clock.spans(waits)), columns | {"wait": heading})


def show_real_sequence(run: Run) -> None:
    network, log = loaded.network(run), loaded.data(run)
    name = choose_name("Sequence", loaded.sequences(run), "sequence", "Held-out ones come first.")
    if name is None:
        return
    events = network.model.causes(log[log["sequence_id"] == name])
    show_tree(run, events, "Percentages are the chance of that cause: the model’s estimate.")
    if len(events) < 2:
        st.info("This sequence has a single event, so there is nothing to predict.")
        return

    cut = 1
    if len(events) > 2:
        meaning = "The model sees this many events, and predicts the next."
        control = state.between("cut", 1, len(events) - 1, 1, of="sequence")
        cut = st.slider("Events seen", help=meaning, **control)
    seen, rest = events.iloc[:cut], events.iloc[cut : cut + _TOP]
    left, right = st.columns([3, 2])
    with left:
        guesses = show_predictions(run, seen[["sequence_id", "time", "marker"]])
    with right:
        _show_waits(network, rest, rest["time"] - seen["time"].max(), {"marker": "What happened"})
    actual = rest["marker"].iloc[0]
    ranks = guesses.loc[guesses["marker"] == actual, "rank"]
    outcome = f"guess number {ranks.iloc[0]}" if len(ranks) else f"not among the {_TOP} guesses"
    st.write(plain(f"The next event was {actual}: {outcome}."))
    st.caption(
        "The final network is fitted on every sequence, this one too. "
        "For a fair test, see Prediction quality."
    )
