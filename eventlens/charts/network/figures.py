"""Plotly charts of a network: its matrix, and its precision against a true network."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, GREY, add_line, escape, faded, figure, name_rows


def matrix(edges: pd.DataFrame, names: list[str]) -> go.Figure:
    """Causes as rows and effects as columns. `tail` and `head` are places in `names`."""
    strength = np.full((len(names), len(names)), np.nan)
    strength[edges["tail"], edges["head"]] = edges["strength"]
    chart = figure("Effect", "Cause", height=200 + max(300, 14 * len(names)))
    chart.add_heatmap(
        z=strength,
        text=[[escape(f"{source} → {target}") for target in names] for source in names],
        colorscale=[faded(BLUE, 0.2), faded(BLUE, 1)],
        colorbar={"title": "Strength"},
        hoverongaps=False,
        hovertemplate="%{text}<br>strength %{z:.3g}<extra></extra>",
        xgap=1,
        ygap=1,
    )
    rows = name_rows(chart, names).layout.yaxis
    chart.update_xaxes(tickvals=rows.tickvals, ticktext=rows.ticktext, tickangle=-60)
    return chart.update_layout(xaxis_tickfont_size=10, yaxis_tickfont_size=10)


def precision_recall(curve: pd.DataFrame, chance: float) -> go.Figure:
    chart = figure("Recall: share of the true edges found", "Precision: share that are true")
    add_line(chart, curve["recall"], curve["precision"], "This run", BLUE)
    add_line(chart, [0, 1], [chance] * 2, "Random pairs", GREY, "dot")
    axis = {"range": [-0.01, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}
    return chart.update_layout(xaxis=axis, yaxis=axis)
