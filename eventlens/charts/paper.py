"""The paper's Figures 3 to 6 and Table 1 for a finished sweep, for its page and its report."""

from dataclasses import dataclass, replace

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts import kappa
from eventlens.charts.orders import Curve, error_by_gap
from eventlens.charts.theme import add_line, figure
from eventlens.findings.order_tables import SWEEP_COLUMNS, sweep_table
from eventlens.findings.orders import GAP_NOTE, METHOD_NAMES
from eventlens.runs import Run
from eventlens.runs.jobs import sweep
from eventlens.runs.settings import Grid, resolved_settings
from eventlens.wording import Column
from mmrnn_core.config import PAPER_KAPPA, PAPER_T0S
from mmrnn_core.models import LSTM

TABLE_COLUMNS = {name: it for name, it in SWEEP_COLUMNS.items() if name != "t0"} | {
    "error_per_item": Column("Per item", "{:.3e}".format, "As the paper gives it: ÷ the items.")
}


@dataclass(frozen=True)
class Exhibit:
    """One figure or table of the paper."""

    label: str  # the paper's
    title: str
    caption: str
    rows: pd.DataFrame
    charts: dict[str, go.Figure]  # by name; without any, the rows are shown in `TABLE_COLUMNS`


def exhibits(run: Run) -> list[Exhibit]:
    """Those of a finished sweep that has the paper's set-up, in the paper's order."""
    grid, results = Grid(**run.grid), sweep.results(run)
    one_t0, level = replace(grid, t0s=PAPER_T0S[:1]), resolved_settings(run)["level"]

    def stored(name: str) -> pd.DataFrame:
        return pd.DataFrame(run.read_table(f"{name}.csv"))

    basic, by_gap, topic, objective = (stored(f"figure_{number}") for number in range(3, 7))
    table = sweep_table(stored("table_1"))
    table.loc[table["kappa"] == 0, "method"] = METHOD_NAMES[LSTM]
    curves = [replace(it, band=True) for it in kappa.gap_curves(by_gap, grid, None)]
    per_item = kappa.error_boxes(topic, one_t0, "error_per_item", results.topic_recommendation)
    return [
        Exhibit(
            "Figure 3",
            f"The basic model by {level}: error by κ",
            "Held-out error, with a point for each seed. In the paper it falls as κ grows from 0, "
            "and then rises again.",
            basic,
            {"figure-3": kappa.error_boxes(basic, grid, "error", results.recommendation)},
        ),
        Exhibit(
            "Figure 4",
            f"The basic model by {level}: error by days since the last order",
            "The mean and the standard deviation of the error, each for the seed that is closest "
            f"to the mean of Figure 3. In the paper, κ = 0 gets worse with the gap and "
            f"κ = {PAPER_KAPPA} does not. {GAP_NOTE}",
            by_gap,
            {"figure-4-mean": error_by_gap(curves), "figure-4-deviation": _spread_by_gap(curves)},
        ),
        Exhibit(
            "Table 1",
            "The topic model by item, beside other ways to treat the gap",
            "Its κ is the one above 0 that did best on validation orders. In the paper it "
            "beats all these rivals. The simple averages are not in the paper.",
            table,
            {},
        ),
        Exhibit(
            "Figure 5",
            "The topic model by item: error by κ",
            "Held-out error as a mean over items, with a point for each seed.",
            topic,
            {"figure-5": per_item.update_yaxes(title="Mean squared error", exponentformat="power")},
        ),
        Exhibit(
            "Figure 6",
            f"The topic model by item: objective by epoch, at κ = {PAPER_KAPPA}",
            "A line for each seed. The epoch with the lowest validation error is kept.",
            objective,
            {"figure-6": kappa.objective_curves(objective, one_t0)},
        ),
    ]


def _spread_by_gap(curves: list[Curve]) -> go.Figure:
    chart = figure("Days since the last order", "Standard deviation", height=260)
    for curve in curves:
        days, spread = curve.rows["gap_days"], curve.rows["std"]
        add_line(chart, days, spread, curve.name, curve.colour, curve.dash, marker={"size": 5})
    return chart
