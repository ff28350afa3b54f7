"""Starting a run from a page, and going to where it shows."""

from dataclasses import asdict
from typing import NoReturn

import streamlit as st

from eventlens.intake import read, read_edges
from eventlens.runs import Dataset, Run
from eventlens.runs.admission import admit
from eventlens.runs.dataset import fingerprint
from eventlens.runs.grid import Grid
from eventlens.runs.jobs.truth import check_truth
from eventlens.runs.placement import Placement
from eventlens.runs.queue import QUEUE
from eventlens.runs.results import TRUTH, Inputs
from eventlens.runs.run import RunKind, Settings
from eventlens.samples import Sample
from eventlens.ui import state
from eventlens.ui.session import home

RESULT_PAGES = {"network": "network", "baskets": "orders", "sweep": "kappa"}
RUN_KINDS: dict[str, RunKind] = {"events": "network", "orders": "baskets"}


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
) -> NoReturn:
    with st.spinner("Checking the data"):
        config = admit(kind, table := dataset.table(), settings)
        if inputs and TRUTH in inputs:
            check_truth(inputs[TRUTH], table)
        run = home().add_run(name, kind, dataset, config, asdict(grid) if grid else None, inputs)
        QUEUE.submit(run, placement)
    go_to(run)


def launch_sample(sample: Sample) -> NoReturn:
    imported = read([sample.file], sample.kind)
    stored = home().find_dataset(fingerprint(imported.table))
    dataset = stored or home().add_dataset(sample.name, imported)
    inputs = {TRUTH: read_edges(sample.truth)} if sample.truth else {}
    launch(sample.name, RUN_KINDS[sample.kind], dataset, {}, Placement(), inputs=inputs)


def link_with(dataset: Dataset, script: str, label: str, icon: str) -> None:
    """A link to another page that opens on this data set."""
    address = {"dataset": dataset.id}
    st.page_link(f"pages/{script}.py", label=label, icon=f":material/{icon}:", query_params=address)


def go_to(run: Run) -> NoReturn:
    st.switch_page(f"pages/{RESULT_PAGES[run.kind]}.py", query_params={"run": run.id})


def rerun_with_changes(run: Run) -> NoReturn:
    """Open the form for a new run, filled in from this one."""
    script = "kappa" if run.kind == "sweep" else "train"
    dataset = home().keep(run.dataset)
    st.switch_page(f"pages/{script}.py", query_params={"dataset": dataset.id, "like": run.id})


def model_run(kind: RunKind) -> Run | None:
    """The run whose settings a form starts from, if the address names one of this kind."""
    like = state.value("like", None)
    return next((run for run in home().runs() if (run.id, run.kind) == (like, kind)), None)
