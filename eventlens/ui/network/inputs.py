"""The tables that a run on an event log may be given beside it: a topology and a true network."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from eventlens.failures import EXPECTED, describe
from eventlens.intake import read_edges, read_topology
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs.topology import check_topology, topology_warning
from eventlens.runs.jobs.truth import check_truth, truth_warning
from eventlens.runs.results import TOPOLOGY, TRUTH, Inputs
from eventlens.ui import loaded, state
from eventlens.ui.importing import held
from eventlens.ui.network.truth import TRUTH_HELP
from eventlens.ui.text import plain
from eventlens.wording import counted


@dataclass(frozen=True)
class _Input:
    name: str  # in the address
    label: str
    row: str
    meaning: str
    read: Callable[..., pd.DataFrame]
    check: Callable[[pd.DataFrame, pd.DataFrame], None]
    warning: Callable[[pd.DataFrame, pd.DataFrame], str]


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
        f"To score the run against. No model sees it. {TRUTH_HELP}",
        read_edges,
        check_truth,
        truth_warning,
    ),
}


def choose_inputs(dataset: Dataset, like: Run | None) -> Inputs | None:
    """Those of `like`, unless the user replaces or removes them. None while one is refused."""
    carried, chosen, refused = like.inputs() if like else {}, {}, False
    for column, (file, kind) in zip(st.columns(2), _INPUTS.items(), strict=True):
        with column:
            try:
                if (table := _choose(kind, carried.get(file), dataset)) is not None:
                    chosen[file] = table
            except EXPECTED as error:
                st.error(plain(describe(error)), icon=":material/error:")
                refused = True
    return None if refused else chosen


def _choose(kind: _Input, carried: pd.DataFrame | None, dataset: Dataset) -> pd.DataFrame | None:
    key = state.value(kind.name, None)
    if not (paths := held.files(key)) and key:
        state.warn(f"The file of the {kind.label.lower()} is no longer kept. Upload it again.")
    if not paths and (carried is None or key is not None):
        widget = state.key(kind.name)

        @state.while_open
        def hold() -> None:
            if upload := st.session_state[widget]:
                state.change(kind.name, held.hold([upload]))

        st.file_uploader(f"{kind.label} (optional)", help=kind.meaning, key=widget, on_change=hold)
        return None
    with st.container(border=True):
        origin = paths[0].name if paths else "kept from the earlier run"
        st.write(f"**{kind.label}**: {plain(origin)}")
        summary = st.container()
        st.button(
            f"Remove the {kind.label.lower()}",
            on_click=state.change,
            args=[kind.name, None if carried is None else ""],
            help="Train without it, or upload another.",
        )
    table: pd.DataFrame = kind.read(paths[0]) if paths else carried
    log = loaded.table(dataset)
    kind.check(table, log)
    summary.caption(counted(len(table), kind.row))
    if warning := kind.warning(table, log):
        st.warning(plain(warning), icon=":material/warning:")
    return table
