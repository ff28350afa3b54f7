"""The tabs of generated events: drawing them, and setting them beside the real ones."""

import pandas as pd
import streamlit as st

from eventlens.charts import cascades as charts
from eventlens.charts.clock import Clock
from eventlens.intake.clock import read_span
from eventlens.periods import on_file_clock, with_file_clock
from eventlens.runs import Run
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import download_table, moment, number, show_chart, show_table
from eventlens.ui.internals import Container
from eventlens.ui.text import plain
from eventlens.wording import counted
from lantern_core.results import Realism

_USUAL_CONTINUED, _MOST_CONTINUED = 400, 200_000  # events in a stream's continuation

_MOST_CASCADES = 10_000
_FEWEST_TICKS = 3  # whole units on a tree's axis
_OF_A_STREAM = {"stream": "The stream’s continuation", "cascades": "What one event sets off"}

_EVENTS_COMPARED = 20_000
_DISTANCE = "Kolmogorov-Smirnov distance from the held-out events: 0 is the same, 1 is no overlap."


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
        seed = choose_seed()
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
    browse(run, cascades, note, "cascade", ("source", "count", "seed"))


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
    clock = show_tree(run, cascades[cascades["sequence_id"] == chosen], note)
    if cascades["time"].dtype.kind == "M":
        cascades = with_file_clock(cascades, session.data(run), "time")
    else:
        cascades = clock.with_unit(cascades, "time")
    download_table("All these cascades", cascades, run.name, "cascades.csv")


def show_tree(run: Run, events: pd.DataFrame, note: str) -> Clock:
    """Draw one sequence of `run` with a `note`. Returns the clock that suited its length."""
    drawn = events["time"].head(charts.MOST_EVENTS)
    length = _as_number(drawn.max() - drawn.min())
    clock = session.network(run).clock
    if length:
        clock = Clock.suiting(clock.dated, length / _FEWEST_TICKS)
    show_chart(charts.tree(events, clock), "cascade")
    if len(events) > charts.MOST_EVENTS:
        note += f" These are the first {charts.MOST_EVENTS} of {len(events):,} events."
    st.caption(f"Lines join each event to its cause, and a diamond has none. {note}")
    return clock


def choose_seed() -> int:
    """A box for the seed of whatever the tab draws."""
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
        real, _ = gaps.values()
        clock = Clock.suiting(log.dated, Clock().spans(real).mean())
        gaps = {name: clock.spans(sample) for name, sample in gaps.items()}
        show_chart(charts.cumulative(gaps, f"Gap ({clock.unit})"), "gaps")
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
