"""Prediction error against the days since the last order."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import GREY, add_line, faded, figure
from mmrnn_core.evaluation.comparison import pool_gaps

_Z_95 = 1.96


@dataclass(frozen=True)
class Curve:
    """One method's rows of an `error_by_gap` table, and how to draw them."""

    name: str
    rows: pd.DataFrame
    colour: str
    dash: str = "solid"
    band: bool = False
    wide: bool = False  # so that it shows under curves that coincide with it


def error_by_gap(curves: list[Curve], *, difference: bool = False) -> go.Figure:
    """Bands are 95% intervals of the mean. Bars count the orders, if all curves have the same."""
    title = "Error minus that of κ = 0" if difference else "Squared error (lower is better)"
    chart = figure("Days since the last order", title, height=480)
    # Version 0.1.0 stored more points than the data supports.
    pooled = [pool_gaps(curve.rows) for curve in curves]
    for curve, rows in zip(curves, pooled, strict=True):
        mean = rows["difference" if difference else "mean_error"]
        error = rows["difference_se"] if difference else rows["std"] / rows["orders"] ** 0.5
        if curve.band:
            half = _Z_95 * error.fillna(0)
            chart.add_scatter(
                x=pd.concat([rows["gap_days"], rows["gap_days"][::-1]]),
                y=pd.concat([mean + half, (mean - half)[::-1]]),
                mode="none",
                fill="toself",
                fillcolor=faded(curve.colour, 0.13),
                hoverinfo="skip",
                legendgroup=curve.name,
                showlegend=False,
            )
        style: dict[str, Any] = {
            "legendgroup": curve.name,
            "hovertemplate": "%{y:.4f}",
            "marker": {"size": 9 if curve.wide else 5},
            "line_width": 5 if curve.wide else 2,
        }
        add_line(chart, rows["gap_days"], mean, curve.name, curve.colour, curve.dash, **style)
    if len({(*rows["label"], *rows["orders"]) for rows in pooled}) == 1:
        _add_counts(chart, pooled[0])
    return chart.update_layout(hovermode="x unified", yaxis_zeroline=difference)


def _add_counts(chart: go.Figure, rows: pd.DataFrame) -> None:
    """A bar spans the days that its point pools. The ticks are Plotly's, which fit any width."""
    labels = rows["label"]
    ends = labels.str.rstrip("+").str.split("–")
    first, last = ends.str[0].astype(int), ends.str[-1].astype(int)
    chart.add_bar(
        x=rows["gap_days"],
        y=rows["orders"],
        offset=first - 0.5 - rows["gap_days"],
        width=last - first + 1,
        customdata=(labels + " days").replace("1 days", "1 day"),
        yaxis="y2",
        name="Held-out orders",
        marker={"color": faded(GREY, 0.35), "line": {"color": GREY, "width": 0.7}},
        hovertemplate="%{y:,} with a gap of %{customdata}",
        showlegend=False,
    )
    ticks: dict[str, object] = {
        "labelalias": {it[:-1]: it for it in labels if it.endswith("+")},
        "tickangle": 0,
    }
    # The last bar may reach far beyond its point, which would squeeze all the others.
    ticks["range"] = [first.min() - 0.7, min(last.max(), 1.15 * rows["gap_days"].max()) + 0.7]
    chart.update_layout(
        xaxis={"anchor": "y2"} | ticks,
        yaxis={"domain": [0.22, 1]},
        yaxis2={"domain": [0, 0.16], "title": "Orders", "automargin": True, "nticks": 3},
    )
