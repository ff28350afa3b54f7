"""Charts of a run on an order history: error by gap, one customer, and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from scipy.special import stdtrit

from eventlens.charts.theme import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    add_line,
    colour,
    escape,
    faded,
    figure,
    named_bars,
    shorten,
)
from eventlens_base.arrays import pooled
from mmrnn_core.results import ChanceCalibration, ItemCalibration
from mmrnn_core.upgrade import current_curve

_MOST_COMPONENTS = 6  # of a customer's orders that get a colour of their own
_OUTLOOK_LINES = {
    "recency": ("Recency", GREEN),
    "bg-nbd": ("BG/NBD", ORANGE),
    "outlook": ("Outlook", BLUE),
}
FEWEST_CUSTOMERS = 20  # for a point that is more than noise


@dataclass(frozen=True)
class Curve:
    """One method's rows of an `error_by_gap` table, and how to draw them."""

    name: str
    rows: pd.DataFrame
    colour: str
    dash: str = "solid"
    band: bool = False
    wide: bool = False  # so that it shows under curves that coincide with it


def error_by_gap(curves: list[Curve], *, difference: bool = False) -> go.Figure:
    """The curves' errors, or their `difference` from κ = 0, by days since the last order.

    Bands are 95% intervals of the mean. Bars count the orders, if all curves have the same.
    """
    title = "Error minus that of κ = 0" if difference else "Squared error (lower is better)"
    chart = figure("Days since the last order", title, height=480)
    points = [current_curve(curve.rows) for curve in curves]
    for curve, rows in zip(curves, points, strict=True):
        mean = rows["difference" if difference else "mean_error"]
        if curve.band:
            error = rows["difference_se" if difference else "error_se"]
            half = (stdtrit(rows["customers"] - 1, 0.975) * error).fillna(0)
            chart.add_scatter(
                x=pd.concat([rows["gap_days"], rows["gap_days"][::-1]]),
                y=pd.concat([mean + half, (mean - half)[::-1]]),
                mode="none",
                fill="toself",
                fillcolor=faded(curve.colour, 0.13),
                hoverinfo="skip",
                legendgroup=curve.name,
                showlegend=False,
            )
        style: dict[str, Any] = {
            "legendgroup": curve.name,
            "hovertemplate": "%{y:.4f}",
            "marker": {"size": 9 if curve.wide else 5},
            "line_width": 5 if curve.wide else 2,
        }
        add_line(chart, rows["gap_days"], mean, curve.name, curve.colour, curve.dash, **style)
    if len({(*rows["label"], *rows["orders"]) for rows in points}) == 1:
        _add_counts(chart, points[0])
    return chart.update_layout(hovermode="x unified", yaxis_zeroline=difference)


def next_basket(basket: pd.DataFrame) -> go.Figure:
    """One customer's rows of `next_baskets`, as a bar for each item's chance."""
    chance = basket.set_index("item")["probability"]
    repeat = basket["repeat"].to_numpy()
    split = pd.DataFrame({"Bought before": chance.where(repeat), "New": chance.where(~repeat)})
    chart = named_bars(split, "Chance of being in the next order", percent=True)
    return chart.update_layout(barmode="overlay")


def base_against_sequence(explanation: pd.DataFrame, top: int) -> go.Figure:
    """The `top` items of `Model.explain`, by the base, by the memory and by their blend."""
    rows = explanation.nlargest(top, "prediction").set_index("item")
    names = {"base": "Their base", "sequential": "Recent orders", "prediction": "Blend"}
    parts, title = rows[list(names)].rename(columns=names), "Expected share of the next order"
    return named_bars(parts, title, percent=True, colours=(GREY, ORANGE, BLUE))


def order_by_order(steps: pd.DataFrame, measure: str) -> go.Figure:
    """The column `measure` of `Model.path`: the largest components, and the rest as one."""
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


def basket_calibration(bands: Sequence[ItemCalibration]) -> go.Figure:
    """The chances given to items, against the shares that were bought."""
    bins = pd.DataFrame(bands)
    chart = figure("Chance that the model gave", "Share that was bought", height=340)
    add_line(chart, [0, 1], [0, 1], "Perfect", GREY, "dot")
    hover = "%{y:.0%} of %{customdata:,} items were bought<extra></extra>"
    points = {"marker": {}, "customdata": bins["items"], "hovertemplate": hover}
    add_line(chart, bins["predicted"], bins["observed"], "This model", BLUE, **points)
    return chart.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def outlook_calibration(bands: Sequence[ChanceCalibration]) -> go.Figure:
    """The chances that the outlook and two baselines gave, against the shares who ordered."""
    tenths = pd.DataFrame(bands)
    chart = figure("Chance that was given", "Share who ordered", height=360)
    add_line(chart, [0, 1], [0, 1], "Perfect", GREY, "dot", hoverinfo="skip")
    hover = "%{y:.1%} of %{customdata:,} customers ordered, given %{x:.1%}"
    for method, (name, line_colour) in _OUTLOOK_LINES.items():
        own = _pool_tenths(tenths[tenths["method"] == method])
        points = {"marker": {}, "customdata": own["customers"], "hovertemplate": hover}
        add_line(chart, own["stated"], own["actual"], name, line_colour, **points)
    chart.update_layout(legend_traceorder="reversed")
    return chart.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def _add_counts(chart: go.Figure, rows: pd.DataFrame) -> None:
    """A bar spans the days that its point pools. The ticks are Plotly's, which fit any width."""
    labels = rows["label"]
    ends = labels.str.rstrip("+").str.split("–")
    first, last = ends.str[0].astype(int), ends.str[-1].astype(int)
    chart.add_bar(
        x=rows["gap_days"],
        y=rows["orders"],
        offset=first - 0.5 - rows["gap_days"],
        width=last - first + 1,
        customdata=(labels + " days").replace("1 days", "1 day"),
        yaxis="y2",
        name="Held-out orders",
        marker={"color": faded(GREY, 0.35), "line": {"color": GREY, "width": 0.7}},
        hovertemplate="%{y:,} with a gap of %{customdata}",
        showlegend=False,
    )
    ticks: dict[str, object] = {
        "labelalias": {it[:-1]: it for it in labels if it.endswith("+")},
        "tickangle": 0,
    }
    # The last bar may reach far beyond its point, which would squeeze all the others.
    ticks["range"] = [first.min() - 0.7, min(last.max(), 1.15 * rows["gap_days"].max()) + 0.7]
    chart.update_layout(
        xaxis={"anchor": "y2"} | ticks,
        yaxis={"domain": [0.22, 1]},
        yaxis2={"domain": [0, 0.16], "title": "Orders", "automargin": True, "nticks": 3},
    )


def _pool_tenths(tenths: pd.DataFrame) -> pd.DataFrame:
    points = pooled(tenths["customers"], FEWEST_CUSTOMERS)
    sums = tenths[["stated", "actual"]].mul(tenths["customers"], axis=0).groupby(points).sum()
    sizes = tenths["customers"].groupby(points).sum()
    return sums.div(sizes, axis=0).assign(customers=sizes)
