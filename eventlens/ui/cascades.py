"""The tabs of the Cascades page: generated events, real sequences explained, and predictions."""

import math
from datetime import timezone
from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts import cascades as charts
from eventlens.charts.clock import Clock
from eventlens.charts.theme import named_bars
from eventlens.findings.event_tables import METHOD_COLUMNS, method_table
from eventlens.intake.clock import OFFSET, local_times, read_span, read_time, typed
from eventlens.periods import on_file_clock, with_file_clock
from eventlens.runs import Run
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name, choose_names
from eventlens.ui.display import download_table, moment, number, show_chart, show_table, span
from eventlens.ui.internals import Container
from eventlens.ui.text import plain
from eventlens.wording import counted, listed, percent
from lantern_core.results import Realism, Results

_USUAL_CONTINUED, _MOST_CONTINUED = 400, 200_000  # events in a stream's continuation

_MOST_CASCADES = 10_000
_OF_A_STREAM = {"stream": "The stream’s continuation", "cascades": "What one event sets off"}

_TOP = 10  # predictions that are listed
_HISTORY = 2000  # events of a long sequence that the model is shown

_MOST_LINES = 200
_FURTHEST = 3e9  # seconds from the first event, which is about a century

_SOURCES = 12  # whose reach is shown by default

_EVENTS_COMPARED = 20_000
_DISTANCE = "Kolmogorov-Smirnov distance from the held-out events: 0 is the same, 1 is no overlap."

_CONTINUATIONS = 100


def show_generated(run: Run) -> None:
    """The tab that generates cascades from the model of `run`, or continues its stream."""
    network = session.network(run)
    draw = network.model.is_stream and st.segmented_control(
        "Draw",
        required=True,
        help="A stream has no cascades that start and end, so it is continued.",
        **state.one_of("draw", _OF_A_STREAM),
    )
    sources, counts, seeds = st.columns([2, 1, 1])
    with seeds:
        seed = _choose_seed()
    if draw == "stream":
        _show_continuation(run, seed, sources)
        return
    with sources:
        meaning, blank = "Where cascades start.", "Drawn as in the log"
        source = choose_name("Source", network.names, "source", meaning, blank=blank)
    if source is None and state.value("source", None):
        return
    count = counts.number_input(
        "Count", help="How many to draw.", **state.between("count", 1, _MOST_CASCADES, 20)
    )
    cascades = _generated(run, count, source, seed)
    note = f"The cascades drawn have {len(cascades) / count:,.1f} events on average."
    _browse(run, cascades, note, "cascade", ("source", "count", "seed"))


def _show_continuation(run: Run, seed: int, controls: Container) -> None:
    log, clock = session.data(run), session.network(run).clock
    end = log["time"].max()
    length = _as_number(end - log["time"].min())
    usual = length * min(_USUAL_CONTINUED / len(log), 0.5)
    shown = Clock.suiting(clock.dated, usual)
    amount = float(f"{usual / shown.size:.1g}")
    default = f"{amount:.12g}"
    if clock.dated:
        default += f" {shown.unit.removesuffix('s') if amount == 1 else shown.unit}"
    text = controls.text_input(
        "Span",
        help="How long to go on: 90min, 6h or 2d, or a plain number if the times are numbers.",
        **state.linked("span", default),
    )
    step = read_span(text, clock.dated, "span")
    span = _as_number(step)
    if (expected := len(log) * span / length) > _MOST_CONTINUED:
        raise ValueError(
            f"That span holds about {expected:,.0f} events, and the limit here is "
            f"{_MOST_CONTINUED:,}. For more, use the command “eventlens generate”."
        )
    future, past = _future(run, span, seed), log[log["time"] > end - step]
    beside = f"the log’s last such span had {len(past):,}, and " if span <= length else ""
    st.write(
        plain(
            f"This continuation has {counted(len(future), 'event')}. For comparison, {beside}"
            f"an average span of the log has {expected:,.0f}."
        )
    )
    chart = charts.continuation(past, future, end, Clock.suiting(clock.dated, span / 2))
    show_chart(chart, "continuation")
    times = on_file_clock(future["time"], log)
    columns = {"time": moment("Time", times), "sequence_id": "Sequence", "marker": "Marker"}
    if len(future):
        show_table(future.assign(time=times), columns | {"parent": "Cause"}, height=280)
    st.caption("It is one of many ways to go on, not a forecast. Another seed draws another.")
    download_table(
        "This continuation", with_file_clock(future, log, "time"), run.name, "continuation.csv"
    )


def _browse(run: Run, cascades: pd.DataFrame, note: str, name: str, of: state.Owners) -> None:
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
    _show_tree(run, cascades[cascades["sequence_id"] == chosen], note)
    if cascades["time"].dtype.kind == "M":
        cascades = with_file_clock(cascades, session.data(run), "time")
    else:
        cascades = session.network(run).clock.with_unit(cascades, "time")
    download_table("All these cascades", cascades, run.name, "cascades.csv")


def _show_tree(run: Run, events: pd.DataFrame, note: str) -> None:
    show_chart(charts.tree(events, session.network(run).clock), "cascade")
    if len(events) > charts.MOST_EVENTS:
        note += f" These are the first {charts.MOST_EVENTS} of {len(events):,} events."
    st.caption(f"Lines join each event to its cause, and a diamond has none. {note}")


def _choose_seed() -> int:
    meaning = "Another seed draws other events."
    return st.number_input("Seed", help=meaning, **state.between("seed", 0, 2**32 - 1, 0))


@st.cache_resource(max_entries=8, show_spinner="Generating", hash_funcs={Run: session.identity})
def _generated(run: Run, count: int, source: str | None, seed: int) -> pd.DataFrame:
    return session.network(run).model.generate(count, source=source, seed=seed)


@st.cache_resource(max_entries=4, show_spinner="Generating", hash_funcs={Run: session.identity})
def _future(run: Run, span: float, seed: int) -> pd.DataFrame:
    future = session.network(run).model.continue_stream(session.data(run), span, seed=seed)
    return future.drop(columns="future")


def _as_number(span: float | pd.Timedelta) -> float:
    return span.total_seconds() if isinstance(span, pd.Timedelta) else span


def show_realism(run: Run) -> None:
    """The tab that sets generated events beside the real ones of `run`."""
    network = session.network(run)
    realism, log = network.model.results.realism, network.model.results.log
    count = max(20, round(_EVENTS_COMPARED * log.sequences / log.events))
    if realism.sizes and realism.gaps:
        sizes, gaps = (
            {
                "Real, held out": pd.Series(quantiles.real, dtype=float),
                "Generated": pd.Series(quantiles.generated, dtype=float),
            }
            for quantiles in (realism.sizes, realism.gaps)
        )
        note = "The generated events come from the model that never saw the held-out ones."
    else:
        logs = {"Real, whole log": session.data(run), "Generated": _generated(run, count, None, 0)}
        sizes = {name: table["sequence_id"].value_counts() for name, table in logs.items()}
        gaps = {name: _gaps(table) for name, table in logs.items()}
        note = (
            "These charts are no test: this older run kept only the model that saw every "
            "sequence. The distances below were measured before it did."
        )
    left, right = st.columns(2)
    with left:
        whole = "a stretch of a sequence" if network.model.is_stream else "a sequence"
        show_chart(charts.cumulative(sizes, f"Events in {whole}"), "sizes")
    with right:
        gaps = {name: network.clock.spans(sample) for name, sample in gaps.items()}
        show_chart(charts.cumulative(gaps, f"Gap ({network.clock.unit})"), "gaps")
    st.caption(note)
    _show_distances(realism)
    if not network.model.is_stream:
        counts = {
            "Real, whole log": network.markers["events"].set_axis(network.names),
            "Generated": _generated(run, count, None, 0)["marker"].astype(str).value_counts(),
        }
        show_chart(charts.marker_shares(pd.DataFrame(counts)), "marker-shares")
        st.caption("This chart draws from the final model, which saw the whole log.")


def _show_distances(realism: Realism) -> None:
    rows = [
        ("This model", realism.size_ks, realism.gap_ks),
        ("Simple baseline", realism.baseline_size_ks, realism.baseline_gap_ks),
    ]
    columns = {
        "from": "Events from",
        "sizes": number("Distance in sizes", "%.3f", _DISTANCE),
        "gaps": number("Distance in gaps", "%.3f", _DISTANCE),
    }
    show_table(pd.DataFrame(rows, columns=list(columns)), columns)
    st.caption(_DISTANCE)


def _gaps(log: pd.DataFrame) -> pd.Series:
    return log.sort_values("time").groupby("sequence_id", observed=True)["time"].diff().dropna()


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
    clock = session.network(run).clock
    verdict, (left, right) = st.container(), st.columns([3, 2])
    with left:
        predicted = _show_predictions(run, seen)
    shown = rest[rest["time"] <= rest["time"].head(_TOP).iloc[-1]].astype({"marker": str})
    moments = shown.groupby("time")["marker"].agg(sorted)
    waits = clock.spans(moments.index.to_series() - seen["time"].max())
    lines = (
        f"- After {clock.worded(wait)}: {plain(listed(markers))}"
        for wait, markers in zip(waits, moments, strict=True)
    )
    right.markdown("\n".join(["**What happened**", *lines]))

    first = moments.iloc[0]
    came_true = predicted[predicted["marker"].isin(first)]
    outcome = "not among the guesses"
    if len(came_true):
        marker, rank = came_true[["marker", "rank"]].iloc[0]
        outcome = f"{marker} is guess number {rank}" if len(first) > 1 else f"guess number {rank}"
    subject = f"{len(first):,} events came next, at one time and in no order"
    if len(first) == 1:
        subject = f"The next event was {first[0]}"
    verdict.write(plain(f"{subject}: {outcome}."))
    st.caption(
        "The final network is fitted on the whole log, this sequence too. "
        "For a fair test, see Prediction quality."
    )


def _show_predictions(run: Run, events: pd.DataFrame) -> pd.DataFrame:
    """List what may follow `events`, and return the list."""
    network = session.network(run)
    predicted = network.model.next(events, _TOP)
    waits = Clock().spans(predicted["expected_time"] - events["time"].max())
    clock = Clock.suiting(network.clock.dated, waits.min())
    waits = clock.spans(waits)
    chance = st.column_config.ProgressColumn(
        "Chance", format="percent", min_value=0, max_value=1, width=105
    )
    columns = {"marker": "Predicted next", "probability": chance}
    is_shared = len(predicted) > 1 and waits.nunique() == 1
    own = {"wait": span("After", clock, "The expected wait, if this marker is the next one.")}
    show_table(predicted.assign(wait=waits), columns if is_shared else columns | own)
    if is_shared:
        st.caption(f"The expected wait is {clock.worded(waits.iloc[0])}, whichever comes.")
    return predicted


def _show_causes(run: Run, events: pd.DataFrame, cut: int) -> None:
    """A long sequence is drawn around the cut, and explained by what came before."""
    start = max(min(cut - charts.MOST_EVENTS // 2, len(events) - charts.MOST_EVENTS), 0)
    earliest, model = max(start - _HISTORY, 0), session.network(run).model
    part = model.causes(events.iloc[earliest : start + charts.MOST_EVENTS]).iloc[start - earliest :]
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
    _show_tree(run, part.assign(parent_event=parents.where(parents >= 0), observed=seen), note)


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
        seed = _choose_seed()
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
    futures = network.model.continue_sequence(events, _CONTINUATIONS, seed=seed)
    later = futures[~futures["observed"]].drop_duplicates(["sequence_id", "marker"])
    shares = later["marker"].astype(str).value_counts().head(10) / _CONTINUATIONS
    left, right = st.columns(2)
    with left:
        _show_predictions(run, events)
    title = f"Share of {_CONTINUATIONS} continuations that reach it"
    with right:
        show_chart(named_bars(shares.to_frame(), title, percent=True), "continuations")
    note = "Blue events are yours, and orange ones are generated."
    _browse(run, futures, note, "continuation", ("events", "seed"))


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


def show_reach(run: Run) -> None:
    """The tab on how far cascades go from each marker of `run`, also with some markers removed."""
    network = session.network(run)
    left, right = st.columns(2)
    with left:
        meaning, blank = "Where the simulated cascades start.", "Those that reach furthest"
        sources = choose_names("Sources", network.names, "sources", meaning, blank=blank)
    with right:
        meaning = "Simulate as if these markers could not occur."
        removed = choose_names("Remove markers", network.names, "without", meaning, blank="None")
    table = _reach(run, sources, removed)
    if removed:
        before, after = table[["reach", "reach_without"]].mean()
        st.write(f"Removing them takes the average reach from {before:,.2f} to {after:,.2f}.")
    else:
        table = table.drop(columns="reach_without")
    st.write(plain(_certainty(table)))
    show_chart(charts.reach(table), "reach")
    st.caption(
        "Reach is how many other markers a cascade from the source touches, with a 95% interval "
        f"from {table['simulations'].min():,} simulations or more. It is the model’s estimate, "
        "not proof of cause."
    )
    download_table("These estimates", table, run.name, "reach.csv")


def _certainty(table: pd.DataFrame) -> str:
    doubtful = table.loc[~table["settled"], "marker"].tolist()
    if not doubtful:
        return "The order is stable: more simulations would not change it."
    if len(doubtful) == len(table):
        return "The order is not stable: each source is too close to the next to rank them."
    first = table.iloc[0]
    lead = f"{first['marker']} is clearly first" if first["settled"] else "None is clearly first"
    return (
        f"{lead}. The order is not stable where a source is close to the next: {listed(doubtful)}."
    )


@st.cache_data(max_entries=32, show_spinner="Simulating", hash_funcs={Run: session.identity})
def _reach(run: Run, sources: list[str], removed: list[str]) -> pd.DataFrame:
    return session.network(run).model.rank_reach(sources or None, top=_SOURCES, without=removed)


def show_quality(run: Run) -> None:
    """The tab on how well the model of `run` predicts held-out events, beside the baselines."""
    results, clock = session.network(run).model.results, session.network(run).clock
    methods = _in_unit(method_table(results), clock)
    squares = "scientific" if methods["time_mse"].max() >= 1e6 else "%.4g"
    errors = {
        "time_mse": number(f"MSE ({clock.unit}²)", squares, "Mean squared error of the time."),
        "time_mae": number(f"MAE ({clock.unit})", "%.4g", "Mean absolute error of the time."),
    }
    measured = {name: column for name, column in errors.items() if methods[name].notna().any()}
    show_table(methods, METHOD_COLUMNS | measured)
    rules = ", and ".join(
        f"{it.baseline} for the {kind} error" for kind, it in results.time.items()
    )
    st.caption(plain(f"{_held_out(results, session.data(run))} The baselines’ time is {rules}."))
    if results.by_observed_share:
        shares = _in_unit(pd.DataFrame(results.by_observed_share), clock)
        show_chart(
            charts.by_observed_share(shares, "accuracy", "First guess is right"), "first-guess"
        )
        simple = dict.fromkeys(methods.loc[methods["role"] == "baseline", "method"], "Baseline")
        times = shares.replace({"method": simple}).drop_duplicates(["method", "share"])
        title = f"Squared error of the time ({clock.unit}²)"
        show_chart(charts.by_observed_share(times, "time_mse", title), "time-error")
        st.caption("A point rests on one guess for each sequence, so the table is the surer guide.")


def _held_out(results: Results, log: pd.DataFrame) -> str:
    split, events = results.split, counted(results.log.test_events, "event")
    if split.test_from is None:
        part = f"{counted(results.log.test_sequences, 'held-out sequence')} with {events}"
    else:
        if results.log.dated:
            (local,) = on_file_clock(pd.Series([pd.Timestamp(split.test_from)]), log)
            start = f"{local:%Y-%m-%d %H:%M}"
        else:
            start = f"time {split.test_from:,.10g}"
        part = f"the {events} from {start} on, in {counted(split.units, 'block')} of time"
    return f"Measured on {part}, which nothing here was trained or chosen on."


def _in_unit(errors: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    sizes = {"time_mse": clock.size**2, "time_mae": clock.size}
    return errors.assign(
        **{name: errors[name].astype(float) / sizes[name] for name in sizes if name in errors}
    )
