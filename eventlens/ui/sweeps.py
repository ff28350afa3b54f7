"""What a sweep has found so far."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.charts import kappa
from eventlens.charts.kappa import rho_curves
from eventlens.charts.orders import Curve, error_by_gap
from eventlens.charts.theme import GREY
from eventlens.findings import METHOD_NAMES, finding
from eventlens.runs import Dataset, Run
from eventlens.runs.placement import Placement
from eventlens.runs.queue import QUEUE
from eventlens.runs.run import Settings, duration
from eventlens.runs.settings import Grid, parse_numbers, widen
from eventlens.ui import settings as controls
from eventlens.ui import state
from eventlens.ui.display import download_table, number, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.orders import GAP_NOTE, difference_switch, interval
from eventlens.ui.result import show_finding
from eventlens.ui.session import choose_dataset
from eventlens.ui.text import plain
from eventlens.ui.training import choose_run_name, launch, model_run, show_unfinished
from eventlens.wording import counted, signed
from mmrnn_core.models import named
from mmrnn_core.sweep import Trial, estimate_seconds

# MERGED form
# Starting a sweep, and adding to one.

_USUAL = Grid(kappas=[0, 0.1, 0.3, 0.5, 1], t0s=[1], seeds=3)
RHO_NOTE = "ρ = (t0 + days) to the power −κ. The rest of the weight goes to the customer’s base."


def show_new_sweep() -> None:
    st.write(
        "κ sets how fast a customer’s recent orders stop mattering as the days pass. A sweep "
        "trains each value with several seeds, and recommends one."
    )
    left, right = st.columns(2, gap="large")
    with left:
        if not (dataset := choose_dataset("orders")):
            return
        if not dataset.report.counts["items"]:
            st.info("A sweep compares forecasts of items, and these orders name none.")
            return
        like = model_run("sweep")
        start = asdict(mmrnn_core.Config()) | (like.config if like else {})
        settings = controls.basic_settings("sweep", start, dataset)
        grid = _choose_grid(Grid(**like.grid) if like else _USUAL)
    with right:
        if grid:
            show_chart(rho_curves(grid), "rho")
            st.caption(RHO_NOTE)
    with st.expander("Advanced settings"):
        name = choose_run_name(dataset)
        settings = controls.advanced_settings("sweep", settings, dataset)
        placement = controls.choose_placement(cluster=True)
    if grid:
        st.write(_estimate(dataset, settings, grid.trials(), placement))
    meaning = "Results fill in as the trials end."
    if st.button("Start the sweep", type="primary", disabled=not grid, help=meaning) and grid:
        launch(name, "sweep", dataset, settings, placement, grid=grid)


def show_widening(run: Run) -> None:
    with st.expander("Add more values or seeds"), messages():
        done = Grid(**run.grid)
        more = _choose_grid(done) or done
        placement = controls.choose_placement(cluster=True)
        finished = set(done.trials())
        new = [trial for trial in done.joined(more).trials() if trial not in finished]
        st.write(_estimate(run.dataset, run.config, new, placement) if new else "Nothing new yet.")
        if st.button("Add to this sweep", disabled=not new, help="Finished trials are kept."):
            QUEUE.submit(run, placement, lambda: widen(run, more))
            st.rerun()


def _choose_grid(start: Grid) -> Grid | None:
    """A typo gets its message here, so that the rest of the form stays as it is."""

    def listed(label: str, name: str, meaning: str) -> str:
        text = ", ".join(f"{value:g}" for value in getattr(start, name))
        return st.text_input(f"{label} values", help=meaning, **state.linked(name, text))

    kappas = listed("κ", "kappas", "Separated by commas. 0, the plain LSTM, always runs.")
    left, right = st.columns(2)
    with left:
        t0s = listed("t0", "t0s", "Days added to every gap. Larger flattens the curve.")
    meaning = "Repeats of each setting, to show what is noise."
    seeds = right.number_input(
        "Seeds", help=meaning, **state.between("seeds", 1, 1000, start.seeds)
    )
    paper = st.toggle(
        "Also the paper’s baselines",
        help="Impute Mean, Impute Forward, Impute Zero and GRU-D. They are slow.",
        **state.linked("paper_baselines", start.paper_baselines),
    )
    with messages():
        return Grid(parse_numbers(kappas, "κ"), parse_numbers(t0s, "t0"), seeds, paper)
    return None


def _estimate(
    dataset: Dataset, settings: Settings, trials: list[Trial], placement: Placement
) -> str:
    counts = dataset.report.counts
    by_category = counts["categories"] and settings["level"] != "item"
    size = counts["categories" if by_category else "items"]
    seconds = estimate_seconds(counts["orders"], size, mmrnn_core.Config(**settings), trials)
    where = "" if placement.name == "cpu" else " on one CPU, and likely less where it will run"
    count = counted(len(trials), "trial")
    return f"**{count}**, baselines included: about {duration(seconds)}{where}."


# MERGED results
# What a sweep has found so far.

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
