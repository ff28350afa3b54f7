"""Why to believe an edge: the target's events around the source's, beside the background's."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, ORANGE, SKY, add_line, escape, figure, shorten


def delay_counts(counts: pd.DataFrame, source: str, target: str, clock: Clock) -> go.Figure:
    """`counts` is a table of `Model.evidence`. Ties have no width, so they are left out."""
    bins = counts[counts["end"] > counts["start"]]
    start, end = clock.spans(bins["start"]), clock.spans(bins["end"])
    chart = figure(
        f"Delay from {escape(shorten(source, 18))} ({clock.unit})",
        f"Events of {escape(shorten(target, 18))}",
        height=290,
    )
    for name, side, colour in (("Before", end <= 0, SKY), ("After", end > 0, BLUE)):
        chart.add_bar(
            x=((start + end) / 2)[side],
            y=bins["observed"][side],
            width=0.9 * (end - start)[side],
            name=name,
            marker_color=colour,
            customdata=np.column_stack([start, end, bins["expected"]])[side],
            hovertemplate="%{customdata[0]:.3~g} to %{customdata[1]:.3~g}: %{y:,} seen, "
            "%{customdata[2]:,.1f} expected<extra></extra>",
        )
    steps = np.column_stack([start, end]).ravel(), bins["expected"].repeat(2)
    add_line(chart, *steps, "Background", ORANGE, hoverinfo="skip")
    chart.update_xaxes(zeroline=True, zerolinecolor=GREY)
    return chart.update_layout(barmode="overlay")
