"""Starting a run from a page, and going to where it shows."""

from collections.abc import Callable
from dataclasses import asdict
from threading import Lock
from typing import NoReturn

import plotly.graph_objects as go
import streamlit as st

from eventlens.charts.losses import loss_curves
from eventlens.intake import read, read_edges, read_topology
from eventlens.runs import Dataset, Run, State
from eventlens.runs.dataset import fingerprint
from eventlens.runs.jobs.network import check_truth
from eventlens.runs.placement import Placement, admit
from eventlens.runs.queue import QUEUE
from eventlens.runs.run import TOPOLOGY, TRUTH, Inputs, RunKind, Settings, Status, duration
from eventlens.runs.settings import Grid, resolved_settings, worded
from eventlens.samples import Sample
from eventlens.ui import state
from eventlens.ui.display import show_chart
from eventlens.ui.frame import messages
from eventlens.ui.session import home
from eventlens.ui.settings import choose_placement
from eventlens.ui.text import plain

# MERGED launch
# Starting a run from a page, and going to where it shows.

_RESULT_PAGES = {"network": "network", "baskets": "orders", "sweep": "kappa"}
RUN_KINDS: dict[str, RunKind] = {"events": "network", "orders": "baskets"}
_LAUNCHING = Lock()  # A second click starts a second script beside the first.


def choose_run_name(dataset: Dataset) -> str:
    meaning = "What the run is called in lists."
    return st.text_input("Run name", help=meaning, **state.linked("name", dataset.name))


def launch(
    name: str,
    kind: RunKind,
    dataset: Dataset,
    settings: Settings,
    placement: Placement,
    *,
    grid: Grid | None = None,
    inputs: Inputs | None = None,
    page: str | None = None,
) -> NoReturn:
    plan, inputs = asdict(grid) if grid else {}, inputs or {}
    with st.spinner("Checking the data"), _LAUNCHING:
        config = admit(kind, table := dataset.table(), settings)
        if TRUTH in inputs:
            check_truth(inputs[TRUTH], table)
        if not (run := _in_training(name, dataset, config | plan, inputs)):
            run = home().add_run(name, kind, dataset, config, plan, inputs)
            QUEUE.submit(run, placement)
    go_to(run, page)


def _in_training(name: str, dataset: Dataset, settings: Settings, inputs: Inputs) -> Run | None:
    """The very same run, as the first half of a double click has started it."""
    for run in home().runs():
        alike = (run.name, run.dataset.id, run.config | run.grid) == (name, dataset.id, settings)
        if alike and run.status().state.active:
            held = run.inputs()
            if held.keys() == inputs.keys() and all(
                fingerprint(held[file]) == fingerprint(inputs[file]) for file in held
            ):
                return run
    return None


def launch_sample(sample: Sample, page: str | None = None) -> NoReturn:
    imported = read([sample.file], sample.kind)
    with _LAUNCHING:
        stored = home().find_dataset(fingerprint(imported.table))
        dataset = stored or home().add_dataset(sample.name, imported)
    inputs = {TRUTH: read_edges(sample.truth)} if sample.truth else {}
    inputs |= {TOPOLOGY: read_topology(sample.topology)} if sample.topology else {}
    launch(sample.name, RUN_KINDS[sample.kind], dataset, {}, Placement(), inputs=inputs, page=page)


def link_with(dataset: Dataset, script: str, label: str, icon: str) -> None:
    """A link to another page that opens on this data set."""
    address = {"dataset": dataset.id}
    st.page_link(f"pages/{script}.py", label=label, icon=f":material/{icon}:", query_params=address)


def page_of(run: Run) -> str:
    """Where its results show. Orders with no items have an outlook and nothing else."""
    is_outlook_alone = run.kind == "baskets" and not run.dataset.report.counts.get("items")
    return "customers" if is_outlook_alone else _RESULT_PAGES[run.kind]


def go_to(run: Run, page: str | None = None) -> NoReturn:
    state.leave_for(page or page_of(run), run=run.id)


def rerun_with_changes(run: Run) -> NoReturn:
    """Open the form for a new run, filled in from this one."""
    script = "kappa" if run.kind == "sweep" else "train"
    dataset = home().keep(run.dataset)
    state.leave_for(script, dataset=dataset.id, like=run.id)


def model_run(kind: RunKind) -> Run | None:
    """The run whose settings a form starts from, if the address names one of this kind."""
    like, runs = state.value("like", None), {run.id: run for run in home().runs()}
    if like and like not in runs:
        state.warn(f"There is no run “{like}” to start from, so these are the usual settings.")
    return runs[like] if like in runs and runs[like].kind == kind else None


# MERGED progress
# A run that has not finished: its live progress, and the buttons to cancel or resume it.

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
