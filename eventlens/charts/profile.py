"""The shape of a data set: how long its sequences are, and how far apart their events."""

from itertools import pairwise

import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, figure
from eventlens.intake.report import Histogram


def histogram(bins: Histogram, title: str, counted: str) -> go.Figure:
    """Bins widen geometrically, so they are drawn side by side, each labelled by its start."""
    median = "" if bins.median is None else f", median {_short(bins.median)}"
    chart = figure(title + median, counted, height=250)
    places = list(range(len(bins.counts)))
    chart.add_bar(
        x=places,
        y=bins.counts,
        marker_color=BLUE,
        hovertext=[f"{_short(low)} to below {_short(high)}" for low, high in pairwise(bins.edges)],
        hovertemplate="%{hovertext}: %{y:,}<extra></extra>",
    )
    ticks = places[:: 1 + len(places) // 6]
    return chart.update_xaxes(tickvals=ticks, ticktext=[_short(bins.edges[at]) for at in ticks])


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{3 if value >= 1 else 2}g}"
