"""Charts of a sweep. Each κ has one colour, and each t0 one kind of line, on all of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from eventlens.charts.orders import Curve
from eventlens.charts.theme import GREY, PALETTE, add_line, escape, figure
from eventlens.findings.orders import METHOD_NAMES
from eventlens.runs.settings import Grid
from mmrnn_core.models import EXCHANGEABLE, named
from mmrnn_core.models.predictor import rho
from mmrnn_core.results import Recommendation

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


@dataclass(frozen=True)
class _Setting:
    kappa: float
    t0: float
    name: str
    colour: str
    dash: str


def rho_curves(grid: Grid, longest_gap: float = 30) -> go.Figure:
    """The weight ρ of each of the grid's settings, up to a gap of `longest_gap` days."""
    chart = figure("Days since the last order", "ρ: weight on recent orders", height=320)
    days = np.geomspace(1, 1 + longest_gap, 121) - 1
    for setting in _settings(grid):
        weights = rho(days, setting.kappa, setting.t0)
        add_line(chart, days, weights, setting.name, setting.colour, setting.dash)
    return chart.update_yaxes(range=[0, 1.03])


def error_boxes(
    trials: pd.DataFrame, grid: Grid, measure: str, best: Recommendation | None
) -> go.Figure:
    """The trials' column `measure` by setting, with a point for each seed.

    The control and the best simple average each have a line at their mean.
    """
    chart = figure("", "Squared error (lower is better)")
    for setting, rows in _rows_by_setting(trials, grid):
        chart.add_box(
            y=rows[measure],
            name=setting.name,
            marker_color=setting.colour,
            boxpoints="all",
            pointpos=0,
            showlegend=False,
        )
    names, rivals = [box.name for box in chart.data], named("control")
    if best and best.best_simple:
        rivals.append(best.best_simple)
    for rival, dash in zip(rivals, _DASHES[1:], strict=False):
        if len(errors := trials.loc[trials["model"] == rival, measure]):
            add_line(chart, names, [errors.mean()] * len(names), METHOD_NAMES[rival], GREY, dash)
    # Streamlit's theme would group the boxes, which moves each off its tick.
    return chart.update_layout(boxmode="overlay")


def gap_curves(by_gap: pd.DataFrame, grid: Grid, best: Recommendation | None) -> list[Curve]:
    """For `error_by_gap`: each setting, the control and ρ = 0. The recommended has a band."""
    recommended = (best.kappa, best.t0) if best else None
    curves = [
        Curve(each.name, rows, each.colour, each.dash, band=(each.kappa, each.t0) == recommended)
        for each, rows in _rows_by_setting(by_gap, grid)
    ]
    dashes = dict.fromkeys(named("control"), "dash") | {EXCHANGEABLE: "dashdot"}
    for name, dash in dashes.items():
        if len(rows := by_gap[by_gap["model"] == name]):
            curves.append(Curve(METHOD_NAMES[name], rows, GREY, dash))
    return curves


def objective_curves(objective: pd.DataFrame, grid: Grid) -> go.Figure:
    """A sweep's objective.csv by epoch, with a line for each seed of each setting."""
    chart = figure("Epoch", "Objective", height=320)
    look: dict[str, Any] = {"line_width": 1.3, "marker": {"size": 3}}
    for setting, rows in _rows_by_setting(objective, grid):
        ends = rows.drop_duplicates("seed").assign(epoch=np.inf, objective=np.nan)
        broken = pd.concat([rows, ends]).sort_values(["seed", "epoch"])
        line = setting.name, setting.colour, setting.dash
        add_line(chart, broken["epoch"], broken["objective"], *line, **look)
    return chart


def error_by_kappa(sweeps: dict[str, pd.DataFrame]) -> go.Figure:
    """Several sweeps' trials, each as its mean held-out error at every κ."""
    chart = figure("κ", "Squared error (lower is better)")
    for name, trials in sweeps.items():
        means = trials.groupby("kappa")["error"].mean()
        chart.add_scatter(x=means.index, y=means, name=escape(name), mode="lines+markers")
    return chart


def _settings(grid: Grid) -> list[_Setting]:
    """Every pair of κ and t0. At κ = 0, t0 makes no difference."""
    kappas = sorted({0.0, *grid.kappas})
    colours = list(PALETTE)
    if len(kappas) > len(colours):
        shades = sample_colorscale(
            "Viridis", np.linspace(0.15, 0.9, len(kappas)), colortype="tuple"
        )
        colours = [f"#{bytes(round(255 * part) for part in shade).hex()}" for shade in shades]
    return [
        _Setting(
            kappa,
            t0,
            f"κ = {kappa:g}" + (f", t0 = {t0:g}" if kappa and len(grid.t0s) > 1 else ""),
            colour,
            _DASHES[index % len(_DASHES)],
        )
        for kappa, colour in zip(kappas, colours, strict=False)
        for index, t0 in enumerate(grid.t0s if kappa else grid.t0s[:1])
    ]


def _rows_by_setting(table: pd.DataFrame, grid: Grid) -> Iterator[tuple[_Setting, pd.DataFrame]]:
    for setting in _settings(grid):
        same_t0 = np.isclose(table["t0"], setting.t0) | (setting.kappa == 0)
        if len(rows := table[np.isclose(table["kappa"], setting.kappa) & same_t0]):
            yield setting, rows
