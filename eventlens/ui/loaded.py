"""Data sets and finished runs in memory, shared by all tabs. None of them ever changes."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

import lantern_core
import mmrnn_core
from eventlens.charts.clock import Clock
from eventlens.charts.network.selection import numbered
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs.baskets import load_baskets
from eventlens.runs.jobs.network import load_network


def identity(run: Run) -> str:
    """A cache key. The command line can put a new run in an old one's folder."""
    return f"{run.folder} {run.created}"


_per_run = st.cache_resource(
    max_entries=3, show_spinner="Opening the run", hash_funcs={Run: identity}
)


@dataclass(frozen=True)
class Network:
    model: lantern_core.Model
    markers: pd.DataFrame  # most influential first
    names: pd.Index
    edges: pd.DataFrame
    clock: Clock


@_per_run
def network(run: Run) -> Network:
    model = load_network(run)
    markers = model.markers.sort_values("influence", ascending=False, kind="stable")
    names = pd.Index(markers["marker"].astype(str))
    # Numba loads its compiled code on first use: better now than at a click.
    model.causes(pd.DataFrame({"sequence_id": 0, "time": [0, 1], "marker": names[0]}))
    clock = Clock.suiting(model.metrics["log"]["dated"], model.edges["median_delay"].median())
    edges = numbered(model.edges, names).assign(delay=clock.spans(model.edges["median_delay"]))
    return Network(model, markers.reset_index(drop=True), names, edges, clock)


@_per_run
def baskets(run: Run) -> mmrnn_core.Model:
    return load_baskets(run)


@st.cache_resource(
    max_entries=3, show_spinner="Opening the data", hash_funcs={Dataset: lambda it: it.fingerprint}
)
def table(dataset: Dataset) -> pd.DataFrame:
    return dataset.table()


def data(run: Run) -> pd.DataFrame:
    return table(run.dataset)


@_per_run
def customers(run: Run) -> pd.Index:
    return pd.Index(data(run)["customer_id"].unique()).astype(str)


@_per_run
def held_out_log(run: Run) -> pd.DataFrame:
    log = data(run)
    return log[log["sequence_id"].isin(network(run).model.test_sequences)]


@_per_run
def sequences(run: Run) -> pd.Index:
    """The ids of the log's sequences: held-out ones first, and single events last."""
    sizes = data(run).groupby("sequence_id", observed=True, sort=False).size()
    order = pd.DataFrame(
        {"several": sizes > 1, "held_out": sizes.index.isin(network(run).model.test_sequences)}
    )
    return order.sort_values(list(order), ascending=False, kind="stable").index.astype(str)
