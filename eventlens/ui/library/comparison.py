"""Several runs side by side."""

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.gaps import Curve, error_by_gap
from eventlens.charts.kappa import error_by_kappa
from eventlens.charts.losses import compared_losses
from eventlens.charts.sequences import by_observed_share
from eventlens.charts.theme import colour
from eventlens.findings import headline_figures, model_method
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.runs.settings import differences, why_incomparable
from eventlens.ui import loaded
from eventlens.ui.figures import show_chart
from eventlens.ui.network.differences import show_run_differences
from eventlens.ui.progress import show_panels
from eventlens.ui.session import distinct_names


def show_comparison(runs: list[Run]) -> None:
    if len({run.kind for run in runs}) > 1 or not all(run.is_finished() for run in runs):
        st.info("Choose finished runs of one kind to compare them.")
        return
    named = dict(zip(distinct_names(runs).values(), runs, strict=True))
    if reasons := why_incomparable(named):
        st.warning(
            f"These runs’ figures measure different things. {'. '.join(reasons)}. So compare each "
            "run with its own baseline, not with the others.",
            icon=":material/warning:",
        )
    st.write("**Settings that differ**")
    if len(differing := differences(named)):
        st.dataframe(differing.rename(index=lambda it: it.replace("_", " ")), placeholder="unused")
    else:
        st.caption("None.")
    st.write("**Held-out figures**")
    figures = {name: headline_figures(run.kind, run.metrics()) for name, run in named.items()}
    figures_table = pd.DataFrame(figures, dtype=float).dropna(how="all")
    st.dataframe(figures_table.round(4), placeholder="")

    {"network": _networks, "baskets": _baskets, "sweep": _sweeps}[runs[0].kind](named)
    show_panels(compared_losses({name: run.status().losses for name, run in named.items()}))


def _networks(named: dict[str, Run]) -> None:
    if len(named) == 2:
        st.write("**Edges**")
        show_run_differences(*named.values())
    rows = [
        row | {"method": name}
        for name, run in named.items()
        for row in run.metrics()["by_observed_share"]
        if row["method"] == model_method(run.metrics())
    ]
    if rows:
        show_chart(
            by_observed_share(pd.DataFrame(rows), "accuracy", "First guess is right"), "first-guess"
        )


def _baskets(named: dict[str, Run]) -> None:
    curves = []
    if not (named := {name: run for name, run in named.items() if has_baskets(run)}):
        return
    for index, (name, run) in enumerate(named.items()):
        table = loaded.baskets(run).error_by_gap
        own = table[table["model"] == run.metrics()["model"]]
        curves.append(Curve(name, own, colour(index), band=True))
    show_chart(error_by_gap(curves), "error-by-gap")


def _sweeps(named: dict[str, Run]) -> None:
    """A line for each sweep and t0. At κ = 0, where t0 makes no difference, they meet."""
    lines = {}
    for name, run in named.items():
        trials = pd.DataFrame(run.read_table("sweep.csv")).dropna(subset="kappa")
        for t0 in run.grid["t0s"]:
            is_on_line = np.isclose(trials["t0"], t0) | (trials["kappa"] == 0)
            lines[f"{name}, t0 = {t0:g}"] = trials[is_on_line]
    show_chart(error_by_kappa(lines), "error-by-kappa")
    st.caption("Held-out error, averaged over seeds.")
