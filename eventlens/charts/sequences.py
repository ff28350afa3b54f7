"""Charts of many sequences: real against generated, reach, and the quality of predictions."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.bars import named_bars
from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, ORANGE, add_line, colour, figure

_MARKERS_COMPARED = 20


def sizes(logs: dict[str, pd.DataFrame]) -> go.Figure:
    samples = {name: log.groupby("sequence_id", observed=True).size() for name, log in logs.items()}
    return _cumulative(samples, "Events in a sequence")


def gaps(logs: dict[str, pd.DataFrame], clock: Clock) -> go.Figure:
    def of(log: pd.DataFrame) -> pd.Series:
        times = log.sort_values("time").groupby("sequence_id", observed=True)["time"]
        return clock.spans(times.diff().dropna())

    return _cumulative({name: of(log) for name, log in logs.items()}, f"Gap ({clock.unit})")


def marker_shares(logs: dict[str, pd.DataFrame]) -> go.Figure:
    """The most frequent markers of the first log."""
    shares = pd.DataFrame(
        {name: log["marker"].astype(str).value_counts(normalize=True) for name, log in logs.items()}
    )
    top = shares.fillna(0).nlargest(_MARKERS_COMPARED, next(iter(logs)))
    return named_bars(top, "Share of all events", percent=True)


def reach(estimates: dict[str, pd.DataFrame]) -> go.Figure:
    """Each table has `marker`, `reach`, `low` and `high`, for the same markers."""
    tables = {name: table.set_index("marker") for name, table in estimates.items()}
    means = pd.DataFrame({name: table["reach"] for name, table in tables.items()})
    means = means.sort_values(next(iter(tables)), ascending=False)
    chart = named_bars(means, "Expected reach")
    for bars, table in zip(chart.data, tables.values(), strict=True):
        rows = table.loc[means.index]
        above, below = rows["high"] - rows["reach"], rows["reach"] - rows["low"]
        bars.error_x = {"array": above, "arrayminus": below, "color": GREY, "thickness": 1.2}
    return chart


def by_observed_share(table: pd.DataFrame, measure: str, title: str) -> go.Figure:
    chart = figure("Share of the sequence already seen", title)
    methods = table.dropna(subset=measure).groupby("method", sort=False)
    for index, (name, rows) in enumerate(methods):
        add_line(chart, rows["share"], rows[measure], name, colour(index), marker={"symbol": index})
    chart.update_yaxes(rangemode="tozero", tickformat=".0%" if measure == "accuracy" else None)
    return chart.update_xaxes(tickformat=".0%")


def _cumulative(samples: dict[str, pd.Series], title: str) -> go.Figure:
    chart = figure(title, "Share at or below", height=320)
    shares = np.linspace(0, 1, 201)
    lines = ((BLUE, "solid"), (ORANGE, "dash"))
    for (name, sample), line in zip(samples.items(), lines, strict=True):
        values = np.quantile(sample, shares, method="inverted_cdf") if len(sample) else []
        add_line(chart, values, shares, name, *line, line_shape="hv")
    everything = pd.concat(samples.values())
    positive = everything[everything > 0]
    if positive.max() > 30 * positive.median():
        chart.update_xaxes(type="log")
    return chart.update_yaxes(tickformat=".0%", range=[0, 1.02])
