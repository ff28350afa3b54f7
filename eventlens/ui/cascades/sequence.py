"""A real sequence: its likely causes, and predictions at any cut beside what happened."""

import pandas as pd
import streamlit as st

from eventlens.charts.cascade import MOST_EVENTS
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.cascades.generated import show_tree
from eventlens.ui.chooser import choose_name
from eventlens.ui.tables import show_table, span
from eventlens.ui.text import plain
from eventlens.wording import counted, listed

_TOP = 10
_HISTORY = 2000  # events of a long sequence that the model is shown


def show_predictions(run: Run, events: pd.DataFrame) -> pd.DataFrame:
    """List what may follow `events`, and return the list."""
    network = loaded.network(run)
    guesses, clock = network.model.next(events, _TOP), network.clock
    waits = clock.spans(guesses["expected_time"] - events["time"].max())
    chance = st.column_config.ProgressColumn(
        "Chance", format="percent", min_value=0, max_value=1, width=105
    )
    columns = {"marker": "Predicted next", "probability": chance}
    is_shared = len(guesses) > 1 and waits.nunique() == 1
    own = {"wait": span("After", clock, "The expected wait, if this marker is the next one.")}
    show_table(guesses.assign(wait=waits), columns if is_shared else columns | own)
    if is_shared:
        st.caption(f"The expected wait is {clock.worded(waits.iloc[0])}, whichever comes.")
    return guesses


def show_real_sequence(run: Run) -> None:
    left, right = st.columns([1, 2])
    with left:
        meaning = "Held-out ones come first."
        name = choose_name("Sequence", loaded.sequences(run), "sequence", meaning)
    if name is None:
        return
    events = _events(run, name)
    with right:
        cut = _choose_cut(events["time"])
    if cut < len(events):
        _show_what_followed(run, events.iloc[max(cut - _HISTORY, 0) : cut], events.iloc[cut:])
    else:
        st.info("Nothing comes after this sequence’s first moment, so there is nothing to predict.")
    _show_causes(run, events, cut)


def _choose_cut(times: pd.Series) -> int:
    """Events that share a time have no order, so a cut never parts them."""
    last = int(times.searchsorted(times.iloc[-1]))
    first = int(times.searchsorted(times.iloc[0], "right"))
    if last <= first:
        return first
    meaning = "The model sees this many events, and predicts the next."
    control = state.between("cut", 1, len(times) - 1, first, of="sequence")
    asked = st.slider("Events seen", help=meaning, **control)
    cut = min(int(times.searchsorted(times.iloc[asked - 1], "right")), last)
    if cut != asked:
        st.caption(f"Events that share a time stay together, so the model sees {cut:,}.")
    return cut


def _show_what_followed(run: Run, seen: pd.DataFrame, rest: pd.DataFrame) -> None:
    clock = loaded.network(run).clock
    verdict, (left, right) = st.container(), st.columns([3, 2])
    with left:
        guesses = show_predictions(run, seen)
    shown = rest[rest["time"] <= rest["time"].head(_TOP).iloc[-1]].astype({"marker": str})
    moments = shown.groupby("time")["marker"].agg(sorted)
    waits = clock.spans(moments.index.to_series() - seen["time"].max())
    lines = (
        f"- After {clock.worded(wait)}: {plain(listed(markers))}"
        for wait, markers in zip(waits, moments, strict=True)
    )
    right.markdown("\n".join(["**What happened**", *lines]))

    first = moments.iloc[0]
    right_guesses = guesses[guesses["marker"].isin(first)]
    outcome = "not among the guesses"
    if len(right_guesses):
        marker, rank = right_guesses[["marker", "rank"]].iloc[0]
        outcome = f"{marker} is " * (len(first) > 1) + f"guess number {rank}"
    subject = f"{len(first):,} events came next, at one time and in no order"
    if len(first) == 1:
        subject = f"The next event was {first[0]}"
    verdict.write(plain(f"{subject}: {outcome}."))
    st.caption(
        "The final network is fitted on the whole log, this sequence too. "
        "For a fair test, see Prediction quality."
    )


def _show_causes(run: Run, events: pd.DataFrame, cut: int) -> None:
    """A long sequence is drawn around the cut, and explained by what came before."""
    start = max(min(cut - MOST_EVENTS // 2, len(events) - MOST_EVENTS), 0)
    earliest, model = max(start - _HISTORY, 0), loaded.network(run).model
    part = model.causes(events.iloc[earliest : start + MOST_EVENTS]).iloc[start - earliest :]
    parents = part["parent_event"] - (start - earliest)
    seen = part["time"] <= events["time"].iloc[cut - 1]
    note = "Percentages are the model’s chance of that cause. Blue events are those it has seen."
    if len(part) < len(events):
        note += (
            f" These are events {start + 1:,} to {start + len(part):,} of "
            f"{counted(len(events), 'event')}, and a cause may lie before them."
        )
    if model.topology is not None:
        note += " For causes in neighbouring sequences, see Incidents."
    show_tree(run, part.assign(parent_event=parents.where(parents >= 0), observed=seen), note)


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Run: loaded.identity})
def _events(run: Run, name: str) -> pd.DataFrame:
    log = loaded.data(run)
    return log[log["sequence_id"] == name].sort_values("time", kind="stable")
