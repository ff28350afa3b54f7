"""Which file's events the page shows, and their incidents."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from eventlens.periods import Periods
from eventlens.runs import Dataset, Run
from eventlens.runs.dataset import fingerprint
from eventlens.runs.label import LONGEST_NAME
from eventlens.ui import loaded, state
from eventlens.ui.importing.later import read_upload, show_reading
from eventlens.ui.session import distinct_names, home
from lantern_core import IncidentSummary

_OWN = "own"


@dataclass(frozen=True)
class Grouped:
    name: str
    events: pd.DataFrame  # as `eventlens incidents` writes them
    summary: IncidentSummary  # with times on the file's own clock
    periods: Periods


def choose_file(run: Run) -> Dataset:
    """The run's own events, or those of any stored log. An upload is stored as one more."""
    logs = {each.id: each for each in home().datasets() if each.kind == "events"}
    logs = {key: it for key, it in logs.items() if it.fingerprint != run.dataset.fingerprint}
    names = {_OWN: f"{run.dataset.name} (trained on)"} | distinct_names(list(logs.values()))
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    meaning = "The run groups any file with the same markers, without retraining."
    state.belongs("incident", "file")
    chosen = str(left.selectbox("Events", help=meaning, **state.one_of("file", names)))
    # New keys empty the uploader and close the popover once the files have been stored.
    turn = st.session_state.setdefault("incident uploads", 0)
    with right.popover(
        "Upload a new file",
        icon=":material/upload_file:",
        width="stretch",
        key=state.key("upload", turn),
    ):
        uploads = st.file_uploader(
            "Next week’s events",
            accept_multiple_files=True,
            help="They are read as the run’s own file was.",
            key=state.key("new file", turn),
        )
        if uploads and (imported := read_upload(uploads, run.dataset.report)):
            stored = home().find_dataset(fingerprint(imported.table))
            stored = stored or home().add_dataset(uploads[0].name[:LONGEST_NAME], imported)
            state.change(
                "file", None if stored.fingerprint == run.dataset.fingerprint else stored.id
            )
            st.session_state["incident uploads"] += 1
            st.rerun()
    if chosen not in logs:
        return run.dataset
    show_reading(logs[chosen].report)
    return logs[chosen]


@st.cache_resource(
    max_entries=3,
    show_spinner="Grouping the events",
    hash_funcs={Run: loaded.identity, Dataset: lambda it: (it.fingerprint, it.name)},
)
def group(run: Run, dataset: Dataset) -> Grouped:
    table = loaded.table(dataset)
    events, periods = loaded.network(run).model.incidents(table), Periods.of(table)
    summary = IncidentSummary(events.assign(time=periods.times.to_numpy()))
    return Grouped(dataset.name, events, summary, periods)
