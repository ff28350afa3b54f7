"""What a sweep has found so far."""

import pandas as pd
import streamlit as st

from eventlens.charts import kappa
from eventlens.charts.gaps import Curve, error_by_gap
from eventlens.charts.theme import GREY
from eventlens.findings import METHOD_NAMES, finding
from eventlens.runs import Run
from eventlens.runs.grid import Grid
from eventlens.ui import state
from eventlens.ui.figures import show_chart
from eventlens.ui.orders.errors import GAP_NOTE, difference_switch, interval
from eventlens.ui.progress import show_unfinished
from eventlens.ui.result import show_finding
from eventlens.ui.sweeps.form import RHO_NOTE, show_widening
from eventlens.ui.tables import download_table, number, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted, signed
from mmrnn_core.models import named

_MEASURES = {"Held-out orders": "error", "Validation orders": "validation_error"}
_COMPARISONS = {
    "against_lstm": "Against κ = 0",
    "against_constant_rho": "Against a constant ρ",
    "against_simple": "Against the best average",
}


def show_sweep(run: Run) -> None:
    grid, summary = Grid(**run.grid), run.folder / "sweep.csv"
    finished = run.is_finished()
    if not finished:
        show_unfinished(run, news=lambda: summary.exists() and summary.stat().st_size)
    trials = run.read_table("sweep.csv")
    if trials is None:
        show_chart(kappa.rho_curves(grid), "rho")
        return
    best = run.metrics()["recommendation"]
    if finished and run.wider_grid:  # More was asked for, and that did not end.
        st.info(plain(run.status().notice))
    if finished:
        show_finding(finding(run.kind, run.metrics()))
    else:
        st.caption(f"So far: {len(trials):,} of {counted(len(grid.trials()), 'trial')}.")
    if best and finished:
        _show_recommendation(best)

    _show_boxes(trials, grid, best)
    by_gap: pd.DataFrame = run.read_table("error_by_gap.csv")
    _show_gaps(by_gap, grid, best)
    left, right = st.columns(2)
    with left:
        st.write("**Weight on recent orders**")
        show_chart(kappa.rho_curves(grid, max(by_gap["gap_days"].max(), 1)), "rho")
        st.caption(RHO_NOTE)
    with right:
        st.write("**Objective by epoch**")
        objective = run.read_table("objective.csv")
        show_chart(kappa.objective_curves(objective, grid), "objective")
        st.caption("A line for each seed. The epoch with the lowest validation error is kept.")
    _show_methods(run.read_table("methods.csv"))
    download_table("Every trial", trials, run.name, "sweep.csv")
    if finished:
        show_widening(run)


def _show_recommendation(best: dict) -> None:
    st.write(f"**Does the gap matter?** {plain(best['gap_statement'])}")
    meaning = "The lowest error on validation orders."
    t0 = f"with t0 = {best['t0']:g}" if best["kappa"] else "the plain LSTM"
    figures = [("Recommended κ", f"{best['kappa']:g}", meaning, t0)]
    meaning = "Its held-out error minus this one’s, on the same orders. Below 0 is better."
    figures += [
        (label, signed(against["difference"]), meaning, f"95% interval: {interval(against)}")
        for key, label in _COMPARISONS.items()
        if (against := best[key]) and (best["kappa"] or key != "against_lstm")
    ]
    for column, (label, figure, meaning, note) in zip(st.columns(4), figures, strict=False):
        with column.container(gap=None):
            st.metric(label, figure, help=meaning)
            st.caption(note)


def _show_boxes(trials: pd.DataFrame, grid: Grid, best: dict | None) -> None:
    title, switch = st.columns(2, vertical_alignment="bottom")
    title.write("**Error by κ**, with a point for each seed")
    measure = switch.segmented_control(
        "Measured on",
        required=True,
        help="κ is chosen on validation orders, and held-out orders give the fair figure.",
        **state.one_of("on", list(_MEASURES)),
    )
    rivals = [*named("control"), *([best["best_simple"]] if best and best["best_simple"] else [])]
    show_chart(kappa.error_boxes(trials, grid, _MEASURES[measure], rivals), "error-by-kappa")


def _show_gaps(table: pd.DataFrame, grid: Grid, best: dict | None) -> None:
    title, switch = st.columns(2, vertical_alignment="bottom")
    title.write("**Error by days since the last order**, averaged over seeds")
    with switch:
        difference = difference_switch()
    recommended = best and (best["kappa"], best["t0"])
    curves = [
        Curve(each.name, rows, each.colour, each.dash, band=(each.kappa, each.t0) == recommended)
        for each, rows in kappa.rows_by_setting(table, grid)
    ]
    for name, rows in table[table["model"].isin(named("control"))].groupby("model"):
        curves.append(Curve(METHOD_NAMES[name], rows, GREY, "dash"))
    show_chart(error_by_gap(curves, difference=difference), "error-by-gap")
    st.caption(f"{GAP_NOTE} Only the recommended κ has a band.")


def _show_methods(methods: pd.DataFrame) -> None:
    st.write("**Methods**")
    columns = {
        "method": "Method",
        "kappa": number("κ", "%g"),
        "t0": number("t0", "%g"),
        "seeds": "Seeds",
        "validation_error": number("Validation error", "%.4f"),
        "error": number("Held-out error", "%.4f", "Squared error. Lower is better."),
        "std": number("Spread over seeds", "%.4f", "The standard deviation of the held-out error."),
    }
    titled = methods.assign(method=methods["model"].map(METHOD_NAMES))
    show_table(titled.sort_values("validation_error"), columns, height="content")
