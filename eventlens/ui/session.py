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
from eventlens.ui import state


def home() -> Home:
    folder = Home().folder
    _tidy_once(folder)
    return Home(folder)


@cache
def _tidy_once(folder: Path) -> None:
    Home(folder).remove_leftovers()


def choose_dataset(kind: Kind | None = None) -> Dataset | None:
    """A selector of stored data sets, tied to `?dataset=`."""
    datasets = [dataset for dataset in home().datasets() if kind in (None, dataset.kind)]
    noun = {"events": "event log", "orders": "order history", None: "data set"}[kind]
    return _choose("Data set", "dataset", datasets, noun)


def choose_run(kind: RunKind) -> Run | None:
    """A selector of runs, tied to `?run=`."""
    noun = {"network": "run on an event log", "baskets": "run on an order history"}.get(kind, kind)
    return _choose("Run", "run", [run for run in home().runs() if run.kind == kind], noun)


def distinct_names(stored: Sequence[Dataset | Run]) -> dict[str, str]:
    """Names by id, with the id added where two share a name."""
    uses = Counter(each.name for each in stored)
    return {
        each.id: each.name if uses[each.name] == 1 else f"{each.name} ({each.id})"
        for each in stored
    }


def _choose(label: str, name: str, stored: list[Stored], kind: str) -> Stored | None:
    names = distinct_names(stored)
    chosen = state.subject(name, names, kind)
    if chosen and chosen not in names:
        state.warn(f"There is no {label.lower()} “{chosen}” here. It may have been deleted.")
    if not names:
        state.notices().info(f"There is no {kind} yet. Try a sample, or bring your own file.")
        links = state.notices().container(horizontal=True)
        links.page_link("pages/start.py", label="Try a sample", icon=":material/home:")
        links.page_link("pages/upload.py", label="Upload a file", icon=":material/upload_file:")
        if name == "run":
            links.page_link("pages/train.py", label="Train", icon=":material/play_circle:")
        return None
    st.selectbox(
        label,
        index=0 if chosen in names else None,
        help="The page's address keeps your choices, so a link to it reopens the same view.",
        **state.choice(name, names, None, chosen if chosen in names else None),
    )
    return next((each for each in stored if each.id == chosen), None)
