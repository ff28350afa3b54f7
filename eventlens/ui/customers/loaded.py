"""A run's history and its forecasts in memory, until an upload changes the history."""

from typing import Any

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.runs import Run
from eventlens.runs.jobs.refresh import refreshes
from eventlens.runs.jobs.shop import Shop
from eventlens.ui.loaded import identity, per_run


def _version(run: Run) -> str:
    return " ".join([identity(run), *(each.id for each in refreshes(run))])


@st.cache_resource(max_entries=3, show_spinner="Opening the run", hash_funcs={Run: _version})
def shop(run: Run) -> Shop:
    return Shop.of(run) if refreshes(run) else as_trained(run)


@per_run
def as_trained(run: Run) -> Shop:
    return Shop.as_trained(run)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: _version})
def customers(run: Run, days: int) -> pd.DataFrame:
    return shop(run).customers(days)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: _version})
def item_chances(run: Run, item: str) -> pd.DataFrame:
    return shop(run).item_chances(item)


@st.cache_resource(max_entries=8, show_spinner="Testing this horizon", hash_funcs={Run: identity})
def backtest(run: Run, days: int) -> dict[str, Any] | None:
    """For another horizon than the one that training tested."""
    as_of, seed = run.config.get("as_of"), run.config["seed"]
    return mmrnn_core.fit_outlook(
        as_trained(run).orders, days=days, as_of=as_of, seed=seed
    ).metrics["backtest"]
