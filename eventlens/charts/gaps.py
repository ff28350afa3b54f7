"""Prediction error against the days since the last order."""

from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import GREY, add_line, faded, figure

_Z_95 = 1.96


@dataclass(frozen=True)
class Curve:
    """One method's rows of an `error_by_gap` table, and how to draw them."""

    name: str
    rows: pd.DataFrame
    colour: str
    dash: str = "solid"
    band: bool = False


def error_by_gap(curves: list[Curve], *, difference: bool = False) -> go.Figure:
    """Bands are 95% intervals of the mean. Bars below give the orders behind each point."""
    title = "Error minus that of κ = 0" if difference else "Squared error (lower is better)"
    chart = figure("Days since the last order", title, height=480)
    for curve in curves:
        rows = curve.rows.sort_values("gap_days")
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
        style = {"legendgroup": curve.name, "marker": {"size": 5}, "hovertemplate": "%{y:.4f}"}
        add_line(chart, rows["gap_days"], mean, curve.name, curve.colour, curve.dash, **style)
    if curves:
        _add_counts(chart, curves[0].rows)
    return chart.update_layout(hovermode="x unified", yaxis_zeroline=difference)


def _add_counts(chart: go.Figure, rows: pd.DataFrame) -> None:
    labels = rows["label"].astype(str)
    chart.add_bar(
        x=rows["gap_days"],
        y=rows["orders"],
        customdata=labels,
        yaxis="y2",
        name="Held-out orders",
        marker_color=faded(GREY, 0.6),
        hovertemplate="%{y:,} with a gap of %{customdata} days",
        showlegend=False,
    )
    ticks = {"tickvals": rows["gap_days"], "ticktext": labels, "tickangle": 0}
    chart.update_layout(
        xaxis={"anchor": "y2"} | ticks,
        yaxis={"domain": [0.22, 1]},
        yaxis2={"domain": [0, 0.16], "title": "Orders", "automargin": True, "nticks": 3},
    )
