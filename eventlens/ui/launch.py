"""Starting a run from a page, and going to where it shows."""

from dataclasses import asdict
from threading import Lock
from typing import NoReturn

import streamlit as st

from eventlens.intake import read, read_edges, read_topology
from eventlens.runs import Dataset, Run
from eventlens.runs.admission import admit
from eventlens.runs.dataset import fingerprint
from eventlens.runs.grid import Grid
from eventlens.runs.jobs.truth import check_truth
from eventlens.runs.placement import Placement
from eventlens.runs.queue import QUEUE
from eventlens.runs.results import TOPOLOGY, TRUTH, Inputs
from eventlens.runs.run import RunKind, Settings
from eventlens.samples import Sample
from eventlens.ui import state
from eventlens.ui.session import home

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
