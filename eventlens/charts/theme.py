"""What every chart shares: colours, layout, bars for names, and the escaping of users' text."""

import html
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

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

_LONGEST_BESIDE = 18  # letters; longer names would leave a phone no room for the bars


def escape(text: object) -> str:
    """`text` for a label of Plotly's, which would otherwise render the tags in it."""
    return html.escape(str(text), quote=False)


def colour(index: int) -> str:
    """The colour of the series at this `index`. The palette repeats."""
    return PALETTE[index % len(PALETTE)]


def faded(hex_colour: str, opacity: float = 0.15) -> str:
    """A colour such as `#0072B2` at this `opacity`, in the `rgba` form."""
    red, green, blue = bytes.fromhex(hex_colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def figure(x_title: str = "", y_title: str = "", height: int = 380) -> go.Figure:
    """An empty figure, `height` pixels high, with these titles on its axes and its legend on top.

    Fonts and backgrounds follow the page's theme.
    """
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
    """Add to `chart` a line through `x` and `y`, under its `name` in the legend.

    The `options` go to Plotly. With a `marker` among them, the points are drawn too.
    """
    mode = "lines+markers" if "marker" in options else "lines"
    line = {"color": colour, "dash": dash}
    chart.add_scatter(x=x, y=y, name=escape(name), mode=mode, line=line, showlegend=True, **options)


def shorten(text: object, length: int = 24) -> str:
    """`text` on one line of at most `length` letters. Tooltips and tables give the whole."""
    line = " ".join(str(text).split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def name_rows(chart: go.Figure, names: list[str]) -> go.Figure:
    """Label the y positions 0, 1, … of `chart` with `names`, from the top, and return it.

    Given the names as positions, Plotly would read `007` or `2020` as numbers.
    """
    ticks = [escape(shorten(name, 36)) for name in names]
    return chart.update_yaxes(
        tickvals=list(range(len(names))), ticktext=ticks, range=[len(names) - 0.5, -0.5]
    )


def named_bars(
    values: pd.DataFrame, title: str, *, percent: bool = False, colours: Sequence[str] = PALETTE
) -> go.Figure:
    """A row for each name in the index of `values`, and in it a bar for each column.

    `title` is that of the axis, which shows shares if `percent`. Short names stand beside their
    bars, and long ones above them.
    """
    names = [str(name) for name in values.index]
    series = len(values.columns)
    above = max(map(len, names), default=0) > _LONGEST_BESIDE
    row_height = (22 if above else 16) + 7 * series
    chart = figure(title, height=100 + row_height * max(len(names), 3))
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
