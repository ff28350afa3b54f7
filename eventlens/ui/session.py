"""The home folder, the data set or run that a browser tab is looking at, and those in memory.

Data sets and finished runs never change, so all tabs share one loaded copy of each.
"""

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
from eventlens.intake.options import Kind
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
    """Show a selector of data sets, of one kind or all, tied to `?dataset=`. Returns the choice."""
    datasets = [dataset for dataset in home().datasets() if kind in (None, dataset.kind)]
    noun = {"events": "event log", "orders": "order history", None: "data set"}[kind]
    return _choose("Data set", "dataset", datasets, noun)


def choose_run(kind: RunKind) -> Run | None:
    """Show a selector of the runs of one kind, tied to `?run=`. Returns the choice."""
    noun = {"network": "run on an event log", "baskets": "run on an order history"}.get(kind, kind)
    return _choose("Run", "run", [run for run in home().runs() if run.kind == kind], noun)


def distinct_names(stored: Sequence[Dataset | Run]) -> dict[str, str]:
    """Names by id. Those that are shared say when each was made or imported, or else its id."""
    name_uses = Counter(each.name for each in stored)
    dated_name_uses = Counter(map(_dated_name, stored))
    names = {}
    for each in stored:
        if name_uses[each.name] == 1:
            names[each.id] = each.name
        elif dated_name_uses[_dated_name(each)] == 1:
            names[each.id] = _dated_name(each)
        else:
            names[each.id] = f"{each.name} ({each.id})"
    return names


def _dated_name(stored: Dataset | Run) -> str:
    how = "imported " if isinstance(stored, Run) and stored.is_imported else ""
    return f"{stored.name} ({how}{stored.added.day} {stored.added:%b, %H:%M:%S})"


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


def identity(run: Run) -> str:
    """A cache key. The command line can put a new run in an old one's folder."""
    return f"{run.folder} {run.created}"


per_run = st.cache_resource(
    max_entries=3, show_spinner="Opening the run", hash_funcs={Run: identity}
)


@dataclass(frozen=True)
class Network:
    """A network run's model, with its markers and edges as the pages need them."""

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
    """A finished network run, loaded once for all tabs."""
    model = load_network(run)
    markers = model.markers.sort_values("influence", ascending=False, kind="stable")
    names = pd.Index(markers["marker"].astype(str))
    # Numba loads its compiled code on first use: better now than at a click.
    model.causes(pd.DataFrame({"sequence_id": 0, "time": [0, 1], "marker": names[0]}))
    clock = Clock.suiting(model.results.log.dated, _typical_delay(model.edges))
    edges = numbered(model.edges, names).assign(
        standing=standing(model.edges), delay=clock.spans(model.edges["median_delay"])
    )
    return Network(model, markers.reset_index(drop=True), names, edges, clock)


def _typical_delay(edges: pd.DataFrame) -> float:
    passed = edges["significant"]
    return (edges[passed] if passed.any() else edges)["median_delay"].median()


@per_run
def baskets(run: Run) -> mmrnn_core.Model:
    """A finished run's order model, loaded once for all tabs."""
    return load_baskets(run)


@st.cache_resource(
    max_entries=3, show_spinner="Opening the data", hash_funcs={Dataset: lambda it: it.fingerprint}
)
def table(dataset: Dataset) -> pd.DataFrame:
    """A data set's kept rows, loaded once for all tabs."""
    return dataset.table()


def data(run: Run) -> pd.DataFrame:
    """The rows that a run was trained on."""
    return table(run.dataset)


@per_run
def sequences(run: Run) -> pd.Index:
    """The ids of the log's sequences: held-out ones first, and single events last."""
    sizes = data(run).groupby("sequence_id", observed=True, sort=False).size()
    order = pd.DataFrame(
        {"several": sizes > 1, "held_out": sizes.index.isin(network(run).model.test_sequences)}
    )
    return order.sort_values(list(order), ascending=False, kind="stable").index.astype(str)
