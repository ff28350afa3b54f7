"""A run's history and forecasts, kept in memory until an upload changes them."""

import pandas as pd
import streamlit as st

from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    Shop,
    refreshes,
)
from eventlens.ui.orders import as_trained
from eventlens.ui.session import identity


def history_version(run: Run) -> str:
    """Changes with the run's history, so that an upload empties what is kept in memory."""
    return " ".join([identity(run), *(each.id for each in refreshes(run))])


@st.cache_resource(max_entries=3, show_spinner="Opening the run", hash_funcs={Run: history_version})
def open_shop(run: Run) -> Shop:
    """The run with its later orders."""
    return Shop.of(run) if refreshes(run) else as_trained(run)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: history_version})
def customer_outlook(run: Run, days: int) -> pd.DataFrame:
    """Every customer's outlook for the coming `days`."""
    return open_shop(run).customers(days)


@st.cache_resource(max_entries=3, show_spinner="Forecasting", hash_funcs={Run: history_version})
def lapsed_customers(run: Run) -> pd.DataFrame:
    """The win-back list."""
    return open_shop(run).forecasts.win_back()
