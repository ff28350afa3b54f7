"""Data sets and finished runs in memory, shared by all tabs. None of them ever changes."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

import lantern_core
import mmrnn_core
from eventlens.charts.clock import Clock
from eventlens.charts.network.selection import numbered, standing
from eventlens.intake.clock import OFFSET
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs.baskets import load_baskets
from eventlens.runs.jobs.network import load_network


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
        return "relation" in self.edges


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
