"""One cascade as a tree on a time axis, which can be played through time."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, ORANGE, escape, faded, figure, shorten

MOST_EVENTS = 60
_FRAMES = 24
_ROOM = 1.3  # the time axis over the cascade's length
_LETTERS = 52  # across a phone


def tree(events: pd.DataFrame, clock: Clock) -> go.Figure:
    """`events` are in time order, with `parent_event`, and maybe `probability` or `observed`."""
    events = events.head(MOST_EVENTS).reset_index(drop=True)
    events["x"] = clock.spans(events["time"] - events["time"].min())
    events["y"] = _rows(events["parent_event"])
    end = max(events["x"].max(), 1e-9)
    chart = figure(f"Since the first event ({clock.unit})", height=170 + 24 * max(len(events), 5))
    chart.add_traces(_traces(events, end, clock))
    moments = np.linspace(0, end, _FRAMES)
    chart.frames = [
        {"data": _traces(events, moment, clock), "name": str(index)}
        for index, moment in enumerate(moments)
    ]
    chart.update_xaxes(range=[-0.03 * end, _ROOM * end], showgrid=True)
    chart.update_yaxes(range=[len(events) - 0.4, -0.8], visible=False)
    return chart.update_layout(showlegend=False, margin_t=70, **_player(moments))


def _rows(parents: pd.Series) -> np.ndarray:
    """A row for each event, with every event's descendants directly below it."""
    family = nx.DiGraph(zip(parents.fillna(-1).astype(int), range(len(parents)), strict=True))
    return np.argsort(list(nx.dfs_preorder_nodes(family, -1))[1:])


def _traces(events: pd.DataFrame, until: float, clock: Clock) -> list[dict[str, Any]]:
    past = events[events["x"] <= until]
    children = past.dropna(subset="parent_event")
    parents = events.iloc[children["parent_event"].astype(int)]
    breaks = np.full(len(children), np.nan)
    branches = {
        "type": "scatter",
        "x": np.column_stack([parents["x"], parents["x"], children["x"], breaks]).ravel(),
        "y": np.column_stack([parents["y"], children["y"], children["y"], breaks]).ravel(),
        "mode": "lines",
        "line": {"color": faded(GREY, 0.7), "width": 1.5},
        "hoverinfo": "skip",
    }
    rows = list(past.itertuples())
    labels = [f" {shorten(row.marker, 32)}{_chance(row)}" for row in rows]
    room = _LETTERS * (1 - past["x"] / (_ROOM * max(events["x"].max(), 1e-9)))
    dots = {
        "type": "scatter",
        "x": past["x"],
        "y": past["y"],
        "mode": "markers+text",
        "text": [escape(label) for label in labels],
        "textposition": np.where(
            np.array(list(map(len, labels))) > room, "top left", "middle right"
        ),
        "hovertext": [_hover(row, clock) for row in rows],
        "hoverinfo": "text",
        "marker": {
            "size": 12,
            "color": [BLUE if getattr(row, "observed", True) else ORANGE for row in rows],
            "symbol": np.where(past["parent"].isna(), "diamond", "circle"),
        },
    }
    return [branches, dots]


def _chance(event: Any) -> str:
    known = hasattr(event, "probability") and event.Index > 0
    return f" · {event.probability:.0%}" if known else ""


def _hover(event: Any, clock: Clock) -> str:
    cause = "no earlier cause" if pd.isna(event.parent) else f"from {escape(event.parent)}"
    when = f"after {clock.worded(event.x)}"
    tie = ", in no order with others at this time" if getattr(event, "tied", False) else ""
    return f"{escape(event.marker)}<br>{when}{tie}<br>{cause}{_chance(event)}"


def _player(moments: np.ndarray) -> dict[str, Any]:
    timing = {"frame": {"duration": 180}, "transition": {"duration": 0}, "mode": "immediate"}
    play = {"label": "▶ Play", "method": "animate", "args": [None, timing]}
    steps = [
        {"label": f"{moment:,.3g}", "method": "animate", "args": [[str(index)], timing]}
        for index, moment in enumerate(moments)
    ]
    above = {"y": 1, "yanchor": "bottom", "xanchor": "left"}
    button = {"type": "buttons", "buttons": [play], "x": 0, "showactive": False, "pad": {"b": 14}}
    button |= {"bgcolor": "#F0F2F6", "font": {"color": "#31333F"}}  # Hovering lightens it always.
    slider = {
        "steps": steps,
        "active": len(steps) - 1,
        "x": 0,
        "len": 0.8,
        "pad": {"t": 0, "b": 0, "l": 70},
        "font": {"color": "rgba(0,0,0,0)"},  # Its labels would read as a second time axis.
        "ticklen": 0,
        "minorticklen": 0,
        "currentvalue": {"visible": False},
    }
    return {"updatemenus": [above | button], "sliders": [above | slider]}
