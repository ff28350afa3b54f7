"""The home folder, and the data set or run that this browser tab is looking at."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import streamlit as st

from eventlens.intake import Kind
from eventlens.runs import Dataset, Home, Run
from eventlens.runs.home import Stored
from eventlens.runs.run import RunKind
from eventlens.ui.text import plain


def home() -> Home:
    folder = Home().folder
    _tidy_once(folder)
    return Home(folder)


@cache
def _tidy_once(folder: Path) -> None:
    Home(folder).remove_leftovers()


def choose_dataset(kind: Kind | None = None) -> Dataset | None:
    """A selector of stored data sets, tied to `?dataset=`. With none, it says what to do."""
    datasets = [dataset for dataset in home().datasets() if kind in (None, dataset.kind)]
    if not datasets:
        noun = {"events": "event log", "orders": "order history", None: "data set"}[kind]
        st.info(f"There is no {noun} yet. Upload a file, or try a sample on the Start page.")
        st.page_link("pages/upload.py", label="Upload a file", icon=":material/upload_file:")
        return None
    return _choose("Data set", "dataset", datasets, memory=f"dataset-{kind}")


def choose_run(kind: RunKind) -> Run | None:
    """A selector of runs, tied to `?run=`."""
    runs = [run for run in home().runs() if run.kind == kind]
    if (linked := st.query_params.get("run")) and linked not in [run.id for run in runs]:
        del st.query_params["run"]
        try:
            home().run(linked)
        except ValueError as error:
            st.warning(plain(error))
    return _choose("Run", "run", runs, memory=f"run-{kind}") if runs else None


def distinct_names(stored: Sequence[Dataset | Run]) -> dict[str, str]:
    """Names by id, with the id added where two share a name."""
    uses = Counter(each.name for each in stored)
    return {
        each.id: each.name if uses[each.name] == 1 else f"{each.name} ({each.id})"
        for each in stored
    }


def _choose(label: str, parameter: str, stored: list[Stored], memory: str) -> Stored:
    """The address wins, then this tab's last choice, then the newest."""
    by_id = {each.id: each for each in stored}
    wishes = [st.query_params.get(parameter), st.session_state.get(memory), stored[0].id]
    chosen = next(wish for wish in wishes if wish in by_id)
    widget = f"{memory}-selector"
    st.session_state[widget] = st.session_state[memory] = chosen
    if st.query_params.get(parameter) != chosen:
        st.query_params[parameter] = chosen
    st.selectbox(
        label,
        list(by_id),
        format_func=distinct_names(stored).__getitem__,
        key=widget,
        on_change=lambda: st.query_params.update({parameter: st.session_state[widget]}),
        help="The page's address keeps your choices, so a link to it reopens the same view.",
    )
    return by_id[chosen]
