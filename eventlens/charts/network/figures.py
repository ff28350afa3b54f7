"""Plotly charts of a network: its matrix, an edge's evidence, strengths, leaders and precision."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.clock import Clock
from eventlens.charts.network.selection import edge_labels
from eventlens.charts.theme import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    add_line,
    escape,
    faded,
    figure,
    name_rows,
    shorten,
)
from eventlens.findings.event_tables import RELATIONS

_COLOURS = {"triggers": BLUE, "together": ORANGE, "candidate": GREY}


def matrix(edges: pd.DataFrame, names: list[str]) -> go.Figure:
    """The `edges` as cells: sources are rows, and targets columns. Their ends index `names`."""
    titles = ("Effect", "Cause") if _all_directed(edges) else ("Other marker", "Marker")
    chart = figure(*titles, height=200 + max(300, 14 * len(names)))
    pairs = np.full((len(names), len(names)), "", dtype=object)
    pairs[edges["tail"], edges["head"]] = edge_labels(edges, escape)
    for standing, alike in edges.groupby("standing", observed=True):
        name, colour = RELATIONS[standing].capitalize(), _COLOURS[standing]
        strength = np.full((len(names), len(names)), np.nan)
        strength[alike["tail"], alike["head"]] = alike["strength"]
        chart.add_heatmap(
            z=strength,
            text=pairs.tolist(),
            colorscale=[faded(colour, 0.45), faded(colour, 1)],
            zmin=0,
            zmax=edges["strength"].max(),
            showscale=False,
            hoverongaps=False,
            hovertemplate=f"%{{text}}<br>{name}, strength %{{z:,.1f}}<extra></extra>",
            xgap=1,
            ygap=1,
        )
        swatch = {"color": colour, "symbol": "square", "size": 12}
        chart.add_scatter(x=[None], name=name, mode="markers", marker=swatch, showlegend=True)
    rows = name_rows(chart, names).layout.yaxis
    chart.update_xaxes(tickvals=rows.tickvals, ticktext=rows.ticktext, tickangle=-90)
    chart.update_xaxes(range=[-0.5, len(names) - 0.5], showgrid=True)
    return chart.update_layout(
        xaxis_tickfont_size=10, yaxis_tickfont_size=10, legend_itemclick=False
    )


def precision_recall(curve: pd.DataFrame, chance: float) -> go.Figure:
    """A `curve` of recall and precision, above the precision that random pairs have by `chance`."""
    chart = figure("Recall: share of the true edges found", "Precision: share that are true")
    add_line(chart, curve["recall"], curve["precision"], "This run", BLUE)
    add_line(chart, [0, 1], [chance] * 2, "Random pairs", GREY, "dot")
    axis = {"range": [-0.01, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}
    return chart.update_layout(xaxis=axis, yaxis=axis)


def delay_counts(counts: pd.DataFrame, source: str, target: str, clock: Clock) -> go.Figure:
    """The events of `target` around those of `source`, beside what the background would give.

    `counts` is a table of `Model.evidence`, which may lack `expected`. Ties have no width, so they
    are left out.
    """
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
            customdata=np.column_stack([start, end])[side],
            hovertemplate="%{customdata[0]:.3~g} to %{customdata[1]:.3~g}: %{y:,} seen"
            "<extra></extra>",
        )
    if "expected" in bins:
        steps = np.column_stack([start, end]).ravel(), bins["expected"].repeat(2)
        hover = "%{y:,.1f} expected<extra></extra>"
        add_line(chart, *steps, "Background", ORANGE, hovertemplate=hover)
    chart.update_xaxes(zeroline=True, zerolinecolor=GREY)
    return chart.update_layout(barmode="overlay")


def strength_over_time(periods: pd.DataFrame, change: pd.Series) -> go.Figure:
    """One edge's strength in its `periods`, with the step that its row of changes gives."""
    chart = figure("", _strength_title(change["standing"] != "together"), height=320)
    chart.add_scatter(
        x=periods["start"] + (periods["end"] - periods["start"]) / 2,
        y=periods["strength"],
        name="In each period, with its 95% interval",
        mode="markers",
        marker={"color": BLUE, "size": 8},
        error_y=_errors(periods["low"], periods["strength"], periods["high"]),
        hovertemplate="%{x}<br>%{y:.2f}<extra></extra>",
    )
    if change["change"]:
        moment = change["change_time"]
        chart.add_scatter(
            x=[periods["start"].min(), moment, moment, periods["end"].max()],
            y=[change["before"]] * 2 + [change["after"]] * 2,
            name="Before and after the change",
            mode="lines",
            line_color=ORANGE,
        )
    # A period with hardly a chance has an interval that would flatten all the others.
    top = min(max(1.3 * periods["strength"].max(), 1.5 * periods["high"].median()), 1.04)
    chart.update_yaxes(range=[-0.04 * top, top])
    return chart.update_xaxes(exponentformat="none").update_layout(showlegend=True)


def side_by_side(compared: pd.DataFrame, first: str, second: str) -> go.Figure:
    """Each `compared` edge's strength on two sides, which are called `first` and `second`.

    Hollow dots mark a difference that may be noise.
    """
    title = _strength_title(_all_directed(compared))
    chart = figure(title, height=120 + 26 * max(len(compared), 3))
    rows, names = list(range(len(compared))), edge_labels(compared, partial(shorten, length=16))
    for row, edge in enumerate(compared.itertuples()):
        line = {"color": faded(GREY, 0.8 if edge.differs else 0.3)}
        ends = {"x": [edge.first, edge.second], "y": [row, row]}
        chart.add_scatter(**ends, mode="lines", line=line, showlegend=False, hoverinfo="skip")
    symbols = ["circle" if differs else "circle-open" for differs in compared["differs"]]
    for side, name, colour in (("first", first, BLUE), ("second", second, ORANGE)):
        chart.add_scatter(
            x=compared[side],
            y=rows,
            name=escape(shorten(name, 40)),
            mode="markers",
            marker={"color": colour, "size": 11, "symbol": symbols, "line_width": 2},
            cliponaxis=False,
            hovertext=edge_labels(compared, escape),
            hovertemplate="%{hovertext}<br>%{x:.2f}<extra></extra>",
        )
    return name_rows(chart.update_xaxes(rangemode="tozero"), names)


def leader_bars(leaders: pd.DataFrame) -> go.Figure:
    """What each of the `leaders` set off. Those that share first place stand out."""
    names = leaders["marker"].tolist()
    chart = figure("Events set off, with a 95% interval", height=100 + 26 * max(len(names), 3))
    chart.add_bar(
        x=leaders["set_off"],
        y=list(range(len(names))),
        orientation="h",
        marker_color=[ORANGE if rank == 1 else BLUE for rank in leaders["rank"]],
        error_x=_errors(leaders["set_off_low"], leaders["set_off"], leaders["set_off_high"]),
        hovertext=[escape(name) for name in names],
        hovertemplate="%{hovertext}<br>%{x:,.1f}<extra></extra>",
    )
    return name_rows(chart, names).update_layout(yaxis_showgrid=False)


def _all_directed(edges: pd.DataFrame) -> bool:
    return not (edges["standing"] == "together").any()


def _strength_title(directed: bool) -> str:
    return "Chance of setting it off" if directed else "Strength of the link"


def _errors(low: pd.Series, middle: pd.Series, high: pd.Series) -> dict[str, Any]:
    return {"array": high - middle, "arrayminus": middle - low, "color": GREY, "width": 0}
