"""The charts of the Cascades page: one cascade as a tree that can be played through time, real
events against generated ones, reach, and the quality of predictions.
"""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.clock import Clock
from eventlens.charts.theme import (
    BLUE,
    GREY,
    ORANGE,
    add_line,
    colour,
    escape,
    faded,
    figure,
    name_rows,
    named_bars,
    shorten,
)

MOST_EVENTS = 60  # in a tree
_FRAMES = 24
_ROOM = 1.3  # the time axis over the cascade's length
_LETTERS = 52  # across a phone

_MARKERS_COMPARED = 20
_MOST_TICKS = 4000


def tree(events: pd.DataFrame, clock: Clock) -> go.Figure:
    """One cascade on a time axis in the `clock`'s unit. Its `events` are in time order, with
    `parent_event`, and maybe `probability` or `observed`."""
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


def continuation(past: pd.DataFrame, future: pd.DataFrame, end: Any, clock: Clock) -> go.Figure:
    """A row of ticks for each of the commonest markers: the `past` before the log's `end`, and the
    generated `future` after it."""
    counts = pd.concat([past["marker"].astype(str), future["marker"]]).value_counts()
    names = counts.index[:_MARKERS_COMPARED]
    chart = figure(f"Since the log’s end ({clock.unit})", height=130 + 20 * max(len(names), 4))
    share = min(_MOST_TICKS / max(counts[names].sum(), 1), 1)
    for name, events, event_colour in (("Real", past, BLUE), ("Generated", future, ORANGE)):
        events = events[events["marker"].isin(names)].sample(frac=share, random_state=0)
        chart.add_scatter(
            x=clock.spans(events["time"] - end),
            y=names.get_indexer(events["marker"].astype(str)),
            name=f"{name}, a sample of {share:.1%}" if share < 1 else name,
            mode="markers",
            marker={"symbol": "line-ns-open", "color": event_colour, "size": 9},
            hovertext=[escape(f"{it.marker} in {it.sequence_id}") for it in events.itertuples()],
            hoverinfo="text",
        )
    return name_rows(chart.update_xaxes(zeroline=True, zerolinecolor=GREY), names.tolist())


def cumulative(samples: dict[str, pd.Series], title: str) -> go.Figure:
    """The distributions of two named `samples`, real and generated, on an axis called `title`."""
    chart = figure(title, "Share at or below", height=320)
    shares = np.linspace(0, 1, 201)
    lines = ((BLUE, "solid"), (ORANGE, "dash"))
    for (name, sample), line in zip(samples.items(), lines, strict=True):
        values = np.quantile(sample, shares, method="inverted_cdf") if len(sample) else []
        add_line(chart, values, shares, name, *line, line_shape="hv")
    everything = pd.concat(samples.values())
    positive = everything[everything > 0]
    if positive.max() > 30 * positive.median():
        chart.update_xaxes(type="log", dtick=1 + np.ptp(np.log10(positive)) // 6)
    return chart.update_yaxes(tickformat=".0%", range=[0, 1.02])


def marker_shares(counts: pd.DataFrame) -> go.Figure:
    """Bars for the commonest markers of the first log. `counts` has a row for each marker and a
    column for each log."""
    top = (counts / counts.sum()).fillna(0).nlargest(_MARKERS_COMPARED, counts.columns[0])
    return named_bars(top, "Share of all events", percent=True)


def reach(ranked: pd.DataFrame) -> go.Figure:
    """Bars for `ranked`, a table of `Model.rank_reach` with or without the columns of a removal."""
    cases = {"reach": "As it is", "reach_without": "With markers removed"}
    means = ranked.set_index("marker").filter(cases).rename(columns=cases)
    chart = named_bars(means, "Expected reach")
    for bars, case in zip(chart.data, ("", "_without"), strict=False):
        low, mean, high = (ranked[name + case] for name in ("low", "reach", "high"))
        whiskers = {"array": high - mean, "arrayminus": mean - low}
        bars.error_x = whiskers | {"color": GREY, "thickness": 1.2}
    return chart


def by_observed_share(table: pd.DataFrame, measure: str, title: str) -> go.Figure:
    """The paper's Figure 3: a line for each method of the `table`, with its `measure` under
    `title`."""
    chart = figure("Share of the sequence already seen", title)
    methods = table.dropna(subset=measure).groupby("method", sort=False)
    for index, (name, rows) in enumerate(methods):
        add_line(chart, rows["share"], rows[measure], name, colour(index), marker={"symbol": index})
    shares = "~%" if measure == "accuracy" else None
    chart.update_yaxes(rangemode="tozero", tickformat=shares, exponentformat="power")
    return chart.update_xaxes(tickformat=".0%")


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
