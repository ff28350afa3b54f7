"""Charts of next baskets and of one customer."""

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.bars import named_bars
from eventlens.charts.theme import BLUE, GREY, ORANGE, add_line, colour, escape, figure, shorten

_MOST_COMPONENTS = 6


def next_basket(basket: pd.DataFrame) -> go.Figure:
    chance = basket.set_index("item")["probability"]
    repeat = basket["repeat"].to_numpy()
    split = pd.DataFrame({"Bought before": chance.where(repeat), "New": chance.where(~repeat)})
    chart = named_bars(split, "Chance of being in the next order", percent=True)
    return chart.update_layout(barmode="overlay")


def base_against_sequence(explanation: pd.DataFrame, top: int) -> go.Figure:
    rows = explanation.nlargest(top, "prediction").set_index("item")
    names = {"base": "Their base", "sequential": "Recent orders", "prediction": "Blend"}
    parts, title = rows[list(names)].rename(columns=names), "Expected share of the next order"
    return named_bars(parts, title, percent=True, colours=(GREY, ORANGE, BLUE))


def path(steps: pd.DataFrame, measure: str) -> go.Figure:
    """A customer's largest components, order by order, with the rest as one."""
    shares = steps.pivot_table(measure, "order", "component", sort=False, observed=True).fillna(0)
    largest = steps.groupby("component", observed=True)["base"].mean().nlargest(_MOST_COMPONENTS)
    chart = figure("Order", "Share of the order", height=340)
    for index, name in enumerate(largest.index):
        label = escape(shorten(name, 28))
        chart.add_bar(x=shares.index, y=shares[name], name=label, marker_color=colour(index))
    rest = (1 - shares[largest.index].sum(axis=1)).clip(lower=0)
    chart.add_bar(x=shares.index, y=rest, name="All else", marker={"color": GREY, "opacity": 0.3})
    chart.update_yaxes(tickformat=".0%", range=[0, 1])
    return chart.update_layout(barmode="stack", hovermode="x unified", legend_traceorder="normal")


def calibration(bins: pd.DataFrame) -> go.Figure:
    chart = figure("Chance that the model gave", "Share that was bought", height=340)
    add_line(chart, [0, 1], [0, 1], "Perfect", GREY, "dot")
    hover = "%{y:.0%} of %{customdata:,} items were bought<extra></extra>"
    points = {"marker": {}, "customdata": bins["items"], "hovertemplate": hover}
    add_line(chart, bins["predicted"], bins["observed"], "This model", BLUE, **points)
    return chart.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")
