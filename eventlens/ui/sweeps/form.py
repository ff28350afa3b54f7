"""Starting a sweep, and adding to one."""

from dataclasses import asdict

import streamlit as st

import mmrnn_core
from eventlens.charts.kappa import rho_curves
from eventlens.runs import Dataset, Run
from eventlens.runs.grid import Grid, parse_numbers, widen
from eventlens.runs.placement import Placement
from eventlens.runs.queue import QUEUE
from eventlens.runs.run import Settings
from eventlens.runs.status import duration
from eventlens.ui import settings as controls
from eventlens.ui import state
from eventlens.ui.figures import show_chart
from eventlens.ui.frame import messages
from eventlens.ui.launch import choose_run_name, launch, model_run
from eventlens.ui.session import choose_dataset
from eventlens.wording import counted
from mmrnn_core.sweep import Trial, estimate_seconds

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
        settings = controls.advanced_settings("sweep", settings)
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
