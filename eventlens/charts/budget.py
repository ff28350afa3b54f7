"""The chart of a shop's budget: the months that went before, and those to come."""

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, GREEN, GREY, ORANGE, escape, figure
from eventlens.findings.budget import LINE_NAMES
from mmrnn_core.budget import PERIOD

_COLOURS = {"known": BLUE, "new": GREEN, "guests": ORANGE}
_DAY = pd.Timedelta(days=1)
_BAR_WIDTH = 0.85 * PERIOD * (_DAY / pd.Timedelta(milliseconds=1))


def budget_bars(periods: pd.DataFrame, measure: str, currency: str) -> go.Figure:
    """One `measure` of `Budget.periods`, stacked by line, with the interval of each coming sum."""
    unit = f" ({escape(currency)})" if measure == "revenue" and currency else ""
    chart = figure("", f"{measure.capitalize()} in {PERIOD} days{unit}", height=340)
    first, last = periods["first_day"], periods["last_day"]
    days = first.dt.strftime("%Y-%m-%d") + " to " + last.dt.strftime("%Y-%m-%d")
    periods = periods.assign(middle=first + PERIOD / 2 * _DAY, days=days).dropna(subset=measure)
    for line, colour in _COLOURS.items():
        if len(own := periods[periods["customers"] == line]):
            chart.add_bar(
                x=own["middle"],
                y=own[measure],
                width=_BAR_WIDTH,
                name=LINE_NAMES[line],
                marker={"color": colour, "opacity": 1 - 0.5 * own["is_forecast"]},
                customdata=own["days"],
                hovertemplate="%{customdata}: %{y:,.0f}",
            )
    coming = periods[periods["is_forecast"] & (periods["customers"] == "all")]
    expected, low, high = (coming[measure + ending] for ending in ("", "_low", "_high"))
    chart.add_scatter(
        x=coming["middle"],
        y=expected,
        mode="markers",
        name="Forecast of all",
        marker_color=GREY,
        error_y={"array": high - expected, "arrayminus": expected - low, "color": GREY},
        customdata=pd.concat([coming["days"], low, high], axis=1),
        hovertemplate="%{customdata[0]}: %{y:,.0f} "
        "(%{customdata[1]:,.0f} to %{customdata[2]:,.0f})",
    )
    chart.add_vline(x=str(coming["first_day"].min()), line={"color": GREY, "dash": "dot"})
    return chart.update_layout(barmode="relative", legend_traceorder="normal")
