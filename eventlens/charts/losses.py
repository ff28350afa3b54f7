"""The loss curves of one run or several, with a panel for each stage."""

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, ORANGE, add_line, colour, figure
from eventlens.runs.run import LossPoint


def loss_curves(points: list[LossPoint]) -> dict[str, go.Figure]:
    """A chart for each stage of a run. Validation has its own axis, as its measure may differ."""
    charts = {}
    for stage, rows in _by_stage(points).items():
        chart = charts[stage] = figure("Step", height=230)
        _add_curve(chart, rows, "train", "Training", BLUE, "y")
        _add_curve(chart, rows, "validation", "Validation", ORANGE, "y2")
        second = {"overlaying": "y", "side": "right", "showgrid": False, "automargin": True}
        ticks = {"tickmode": "auto", "tickfont": {"color": ORANGE}}
        chart.update_layout(yaxis={"tickfont_color": BLUE}, yaxis2=second | ticks)
    return charts


def compared_losses(runs: dict[str, list[LossPoint]]) -> dict[str, go.Figure]:
    """A chart for each stage, with each run's validation curve, or else its training curve."""
    charts: dict[str, go.Figure] = {}
    for index, (name, points) in enumerate(runs.items()):
        for stage, rows in _by_stage(points).items():
            column = "validation" if rows["validation"].notna().any() else "train"
            title = {"validation": "Validation", "train": "Training"}[column]
            chart = charts.setdefault(stage, figure("Step", title, height=260))
            _add_curve(chart, rows, column, name, colour(index), "y")
    return charts


def _by_stage(points: list[LossPoint]) -> dict[str, pd.DataFrame]:
    return dict(list(pd.DataFrame(points).groupby("stage", sort=False))) if points else {}


def _add_curve(
    chart: go.Figure, rows: pd.DataFrame, column: str, name: str, line: str, axis: str
) -> None:
    if len(known := rows.dropna(subset=column)):
        add_line(chart, known["step"], known[column], name, line, yaxis=axis, marker={"size": 4})
