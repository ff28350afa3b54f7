"""A run that has not finished: its live progress, and the buttons to cancel or resume it."""

from collections.abc import Callable

import plotly.graph_objects as go
import streamlit as st

from eventlens.charts.losses import loss_curves
from eventlens.runs import Run, State
from eventlens.runs.queue import QUEUE
from eventlens.runs.settings import resolved_settings, worded
from eventlens.runs.status import Status, duration
from eventlens.ui.figures import show_chart
from eventlens.ui.frame import messages
from eventlens.ui.settings import choose_placement
from eventlens.ui.text import plain

_ENDINGS = {
    State.CANCELLED: "This run was cancelled.",
    State.INTERRUPTED: "This run was interrupted: the program that was training it stopped.",
}


def show_unfinished(run: Run, news: Callable[[], object] = lambda: None) -> None:
    """The whole page is drawn again when the run ends, or when `news` gives another value."""
    status = run.status()
    if status.state.active:
        _live(run, news, news())
        return
    _show_notice(status)
    if status.state is State.FAILED:
        st.error(f"This run failed. {plain(status.error)}", icon=":material/error:")
    else:
        st.warning(_ENDINGS[status.state], icon=":material/pause:")
    with st.expander("Where to resume it"):
        placement = choose_placement(cluster=run.kind == "sweep")
    if st.button("Resume", type="primary", help="Go on from the last checkpoint."):
        QUEUE.submit(run, placement)
        st.rerun()
    show_panels(loss_curves(status.losses))


def show_panels(charts: dict[str, go.Figure]) -> None:
    """Small charts, two or three abreast, each under its title."""
    columns = st.columns(2 if len(charts) in (1, 2, 4) else 3)
    for index, (title, chart) in enumerate(charts.items()):
        with columns[index % len(columns)]:
            st.caption(plain(title))
            show_chart(chart, title)


def show_training(run: Run) -> None:
    """How a finished run was trained."""
    status = run.status()
    st.write(plain(f"Trained on {status.device} in {duration(status.seconds)}."))
    _show_notice(status)
    show_panels(loss_curves(status.losses))
    st.caption(plain(" · ".join(worded(resolved_settings(run)))))


@st.fragment(run_every=1)
def _live(run: Run, news: Callable[[], object], seen: object) -> None:
    with messages():
        status = run.status()
        if not status.state.active or news() != seen:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(min(max(status.fraction, 0.0), 1.0), plain(_summary(run, status)))
            meaning = "Stop now. The run can be resumed later."
            st.button("Cancel", on_click=QUEUE.cancel, args=[run], help=meaning)
        _show_notice(status)
        st.caption("Training goes on if you refresh, switch pages or close this tab.")
        show_panels(loss_curves(status.losses))


def _show_notice(status: Status) -> None:
    if status.notice:
        st.info(plain(status.notice), icon=":material/info:")


def _summary(run: Run, status: Status) -> str:
    if run.cancel_flag.exists():
        return "Cancelling"
    if status.state is State.QUEUED:
        return f"Queued, waiting for {status.device}"
    left = f" · about {duration(max(status.seconds_left, 1))} left" if status.seconds_left else ""
    return f"{status.stage} · {status.fraction:.0%} · on {status.device}{left}"
