"""The form of a new run: its model's settings, the tables that go with it, and its device.

Each setting's control follows from its declaration in its core's `Config`.
"""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.failures import EXPECTED, describe
from eventlens.intake import read_edges, read_topology
from eventlens.intake.errors import listed
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs.network import check_topology, check_truth, topology_warning, truth_warning
from eventlens.runs.queue import Placement
from eventlens.runs.run import TOPOLOGY, TRUTH, Inputs, RunKind, Settings
from eventlens.runs.settings import settings_in_use, settings_of
from eventlens.ui import session, state, uploads
from eventlens.ui.chooser import choose_names
from eventlens.ui.frame import show_refusal
from eventlens.ui.text import plain
from eventlens.wording import counted
from eventlens_base.devices import gpu_fault, gpus
from eventlens_base.settings import Setting


@dataclass(frozen=True)
class _Input:
    """A table that a run on an event log may be given beside it."""

    name: str  # in the address
    label: str
    row: str  # what one of its rows is
    help: str
    read: Callable[[Path], pd.DataFrame]
    check: Callable[[pd.DataFrame, pd.DataFrame], None]  # refuses one that does not fit the log
    warning: Callable[[pd.DataFrame, pd.DataFrame], str]


_CORRECTIONS = ("set_aside", "keep")  # of what is taken for postage or a fee
_INPUTS = {
    TOPOLOGY: _Input(
        "topology",
        "Topology",
        "link",
        "Which sequences, such as hosts, are neighbours: the columns source and target, or a "
        "square matrix. An event may then cause one in a neighbouring sequence.",
        read_topology,
        check_topology,
        topology_warning,
    ),
    TRUTH: _Input(
        "truth",
        "True network",
        "edge",
        "To score the run against. No model sees it. A table with the columns source and target, "
        "a square matrix, or SNAP’s format.",
        read_edges,
        check_truth,
        truth_warning,
    ),
}


def basic_settings(kind: RunKind, start: Settings, dataset: Dataset) -> Settings:
    """Show the first controls. Returns the complete settings `start`, with the user's choices."""
    chosen = dict(start)
    for name, setting in settings_of(kind).items():
        if setting.offered == "first" and name in settings_in_use(kind, chosen, dataset):
            chosen[name] = control(_suiting(setting, kind, dataset), start[name])
    return chosen


def advanced_settings(
    kind: RunKind, chosen: Settings, dataset: Dataset, fixed: Collection[str] = ()
) -> Settings:
    """Show the other controls but the `fixed` ones, starting from what `basic_settings` gave.

    Returns the run's settings. Those that its model does not read on this data are left out.
    """
    settings, columns = settings_of(kind), st.columns(2)
    in_use = {name: chosen[name] for name in settings_in_use(kind, chosen, dataset)}
    advanced = [it for it in in_use if settings[it].offered == "advanced" and it not in fixed]
    for place, name in enumerate(advanced):
        with columns[place % 2]:
            if name in _CORRECTIONS:
                in_use[name] = _choose_items(settings[name], chosen[name], dataset)
            else:
                in_use[name] = control(settings[name], chosen[name])
    return in_use | {name: chosen[name] for name in fixed}


def choose_placement(cluster: bool = False) -> Placement:
    """Ask for a device and, with `cluster`, for a Dask scheduler. Returns the choice."""
    meaning = "“auto” takes a GPU if one works and the data is large. Runs take turns on a device."
    choices = state.one_of("device", ["auto", *gpus(), "cpu"])
    device = str(st.selectbox("Device", help=meaning, **choices))
    if device in gpus() and (fault := gpu_fault(device)):
        st.warning(plain(f"The GPU {device} cannot be used: {fault}. “auto” is used instead."))
        device = "auto"
    if not cluster:
        return Placement(device)
    # Not in the address, where a link could name a host to send the data to.
    scheduler = st.text_input(
        "Dask scheduler",
        os.environ.get("EVENTLENS_SCHEDULER", ""),
        placeholder="tcp://host:8786",
        help="Send the trials to a cluster whose workers have Eventlens. Empty trains here.",
    ).strip()
    return Placement(device, scheduler)


def show_placement(placement: Placement) -> None:
    """Say where a run will train, and why if that is not a GPU."""
    st.caption(plain(f"It trains in the background on {placement.name}. {placement.why_no_gpu}"))


def choose_inputs(dataset: Dataset, like: Run | None) -> Inputs | None:
    """Ask for a topology and a true network that fit `dataset`.

    Returns those of the run `like`, unless the user replaces or removes them; or None while a file
    is refused.
    """
    carried = like.inputs() if like else {}
    chosen, is_refused = {}, False
    for column, (file, kind) in zip(st.columns(2), _INPUTS.items(), strict=True):
        with column:
            try:
                if (table := _choose_input(kind, carried.get(file), dataset)) is not None:
                    chosen[file] = table
            except EXPECTED as error:
                show_refusal(plain(describe(error)))
                is_refused = True
    return None if is_refused else chosen


def control(setting: Setting, start: Any) -> Any:
    """Show a setting's control, and return its value. A list of numbers comes back as typed."""
    name, label, meaning = setting.name, setting.label, setting.help
    if isinstance(start, list | tuple):
        return st.text_input(label, help=meaning, **state.linked(name, setting.in_words(start)))
    if choices := _choices(setting):
        start = start if start in choices else next(iter(choices))
        choice = state.one_of(name, choices, start)
        # A select box whose value is None shows its placeholder, and not that option's label.
        return st.selectbox(label, placeholder=setting.when_none, help=meaning, **choice)
    if setting.kind is bool:
        return st.toggle(label, help=meaning, **state.linked(name, start))
    if setting.is_date:
        day = state.linked(name, start or "")
        return st.text_input(label, placeholder="YYYY-MM-DD", help=meaning, **day).strip() or None
    look: state.Control = {"step": 0.1, "format": "%g"} if setting.kind is float else {"step": 1}
    number = st.number_input(
        label,
        placeholder=setting.in_words(setting.default),
        help=meaning,
        **look,
        **state.between(name, setting.kind(setting.least), None, start),
    )
    return setting.default if number is None else number


def _choose_items(setting: Setting, start: list[str], dataset: Dataset) -> list[str]:
    """Items to keep are among those that are taken for fees, and items to set aside are not."""
    fees, others = _fees_and_others(dataset)
    names = fees if setting.name == "keep" else others
    start = [name for name in start if name in names]
    blank = f"Set aside: {listed(fees, 3)}" if setting.name == "keep" and len(fees) else "None"
    return choose_names(setting.label, names, setting.name, setting.help, blank=blank, start=start)


@st.cache_resource(
    max_entries=4, show_spinner=False, hash_funcs={Dataset: lambda it: it.fingerprint}
)
def _fees_and_others(dataset: Dataset) -> tuple[pd.Index, pd.Index]:
    """The commonest first."""
    table = session.table(dataset)
    sales, fees = table["item"].value_counts(), pd.Index(mmrnn_core.find_fees(table), dtype="str")
    return fees, sales.index[sales > 0].astype("str").difference(fees, sort=False)


def _suiting(setting: Setting, kind: RunKind, dataset: Dataset) -> Setting:
    """The setting without the choices that this data rules out, and with the default first."""
    if setting.name == "level" and not dataset.report.counts["categories"]:
        return replace(setting, choices={"item": setting.choices["item"]})
    if setting.name == "level" and kind == "sweep":
        return replace(setting, choices=dict(reversed(list(setting.choices.items()))))
    return setting


def _choices(setting: Setting) -> Mapping[Any, str]:
    """The values to choose from, with their labels. Empty for a number, a date or a switch."""
    if setting.name == "model":
        return {name: f"{spec.title}: {spec.summary}" for name, spec in setting.choices.items()}
    if setting.kind is bool and setting.default is None:
        return {value: setting.in_words(value) for value in (None, True, False)}
    return setting.choices


def _choose_input(
    kind: _Input, carried: pd.DataFrame | None, dataset: Dataset
) -> pd.DataFrame | None:
    # The address has the key of an upload, or "" if the carried table was removed.
    key = state.value(kind.name, None)
    paths = uploads.files(key)
    if key and not paths:
        state.warn(f"The file of the {kind.label.lower()} is no longer kept. Upload it again.")
    if not paths and (carried is None or key is not None):
        _offer_upload(kind, dataset)
        return None

    def remove() -> None:
        uploads.release(paths)
        state.change(kind.name, None if carried is None else "")

    with st.container(border=True):
        origin = paths[0].name if paths else "kept from the earlier run"
        st.write(f"**{kind.label}**: {plain(origin)}")
        summary = st.container()
        meaning = "Train without it, or upload another."
        st.button(f"Remove the {kind.label.lower()}", on_click=remove, help=meaning)
    table: pd.DataFrame = kind.read(paths[0]) if paths else carried
    log = session.table(dataset)
    kind.check(table, log)
    summary.caption(counted(len(table), kind.row))
    if warning := kind.warning(table, log):
        st.warning(plain(warning), icon=":material/warning:")
    return table


def _offer_upload(kind: _Input, dataset: Dataset) -> None:
    """A file is kept only once it has passed the check."""
    label = f"{kind.label} (optional)"
    if upload := st.file_uploader(label, help=kind.help, key=state.key(kind.name)):
        with uploads.saved([upload]) as (path,):
            kind.check(kind.read(path), session.table(dataset))
        state.change(kind.name, uploads.hold([upload]))
        st.rerun()
