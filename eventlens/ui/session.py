"""The home folder, and the data set or run that this browser tab is looking at."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Thread

import pandas as pd
import streamlit as st

import lantern_core
import mmrnn_core
from eventlens.charts.clock import Clock
from eventlens.charts.network.selection import numbered, standing
from eventlens.intake import Kind
from eventlens.intake.clock import OFFSET
from eventlens.runs import Dataset, Home, Run
from eventlens.runs.home import Stored
from eventlens.runs.jobs.baskets import load_baskets
from eventlens.runs.jobs.network import load_network
from eventlens.runs.run import RunKind
from eventlens.ui import state

_SECONDS_BETWEEN_TIDYING = 3600


def home() -> Home:
    """The home folder, which is kept tidy from the first visit on."""
    opened = Home()
    _keep_tidy(opened.folder)
    return opened


@cache
def _keep_tidy(folder: Path) -> None:
    """Tidy now and every hour, so that old uploads and trash go even if nobody visits."""

    def tidy_hourly() -> None:
        while folder.exists():
            with suppress(OSError):
                Home(folder).tidy()
            time.sleep(_SECONDS_BETWEEN_TIDYING)

    Thread(target=tidy_hourly, name="tidy", daemon=True).start()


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


# MERGED loaded
# Data sets and finished runs in memory, shared by all tabs. None of them ever changes.


def identity(run: Run) -> str:
    """A cache key. The command line can put a new run in an old one's folder."""
    return f"{run.folder} {run.created}"


per_run = st.cache_resource(
    max_entries=3, show_spinner="Opening the run", hash_funcs={Run: identity}
)


@dataclass(frozen=True)
class Network:
    model: lantern_core.Model
    markers: pd.DataFrame  # most influential first
    names: pd.Index
    edges: pd.DataFrame  # with tail, head, standing, and the delay in the clock's unit
    clock: Clock

    @property
    def tested(self) -> bool:
        """Whether today's test of edges made the flags. Runs of format 1 had an older check."""
        return not self.model.results.is_older


@per_run
def network(run: Run) -> Network:
    model = load_network(run)
    markers = model.markers.sort_values("influence", ascending=False, kind="stable")
    names = pd.Index(markers["marker"].astype(str))
    # Numba loads its compiled code on first use: better now than at a click.
    model.causes(pd.DataFrame({"sequence_id": 0, "time": [0, 1], "marker": names[0]}))
    clock = Clock.suiting(model.metrics["log"]["dated"], _typical_delay(model.edges))
    edges = numbered(model.edges, names).assign(
        standing=standing(model.edges), delay=clock.spans(model.edges["median_delay"])
    )
    return Network(model, markers.reset_index(drop=True), names, edges, clock)


def _typical_delay(edges: pd.DataFrame) -> float:
    passed = edges["significant"]
    return (edges[passed] if passed.any() else edges)["median_delay"].median()


@per_run
def baskets(run: Run) -> mmrnn_core.Model:
    return load_baskets(run)


@st.cache_resource(
    max_entries=3, show_spinner="Opening the data", hash_funcs={Dataset: lambda it: it.fingerprint}
)
def table(dataset: Dataset) -> pd.DataFrame:
    return dataset.table()


def data(run: Run) -> pd.DataFrame:
    return table(run.dataset)


def time_heading(run: Run) -> str:
    """For a column of the log's times, which are in UTC where its own clock is not."""
    return "When" + " (UTC)" * (OFFSET in data(run)) if network(run).clock.dated else "Time"


@per_run
def sequences(run: Run) -> pd.Index:
    """The ids of the log's sequences: held-out ones first, and single events last."""
    sizes = data(run).groupby("sequence_id", observed=True, sort=False).size()
    order = pd.DataFrame(
        {"several": sizes > 1, "held_out": sizes.index.isin(network(run).model.test_sequences)}
    )
    return order.sort_values(list(order), ascending=False, kind="stable").index.astype(str)
