"""A run's training as the pages show it: starting it, watching it, and going to its results."""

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
from eventlens.runs.queue import QUEUE, Placement
from eventlens.runs.run import TOPOLOGY, TRUTH, Inputs, RunKind, Settings, Status, duration
from eventlens.runs.settings import Grid, admit, settings_in_words
from eventlens.samples import Sample
from eventlens.ui import state
from eventlens.ui.display import show_chart
from eventlens.ui.frame import messages
from eventlens.ui.session import home
from eventlens.ui.settings import choose_placement
from eventlens.ui.text import plain

RUN_KINDS: dict[str, RunKind] = {"events": "network", "orders": "baskets"}  # by kind of data set
_RESULT_PAGES = {"network": "network", "baskets": "orders", "sweep": "kappa"}
_ENDINGS = {
    State.CANCELLED: "This run was cancelled.",
    State.INTERRUPTED: "This run was interrupted: the program that was training it stopped.",
}
_LAUNCHING = Lock()  # A second click starts a second script beside the first.


def choose_run_name(dataset: Dataset) -> str:
    """Ask what a new run is called, by default as `dataset` is. Returns the name."""
    meaning = "What the run is called in lists."
    return st.text_input("Run name", help=meaning, **state.linked("name", dataset.name))


def model_run(kind: RunKind) -> Run | None:
    """The run whose settings a form starts from, if the address names one of this kind."""
    like, runs = state.value("like", None), {run.id: run for run in home().runs()}
    if like and like not in runs:
        state.warn(f"There is no run “{like}” to start from, so these are the usual settings.")
    return runs[like] if like in runs and runs[like].kind == kind else None


def launch(
    name: str,
    kind: RunKind,
    dataset: Dataset,
    settings: Settings,
    placement: Placement,
    *,
    grid: Grid | None = None,
    inputs: Inputs | None = None,
) -> NoReturn:
    """Queue a new run and open its page. A double click starts one run.

    `grid` is what a sweep varies, and `inputs` are the tables that go with an event log. A run that
    cannot work raises `ValueError`, and nothing of it is stored.
    """
    varied, inputs = asdict(grid) if grid else {}, inputs or {}
    with st.spinner("Checking the data"), _LAUNCHING:
        config = admit(kind, table := dataset.table(), settings)
        if TRUTH in inputs:
            check_truth(inputs[TRUTH], table)
        alike = _runs_with(dataset, config | varied, inputs)
        run = next((run for run in alike if run.name == name and run.status().state.active), None)
        if run is None:
            run = home().add_run(name, kind, dataset, config, varied, inputs)
            QUEUE.submit(run, placement)
    go_to(run)


def launch_sample(sample: Sample, page: str | None = None) -> NoReturn:
    """Open the run of `sample`, on `page` or else on its usual one.

    It is trained unless such a run is already in training or finished.
    """
    kind, imported = RUN_KINDS[sample.kind], read([sample.file], sample.kind)
    config, inputs = admit(kind, imported.table, {}), {}
    if sample.truth:
        inputs[TRUTH] = read_edges(sample.truth)
    if sample.topology:
        inputs[TOPOLOGY] = read_topology(sample.topology)
    with _LAUNCHING:
        stored = home().find_dataset(fingerprint(imported.table))
        dataset = stored or home().add_dataset(sample.name, imported)
        alike = _runs_with(dataset, config, inputs)
        run = next((run for run in alike if run.status().state.active or run.is_finished()), None)
        if run is None:
            run = home().add_run(sample.name, kind, dataset, config, inputs=inputs)
            QUEUE.submit(run, Placement())
    go_to(run, page)


def link_with(dataset: Dataset, script: str, label: str, icon: str) -> None:
    """A link, with this `label` and Material `icon`, that opens the page `script` on `dataset`."""
    address = {"dataset": dataset.id}
    st.page_link(f"pages/{script}.py", label=label, icon=f":material/{icon}:", query_params=address)


def page_of(run: Run) -> str:
    """The page of the run's results. Orders with no items have an outlook and nothing else."""
    is_outlook_alone = run.kind == "baskets" and not run.dataset.report.counts.get("items")
    return "customers" if is_outlook_alone else _RESULT_PAGES[run.kind]


def go_to(run: Run, page: str | None = None) -> NoReturn:
    """Open `run` on `page`, or else on the page of its results."""
    state.leave_for(page or page_of(run), run=run.id)


def rerun_with_changes(run: Run) -> NoReturn:
    """Open the form for a new run, filled in from this one."""
    script = "kappa" if run.kind == "sweep" else "train"
    dataset = home().keep(run.dataset)
    state.leave_for(script, dataset=dataset.id, like=run.id)


def show_unfinished(run: Run, news: Callable[[], object] = lambda: None) -> None:
    """The live progress of `run`, or why it stopped and a button to resume it.

    The whole page is drawn again when the run ends, or when `news` gives another value.
    """
    status = run.status()
    if status.state.active:
        _show_progress(run, news, news())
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
    """Small `charts`, two or three abreast, each under its key as a title."""
    columns = st.columns(2 if len(charts) in (1, 2, 4) else 3)
    for index, (title, chart) in enumerate(charts.items()):
        with columns[index % len(columns)]:
            st.caption(plain(title))
            show_chart(chart, title)


def show_training(run: Run) -> None:
    """How a finished `run` was trained: where, for how long, its losses and its settings."""
    status = run.status()
    st.write(plain(f"Trained on {status.device} in {duration(status.seconds)}."))
    _show_notice(status)
    show_panels(loss_curves(status.losses))
    st.caption(plain(" · ".join(settings_in_words(run))))


def _runs_with(dataset: Dataset, settings: Settings, inputs: Inputs) -> list[Run]:
    """The stored runs that were given this very data, these settings and these inputs."""
    return [
        run
        for run in home().runs()
        if run.dataset.id == dataset.id
        and run.config | run.grid == settings
        and _fingerprints(run.inputs()) == _fingerprints(inputs)
    ]


def _fingerprints(inputs: Inputs) -> dict[str, str]:
    return {file: fingerprint(table) for file, table in inputs.items()}


@st.fragment(run_every=1)
def _show_progress(run: Run, news: Callable[[], object], seen: object) -> None:
    with messages():
        status = run.status()
        if not status.state.active or news() != seen:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(min(max(status.fraction, 0.0), 1.0), plain(_progress_text(run, status)))
            meaning = "Stop now. The run can be resumed later."
            st.button("Cancel", on_click=QUEUE.cancel, args=[run], help=meaning)
        _show_notice(status)
        st.caption("Training goes on if you refresh, switch pages or close this tab.")
        show_panels(loss_curves(status.losses))


def _show_notice(status: Status) -> None:
    if status.notice:
        st.info(plain(status.notice), icon=":material/info:")


def _progress_text(run: Run, status: Status) -> str:
    if run.cancel_flag.exists():
        return "Cancelling"
    if status.state is State.QUEUED:
        return f"Queued, waiting for {status.device}"
    left = f" · about {duration(max(status.seconds_left, 1))} left" if status.seconds_left else ""
    return f"{status.stage} · {status.fraction:.0%} · on {status.device}{left}"
