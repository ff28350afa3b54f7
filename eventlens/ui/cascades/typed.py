"""A partial sequence that the user types, and how it may go on."""

import math

import pandas as pd
import streamlit as st

from eventlens.charts.bars import named_bars
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.cascades.generated import browse, choose_seed
from eventlens.ui.cascades.sequence import show_predictions
from eventlens.ui.figures import show_chart
from eventlens.ui.text import plain

_CONTINUATIONS = 100
_MOST_LINES = 200


def show_typed_sequence(run: Run) -> None:
    network = loaded.network(run)
    left, right = st.columns([3, 1])
    text = left.text_area(
        "Events so far",
        placeholder=f"{network.names[0]}, 0\n{network.names[-1]}, 1.5",
        help=f"One event a line: a marker, a comma, and its time in {network.clock.unit} since the "
        "start. Without a time, it comes one typical gap after the line above.",
        **state.linked("events", ""),
    )
    with right:
        seed = choose_seed()
    if not text.strip():
        st.info("Type one marker a line, with a comma and a time if you know it.")
        return

    events = parse_events(text, network)
    if unknown := [name for name in events["marker"].unique() if name not in network.names]:
        st.warning(plain(f"Not in the log, so they trigger nothing: {', '.join(unknown)}."))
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


def parse_events(text: str, network: loaded.Network) -> pd.DataFrame:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        raise ValueError(
            f"That is {len(lines):,} events, and the limit here is {_MOST_LINES}. "
            "For more, use the command “eventlens next”."
        )
    typical_gap = network.edges["delay"].head(1000).median()
    markers: list[str] = []
    times: list[float] = []
    for line in lines:
        marker, time = _split(line, network.names)
        markers.append(marker)
        times.append(time if time is not None else times[-1] + typical_gap if times else 0.0)
    moments = pd.Series(times) * network.clock.size
    if network.model.metrics["log"]["dated"]:
        moments = pd.Timestamp.today().normalize() + pd.to_timedelta(moments, unit="s")
    return pd.DataFrame({"sequence_id": "typed", "time": moments, "marker": markers})


def _split(line: str, names: pd.Index) -> tuple[str, float | None]:
    """The longest known name wins, so a name may hold commas and a time a decimal comma."""
    cuts = [place for place, letter in enumerate(line) if letter in ",;\t"]
    if line in names or not cuts:
        return line, None
    known = [place for place in reversed(cuts) if line[:place].strip() in names]
    timed = [place for place in cuts if math.isfinite(_number(line[place + 1 :]))]
    cut = (known or timed or cuts)[0]
    marker, written = line[:cut].strip(), line[cut + 1 :].strip()
    if not written:
        return marker, None
    if not math.isfinite(time := _number(written)):
        raise ValueError(f"In “{line}”, “{written}” is not a time. Write a marker, then a number.")
    return marker, time


def _number(text: str) -> float:
    return float(pd.to_numeric(text.strip().replace(",", "."), errors="coerce"))
