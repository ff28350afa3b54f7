"""The tabs for one sequence, real or typed: what explains it, and what may follow."""

import math
from datetime import timezone
from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts import cascades as charts
from eventlens.charts.clock import Clock
from eventlens.charts.theme import named_bars
from eventlens.intake.clock import OFFSET, local_times, read_time, typed
from eventlens.runs import Run
from eventlens.ui import session, state
from eventlens.ui.cascades.generated import browse, choose_seed, show_tree
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import show_chart, show_table, span
from eventlens.ui.text import plain
from eventlens.wording import counted, listed, percent

_TOP = 10  # predictions that are listed
_HISTORY = 2000  # events of a long sequence that the model is shown
_CONTINUATIONS = 100

_MOST_LINES = 200
_FURTHEST = 3e9  # seconds from the first event, which is about a century


def show_real_sequence(run: Run) -> None:
    """The tab for one sequence of `run`: its likely causes, and predictions at any cut beside what
    happened."""
    left, right = st.columns([1, 2])
    with left:
        meaning = "Held-out ones come first."
        name = choose_name("Sequence", session.sequences(run), "sequence", meaning)
    if name is None:
        return
    events = _events(run, name)
    ordered_ties = session.network(run).model.results.log.ordered_ties
    with right:
        cut = _choose_cut(events["time"], ordered_ties)
    _show_what_followed(run, events.iloc[max(cut - _HISTORY, 0) : cut], events.iloc[cut:])
    _show_causes(run, events, cut)


def _choose_cut(times: pd.Series, ordered_ties: bool) -> int:
    """A cut parts events that share a time only if their order is real."""

    def whole_moments(count: int) -> int:
        return count if ordered_ties else int(times.searchsorted(times.iloc[count - 1], "right"))

    if (first := whole_moments(1)) == len(times):
        return first
    meaning = "The model sees this many events, and predicts the next."
    control = state.between("cut", 1, len(times), first, of="sequence")
    asked = st.slider("Events seen", help=meaning, **control)
    if (cut := whole_moments(asked)) != asked:
        st.caption(f"Events that share a time stay together, so the model sees {cut:,}.")
    return cut


def _show_what_followed(run: Run, seen: pd.DataFrame, rest: pd.DataFrame) -> None:
    network = session.network(run)
    verdict, (left, right) = st.container(), st.columns([3, 2])
    with left:
        predicted = _show_predictions(run, seen)
    lines = ["- Nothing more, up to the end of the log"]
    if len(rest):
        shown = rest[rest["time"] <= rest["time"].head(_TOP).iloc[-1]].astype({"marker": str})
        ordered_ties = network.model.results.log.ordered_ties
        moments = shown.groupby("time")["marker"].agg(list if ordered_ties else sorted)
        waits = network.clock.spans(moments.index.to_series() - seen["time"].max())
        lines = [
            f"- After {network.clock.worded(wait)}: {plain(listed(markers))}"
            for wait, markers in zip(waits, moments, strict=True)
        ]
        came = moments.iloc[0][:1] if ordered_ties else moments.iloc[0]
        verdict.write(plain(_outcome(predicted, came)))
    right.markdown("\n".join(["**What happened**", *lines]))
    st.caption(
        "The final network is fitted on the whole log, this sequence too. "
        "For a fair test, see Prediction quality."
    )


def _outcome(predicted: pd.DataFrame, came: list[str]) -> str:
    """Where the markers that `came` next stand among those `predicted`."""
    came_true = predicted[predicted["marker"].isin(came)]
    outcome = "not among the guesses"
    if len(came_true):
        marker, rank = came_true[["marker", "rank"]].iloc[0]
        outcome = f"{marker} is guess number {rank}" if len(came) > 1 else f"guess number {rank}"
    if len(came) == 1:
        return f"The next event was {came[0]}: {outcome}."
    return f"{len(came):,} events came next, at one time and in no order: {outcome}."


def _show_predictions(run: Run, events: pd.DataFrame) -> pd.DataFrame:
    """List what may follow `events`, and return the list."""
    network = session.network(run)
    predicted = network.model.next(events, _TOP)
    if predicted.empty:
        st.write("This sequence has had every marker, and none comes twice, so it ends here.")
        return predicted
    may_end = not network.model.is_stream
    if may_end:
        st.write(_chance_of_ending(predicted["ends"].iloc[0]))
    waits = Clock().spans(predicted["expected_time"] - events["time"].max())
    clock = Clock.suiting(network.clock.dated, waits.min())
    waits = clock.spans(waits)
    chance = st.column_config.ProgressColumn(
        "Chance if it goes on" if may_end else "Chance", format="percent", min_value=0, max_value=1
    )
    columns = {"marker": "Predicted next", "probability": chance}
    is_shared = len(predicted) > 1 and waits.nunique() == 1
    own = {"wait": span("After", clock, "The expected wait, if this marker is the next one.")}
    show_table(predicted.assign(wait=waits), columns if is_shared else columns | own)
    if is_shared:
        st.caption(f"The expected wait is {clock.worded(waits.iloc[0])}, whichever comes.")
    return predicted


def _chance_of_ending(ends: float) -> str:
    if math.isnan(ends):
        return "This older run cannot say whether the sequence ends here. If it goes on:"
    chance = percent(min(max(ends, 0.001), 0.999))
    bound = "under " if ends < 0.001 else "over " if ends > 0.999 else ""
    return f"The chance that the sequence **ends here** is **{bound}{chance}**. If it goes on:"


def _show_causes(run: Run, events: pd.DataFrame, cut: int) -> None:
    """A long sequence is drawn around the cut, and explained by what came before."""
    start = max(min(cut - charts.MOST_EVENTS // 2, len(events) - charts.MOST_EVENTS), 0)
    earliest, model = max(start - _HISTORY, 0), session.network(run).model
    part = model.causes(events.iloc[earliest : start + charts.MOST_EVENTS]).iloc[start - earliest :]
    if model.results.log.ordered_ties:
        part = part.drop(columns="tied")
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


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Run: session.identity})
def _events(run: Run, name: str) -> pd.DataFrame:
    log = session.data(run)
    return log[log["sequence_id"] == name].sort_values("time", kind="stable")


def show_typed_sequence(run: Run) -> None:
    """The tab in which the user types a partial sequence, and the model of `run` continues it."""
    network = session.network(run)
    left, right = st.columns([3, 1])
    or_date = ", or a date such as 2026-03-31 18:30" if network.clock.dated else ""
    text = left.text_area(
        "Events so far",
        placeholder=f"{network.names[0]}, 0\n{network.names[-1]}, 1.5",
        help=f"One event a line: a marker, a comma, and its time in {network.clock.unit} since the "
        f"start{or_date}. Without a time, it comes one typical gap after the line above.",
        **state.linked("events", ""),
    )
    with right:
        seed = choose_seed()
    if not text.strip():
        st.info("Type one marker a line, with a comma and a time if you know it.")
        return

    delays = network.edges["delay"].head(1000).dropna()
    typical_gap = delays.median() if len(delays) else 1.0
    events = parse_events(text, network.names, network.clock, typical_gap, session.data(run))
    if unknown := [name for name in events["marker"].unique() if name not in network.names]:
        share = percent(network.model.unknown_share(events))
        text = f"{share} of these events are not in the log, so they trigger nothing"
        st.warning(plain(f"{text}: {listed(unknown)}."))
    futures = _continued(run, events, seed)
    later = futures[~futures["observed"]].drop_duplicates(["sequence_id", "marker"])
    shares = later["marker"].astype(str).value_counts().head(10) / _CONTINUATIONS
    left, right = st.columns(2)
    with left:
        _show_predictions(run, events)
    title = f"Share of {_CONTINUATIONS} continuations that reach it"
    with right:
        show_chart(named_bars(shares.to_frame(), title, percent=True), "continuations")
    note = "Blue events are yours, and orange ones are generated."
    browse(run, futures, note, "continuation", ("events", "seed"))


@st.cache_resource(max_entries=4, show_spinner="Generating", hash_funcs={Run: session.identity})
def _continued(run: Run, events: pd.DataFrame, seed: int) -> pd.DataFrame:
    return session.network(run).model.continue_sequence(events, _CONTINUATIONS, seed=seed)


def parse_events(
    text: str, names: pd.Index, clock: Clock, typical_gap: float, log: pd.DataFrame
) -> pd.DataFrame:
    """The events of one sequence, from `text` with a marker, a comma and a time on each line.

    `names` are the known markers, which may hold commas. Numbers are in the `clock`'s unit, and a
    line without a time comes one `typical_gap` after the last. In a dated `log`, numbers count from
    the earliest date typed, or from the log's last day, and a date without a zone is on the log's
    own clock. Raises ValueError for what cannot be read.
    """
    lines = [_split_line(line.strip(), names) for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        raise ValueError(
            f"That is {len(lines):,} events, and the limit here is {_MOST_LINES}. "
            "For more, use the command “eventlens next”."
        )
    events = pd.DataFrame({"sequence_id": "typed", "marker": [marker for marker, _ in lines]})
    times: list[Any] = [_typed_time(written, clock) if written else None for _, written in lines]
    if not clock.dated:
        return events.assign(time=_fill_times(times, typical_gap))

    last = log.iloc[[log["time"].argmax()]]
    offset = (local_times(last) - last["time"]).iloc[0]
    times = [
        it.tz_convert(timezone(offset)).tz_localize(None) if getattr(it, "tz", None) else it
        for it in times
    ]
    dates = [it for it in times if isinstance(it, pd.Timestamp)]
    origin = min(dates, default=local_times(last).iloc[0].normalize())
    times = [
        (it - origin).total_seconds() / clock.size if isinstance(it, pd.Timestamp) else it
        for it in times
    ]
    seconds = _fill_times(times, typical_gap) * clock.size
    if seconds.abs().max() > _FURTHEST:
        raise ValueError(f"These times span more than a century. Numbers are {clock.unit}.")
    events["time"] = origin - offset + pd.to_timedelta(seconds, unit="s").dt.round("us")
    return events.assign(**{OFFSET: last[OFFSET].iloc[0]}) if offset else events


def _split_line(line: str, names: pd.Index) -> tuple[str, str]:
    """The longest known name wins, so a name may hold commas and a time a decimal comma."""
    cuts = [place for place, letter in enumerate(line) if letter in ",;\t"]
    if line in names or not cuts:
        return line, ""
    known = [place for place in reversed(cuts) if line[:place].strip() in names]
    timed = [place for place in cuts if math.isfinite(_typed_number(line[place + 1 :]))]
    cut = (known or timed or cuts[::-1])[0]
    return line[:cut].strip(), line[cut + 1 :].strip()


def _typed_time(written: str, clock: Clock) -> float | pd.Timestamp:
    number = _typed_number(written)
    return number if math.isfinite(number) else read_time(written, clock.dated)


def _typed_number(text: str) -> float:
    return float(pd.to_numeric(typed(text).replace(",", "."), errors="coerce"))


def _fill_times(times: list[float | None], typical_gap: float) -> pd.Series:
    filled: list[float] = []
    for time in times:
        if time is None:
            filled.append(filled[-1] + typical_gap if filled else 0.0)
        else:
            filled.append(time)
    return pd.Series(filled, dtype=float)
