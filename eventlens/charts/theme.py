"""What every chart shares: colours, layout, and the escaping of users' text."""

import html
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

# MERGED theme
# What every chart shares: colours, layout, and the escaping of users' text.

# Okabe and Ito's palette, which colour-blind readers can tell apart. Its black is left out and
# its yellow darkened, so that every colour shows on both the light and the dark theme.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY = "#56B4E9"
RED = "#D55E00"
YELLOW = "#C9BC1F"
GREY = "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW)


def escape(text: object) -> str:
    """Plotly renders tags in its labels; this makes it show them as typed."""
    return html.escape(str(text), quote=False)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def faded(hex_colour: str, opacity: float = 0.15) -> str:
    red, green, blue = bytes.fromhex(hex_colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def figure(x_title: str = "", y_title: str = "", height: int = 380) -> go.Figure:
    """An empty figure with its legend on top. Fonts and backgrounds follow the page's theme."""
    return go.Figure(
        layout={
            "template": "none",
            "height": height,
            "colorway": PALETTE,
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
            "hoverlabel": {"namelength": -1},
            "xaxis": {"title": x_title, "automargin": True, "zeroline": False},
            "yaxis": {"title": y_title, "automargin": True, "zeroline": False},
        }
    )


def add_line(
    chart: go.Figure, x: Any, y: Any, name: str, colour: str, dash: str = "solid", **options: Any
) -> None:
    """A line under its name in the legend. With a `marker`, its points are drawn too."""
    mode = "lines+markers" if "marker" in options else "lines"
    line = {"color": colour, "dash": dash}
    chart.add_scatter(x=x, y=y, name=escape(name), mode=mode, line=line, showlegend=True, **options)


def shorten(text: object, length: int = 24) -> str:
    """A label that fits on a chart. Tooltips and tables give the whole name."""
    line = " ".join(str(text).split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def name_rows(chart: go.Figure, names: list[str]) -> go.Figure:
    """Label the y positions 0, 1, … from the top. Plotly would read `007` or `2020` as numbers."""
    ticks = [escape(shorten(name, 36)) for name in names]
    return chart.update_yaxes(
        tickvals=list(range(len(names))), ticktext=ticks, range=[len(names) - 0.5, -0.5]
    )


# MERGED bars
# Horizontal bars for things that users have named: markers, items, categories.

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
