"""Horizontal bars for things that users have named: markers, items, categories."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import PALETTE, escape, figure, name_rows


def named_bars(
    values: pd.DataFrame, title: str, *, percent: bool = False, colours: Sequence[str] = PALETTE
) -> go.Figure:
    """A row for each name in the index, and in it a bar for each column."""
    names = [str(name) for name in values.index]
    series = len(values.columns)
    chart = figure(title, height=100 + (16 + 7 * series) * max(len(names), 3))
    for column, colour in zip(values.columns, colours, strict=False):
        chart.add_bar(
            x=values[column],
            y=list(range(len(names))),
            orientation="h",
            name=escape(column),
            marker_color=colour,
            hovertext=[escape(name) for name in names],
            hovertemplate=f"%{{hovertext}}<br>%{{x:{'.1%' if percent else '.3g'}}}<extra></extra>",
        )
    chart.update_xaxes(tickformat="~%" if percent else None, showgrid=True)
    return name_rows(chart, names).update_layout(showlegend=series > 1, yaxis_showgrid=False)
