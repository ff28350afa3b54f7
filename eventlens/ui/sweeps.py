"""The Compare κ page: starting a sweep, what it has found so far, and adding to it."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.charts import kappa, paper
from eventlens.charts.orders import error_by_gap
from eventlens.findings import finding, findings
from eventlens.findings import order_tables as tables
from eventlens.findings.orders import DEFAULT_AGAINST_PAPER, GAP_NOTE, model_shown
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs import sweep as job
from eventlens.runs.queue import QUEUE, Placement
from eventlens.runs.run import duration
from eventlens.runs.settings import GRID_SETTINGS, Grid, widen
from eventlens.ui import settings as controls
from eventlens.ui import state
from eventlens.ui.display import download_table, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.orders import difference_switch
from eventlens.ui.result import show_finding
from eventlens.ui.session import choose_dataset
from eventlens.ui.text import plain
from eventlens.ui.training import choose_run_name, launch, model_run, show_unfinished
from eventlens.wording import counted, signed
from mmrnn_core.config import PAPER_KAPPA, PAPER_SETTINGS, PAPER_T0S
from mmrnn_core.paper import Experiment
from mmrnn_core.results import Recommendation
from mmrnn_core.sweep import estimate_seconds

_USUAL = Grid(kappas=[0, 0.1, 0.3, 0.5, 1])  # finer than the command's, as the form shows the cost
_RHO_NOTE = "ρ = (t0 + days) to the power −κ. The rest of the weight goes to the customer’s base."
_PAPER_NOTE = (
    f"The paper’s κ = {PAPER_KAPPA} and t0 = {GRID_SETTINGS['t0s'].in_words(PAPER_T0S)} always "
    "run. The basic model predicts what you chose above, and the topic model predicts items."
)
_MEASURES = {"Held-out orders": "error", "Validation orders": "validation_error"}


def show_new_sweep() -> None:
    """The form that starts a sweep, with the curves of ρ that it would compare."""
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
        usual, start = Grid(**like.grid) if like else _USUAL, dict(like.config if like else {})
        is_paper = controls.control(GRID_SETTINGS["paper"], usual.paper)
        fixed = PAPER_SETTINGS if is_paper else {}
        if usual.paper:  # Its model, base and loss were no choice of the user's.
            start = {name: value for name, value in start.items() if name not in PAPER_SETTINGS}
        start = asdict(mmrnn_core.Config()) | start | fixed
        settings = controls.basic_settings("sweep", start, dataset)
        grid = _choose_grid(usual, is_paper)
    with right:
        if grid:
            show_chart(kappa.rho_curves(grid), "rho")
            st.caption(_RHO_NOTE)
    with st.expander("Advanced settings"):
        name = choose_run_name(dataset)
        settings = controls.advanced_settings("sweep", settings, dataset, fixed)
        placement = controls.choose_placement(cluster=True).suiting("sweep", settings, dataset)
    controls.show_placement(placement)
    if grid:
        st.write(_estimate(dataset, grid.experiments(mmrnn_core.Config(**settings)), placement))
    meaning = "Results fill in as the trials end."
    if st.button("Start the sweep", type="primary", disabled=not grid, help=meaning) and grid:
        launch(name, "sweep", dataset, settings, placement, grid=grid)


def show_sweep(run: Run) -> None:
    """A sweep's results, which fill in while it runs."""
    grid, summary = Grid(**run.grid), run.folder / "sweep.csv"
    finished = run.is_finished()
    if not finished:
        show_unfinished(run, news=lambda: summary.exists() and summary.stat().st_size)
    trials = run.read_table("sweep.csv")
    if trials is None:
        show_chart(kappa.rho_curves(grid), "rho")
        return
    results, adding = job.results(run), job.trials_being_added(run)
    best = results.recommendation
    if finished:
        if adding:  # More was asked for, and that was cancelled or failed.
            st.info(plain(run.status().notice))
        show_finding(finding(run))
    elif adding:
        st.caption(
            f"Below are the results of the earlier {counted(grid.size, 'trial')}. They will "
            f"change once the {adding:,} that were added have all run."
        )
    else:
        st.caption(f"Below are the results of the first {counted(len(trials), 'trial')}.")
    if best and finished:
        _show_recommendation(best)
    if results.topic_recommendation:
        show_finding(findings(run)[-1])
        _show_exhibits(run)
    else:
        _show_charts(run, trials, best)
    st.write("**Methods**" + (", beside the basic model" if grid.paper else ""))
    methods = tables.sweep_table(run.read_table("methods.csv"))
    show_table(methods, tables.SWEEP_COLUMNS, height="content")
    download_table("Every trial", trials, run.name, "sweep.csv")
    if finished:
        _show_widening(run)


def _show_exhibits(run: Run) -> None:
    st.caption(f"{model_shown(run)} {DEFAULT_AGAINST_PAPER}")
    for exhibit in paper.exhibits(run):
        st.write(f"**{exhibit.label}. {exhibit.title}**")
        for name, chart in exhibit.charts.items():
            show_chart(chart, name)
        if not exhibit.charts:
            show_table(exhibit.rows, paper.TABLE_COLUMNS, height="content")
        st.caption(exhibit.caption)
        download_table(exhibit.label, exhibit.rows, run.name, f"{exhibit.label}.csv")


def _show_charts(run: Run, trials: pd.DataFrame, best: Recommendation | None) -> None:
    grid = Grid(**run.grid)
    _show_boxes(trials, grid, best)
    by_gap: pd.DataFrame = run.read_table("error_by_gap.csv")
    _show_gaps(by_gap, grid, best)
    st.caption(f"{model_shown(run)} {DEFAULT_AGAINST_PAPER}")
    download_table("Error by gap", by_gap, run.name, "error-by-gap.csv")
    left, right = st.columns(2)
    with left:
        st.write("**Weight on recent orders**")
        show_chart(kappa.rho_curves(grid, max(by_gap["gap_days"].max(), 1)), "rho")
        st.caption(_RHO_NOTE)
    with right:
        st.write("**Objective by epoch**")
        objective = run.read_table("objective.csv")
        show_chart(kappa.objective_curves(objective, grid), "objective")
        st.caption("A line for each seed. The epoch with the lowest validation error is kept.")


def _show_recommendation(best: Recommendation) -> None:
    st.write(f"**Does the gap matter?** {plain(best.gap_statement)}")
    first, *others = (column.container(gap=None) for column in st.columns(4))
    first.metric("Recommended κ", f"{best.kappa:g}", help="The lowest error on validation orders.")
    first.caption(f"with t0 = {best.t0:g}" if best.kappa else "the plain LSTM")
    differences = {
        "Against κ = 0": best.against_lstm if best.kappa else None,
        "Against a constant ρ": best.against_constant_rho,
        "Against the best average": best.against_simple,
    }
    known = [(label, against) for label, against in differences.items() if against]
    meaning = "Its held-out error minus this one’s, on the same orders. Below 0 is better."
    for column, (label, against) in zip(others, known, strict=False):
        column.metric(label, signed(against.difference), help=meaning)
        column.caption(f"95% interval: {tables.interval(against)}")


def _show_boxes(trials: pd.DataFrame, grid: Grid, best: Recommendation | None) -> None:
    title, switch = st.columns(2, vertical_alignment="bottom")
    title.write("**Error by κ**, with a point for each seed")
    measure = switch.segmented_control(
        "Measured on",
        required=True,
        help="κ is chosen on validation orders, and held-out orders give the fair figure.",
        **state.one_of("on", list(_MEASURES)),
    )
    show_chart(kappa.error_boxes(trials, grid, _MEASURES[measure], best), "error-by-kappa")


def _show_gaps(table: pd.DataFrame, grid: Grid, best: Recommendation | None) -> None:
    title, switch = st.columns(2, vertical_alignment="bottom")
    title.write("**Error by days since the last order**, averaged over seeds")
    with switch:
        difference = difference_switch()
    curves = kappa.gap_curves(table, grid, best)
    show_chart(error_by_gap(curves, difference=difference), "error-by-gap")
    st.caption(f"{GAP_NOTE} Only the recommended κ has a band.")


def _show_widening(run: Run) -> None:
    with st.expander("Add more values or seeds"), messages():
        done = Grid(**run.grid)
        more = _choose_grid(done, done.paper) or done
        placement = controls.choose_placement(cluster=True)
        placement = placement.suiting(run.kind, run.config, run.dataset)
        config = mmrnn_core.Config(**run.config)
        both = zip(done.experiments(config), done.joined(more).experiments(config), strict=True)
        new = [
            wider._replace(trials=missing)
            for finished, wider in both
            if (missing := [it for it in wider.trials if it not in finished.trials])
        ]
        st.write(_estimate(run.dataset, new, placement) if new else "Nothing new yet.")
        if st.button("Add to this sweep", disabled=not new, help="Finished trials are kept."):
            QUEUE.submit(run, placement, lambda: widen(run, more))
            st.rerun()


def _choose_grid(start: Grid, is_paper: bool) -> Grid | None:
    """A typo gets its message here, so that the rest of the form stays as it is."""
    values = asdict(replace(start, paper=is_paper))
    asked = ["kappas", "t0s", "seeds"]
    if not is_paper:
        asked.append("paper_baselines")
    values |= {name: controls.control(GRID_SETTINGS[name], values[name]) for name in asked}
    if is_paper:
        st.caption(_PAPER_NOTE)
    with messages():
        return Grid.parse(**values)
    return None


def _estimate(dataset: Dataset, experiments: Sequence[Experiment], placement: Placement) -> str:
    counts, seconds = dataset.report.counts, 0.0
    for config, trials in experiments:
        by_category = counts["categories"] and config.level != "item"
        size = counts["categories" if by_category else "items"]
        seconds += estimate_seconds(counts["orders"], size, config, trials)
    where = "" if placement.name == "cpu" else " on one CPU, and likely less where it will run"
    count = counted(sum(len(it.trials) for it in experiments), "trial")
    return f"**{count}**, baselines included: about {duration(seconds)}{where}."
