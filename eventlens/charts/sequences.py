"""Charts of many sequences: real against generated, reach, and the quality of predictions."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.bars import named_bars
from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, ORANGE, add_line, colour, escape, figure, name_rows

_MARKERS_COMPARED = 20
_MOST_TICKS = 4000


def marker_shares(counts: pd.DataFrame) -> go.Figure:
    """A column of counts by marker for each log. It shows the most frequent of the first."""
    top = (counts / counts.sum()).fillna(0).nlargest(_MARKERS_COMPARED, counts.columns[0])
    return named_bars(top, "Share of all events", percent=True)


def reach(ranked: pd.DataFrame) -> go.Figure:
    """`ranked` is a table of `Model.rank_reach`, with or without its `reach_without`."""
    cases = {"reach": "As it is", "reach_without": "With markers removed"}
    means = ranked.set_index("marker").filter(cases).rename(columns=cases)
    chart = named_bars(means, "Expected reach")
    above, below = ranked["high"] - ranked["reach"], ranked["reach"] - ranked["low"]
    chart.data[0].error_x = {"array": above, "arrayminus": below, "color": GREY, "thickness": 1.2}
    return chart


def continuation(past: pd.DataFrame, future: pd.DataFrame, end: Any, clock: Clock) -> go.Figure:
    """A row of ticks for each of the commonest markers, before the log's `end` and after it."""
    counts = pd.concat([past["marker"].astype(str), future["marker"]]).value_counts()
    names = counts.index[:_MARKERS_COMPARED]
    chart = figure(f"Since the log’s end ({clock.unit})", height=130 + 20 * max(len(names), 4))
    share = min(_MOST_TICKS / max(counts[names].sum(), 1), 1)
    for name, events, ink in (("Real", past, BLUE), ("Generated", future, ORANGE)):
        events = events[events["marker"].isin(names)].sample(frac=share, random_state=0)
        chart.add_scatter(
            x=clock.spans(events["time"] - end),
            y=names.get_indexer(events["marker"].astype(str)),
            name=name + f", a sample of {share:.1%}" * bool(share < 1),
            mode="markers",
            marker={"symbol": "line-ns-open", "color": ink, "size": 9},
            hovertext=[escape(f"{it.marker} in {it.sequence_id}") for it in events.itertuples()],
            hoverinfo="text",
        )
    return name_rows(chart.update_xaxes(zeroline=True, zerolinecolor=GREY), names.tolist())


def by_observed_share(table: pd.DataFrame, measure: str, title: str) -> go.Figure:
    chart = figure("Share of the sequence already seen", title)
    methods = table.dropna(subset=measure).groupby("method", sort=False)
    for index, (name, rows) in enumerate(methods):
        add_line(chart, rows["share"], rows[measure], name, colour(index), marker={"symbol": index})
    shares = "~%" if measure == "accuracy" else None
    chart.update_yaxes(rangemode="tozero", tickformat=shares, exponentformat="power")
    return chart.update_xaxes(tickformat=".0%")


def cumulative(samples: dict[str, pd.Series], title: str) -> go.Figure:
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
