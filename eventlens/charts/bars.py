"""Horizontal bars for things that users have named: markers, items, categories."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import PALETTE, escape, figure, name_rows, shorten

_LONGEST_BESIDE = 18  # letters; longer names would leave a phone no room for the bars


def named_bars(
    values: pd.DataFrame, title: str, *, percent: bool = False, colours: Sequence[str] = PALETTE
) -> go.Figure:
    """A row for each name in the index, and in it a bar for each column.

    Short names stand beside their bars, and long ones above them.
    """
    names = [str(name) for name in values.index]
    series = len(values.columns)
    above = max(map(len, names), default=0) > _LONGEST_BESIDE
    chart = figure(title, height=100 + (16 + 7 * series + 6 * above) * max(len(names), 3))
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
    name_rows(chart, names).update_layout(showlegend=series > 1, yaxis_showgrid=False)
    return _name_above(chart, names) if above else chart


def _name_above(chart: go.Figure, names: list[str]) -> go.Figure:
    place = {"x": 0, "xref": "paper", "xanchor": "left", "yanchor": "bottom", "borderpad": 0}
    labels = [
        place | {"y": row - 0.22, "text": escape(shorten(name, 48)), "showarrow": False}
        for row, name in enumerate(names)
    ]
    chart.update_yaxes(showticklabels=False, range=[len(names) - 0.5, -0.85])
    return chart.update_layout(annotations=labels, bargap=0.56)
