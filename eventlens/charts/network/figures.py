"""Plotly charts of a network: its matrix, and its precision against a true network."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, GREY, ORANGE, add_line, escape, faded, figure, name_rows

_LOOKS = {
    "triggers": ("Triggers", BLUE),
    "together": ("Together", ORANGE),
    "candidate": ("May be chance", GREY),
}


def matrix(edges: pd.DataFrame, names: list[str]) -> go.Figure:
    """Causes as rows and effects as columns. `tail` and `head` are places in `names`."""
    chart = figure("Effect", "Cause", height=200 + max(300, 14 * len(names)))
    pairs = [[escape(f"{source} → {target}") for target in names] for source in names]
    for standing, alike in edges.groupby("standing", observed=True):
        name, colour = _LOOKS[standing]
        strength = np.full((len(names), len(names)), np.nan)
        strength[alike["tail"], alike["head"]] = alike["strength"]
        chart.add_heatmap(
            z=strength,
            text=pairs,
            colorscale=[faded(colour, 0.45), faded(colour, 1)],
            zmin=0,
            zmax=edges["strength"].max(),
            showscale=False,
            hoverongaps=False,
            hovertemplate=f"%{{text}}<br>{name}, strength %{{z:,.1f}}<extra></extra>",
            xgap=1,
            ygap=1,
        )
        swatch = {"color": colour, "symbol": "square", "size": 12}
        chart.add_scatter(x=[None], name=name, mode="markers", marker=swatch, showlegend=True)
    rows = name_rows(chart, names).layout.yaxis
    chart.update_xaxes(tickvals=rows.tickvals, ticktext=rows.ticktext, tickangle=-90)
    chart.update_xaxes(range=[-0.5, len(names) - 0.5], showgrid=True)
    return chart.update_layout(
        xaxis_tickfont_size=10, yaxis_tickfont_size=10, legend_itemclick=False
    )


def precision_recall(curve: pd.DataFrame, chance: float) -> go.Figure:
    chart = figure("Recall: share of the true edges found", "Precision: share that are true")
    add_line(chart, curve["recall"], curve["precision"], "This run", BLUE)
    add_line(chart, [0, 1], [chance] * 2, "Random pairs", GREY, "dot")
    axis = {"range": [-0.01, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}
    return chart.update_layout(xaxis=axis, yaxis=axis)
