"""An edge's strength over time, edges in two parts of a log, and the leading markers."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, GREY, ORANGE, escape, faded, figure, name_rows, shorten

_STRENGTH = "Chance of setting it off"


def edge_names(edges: pd.DataFrame) -> list[str]:
    pairs = zip(edges["source"], edges["target"], strict=True)
    return [f"{shorten(source, 17)} → {shorten(target, 16)}" for source, target in pairs]


def strength_over_time(periods: pd.DataFrame, change: Any) -> go.Figure:
    """`periods` are one edge's, and `change` its row of the table of changes."""
    chart = figure("", _STRENGTH, height=320)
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
    """Each edge's two strengths. Hollow dots mark a difference that may be noise."""
    chart = figure(_STRENGTH, height=120 + 26 * max(len(compared), 3))
    rows, names = list(range(len(compared))), edge_names(compared)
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
            hovertext=[escape(each) for each in names],
            hovertemplate="%{hovertext}<br>%{x:.2f}<extra></extra>",
        )
    return name_rows(chart.update_xaxes(rangemode="tozero"), names)


def leader_bars(leaders: pd.DataFrame) -> go.Figure:
    """Those that share first place stand out."""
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


def _errors(low: pd.Series, middle: pd.Series, high: pd.Series) -> dict[str, Any]:
    return {"array": high - middle, "arrayminus": middle - low, "color": GREY, "width": 0}
