"""What every chart shares: colours, layout, and the escaping of users' text."""

import html
from typing import Any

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
