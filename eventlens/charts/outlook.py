"""Whether the outlook's chances came true."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, GREEN, GREY, ORANGE, add_line, figure
from eventlens_base.ragged import pooled

_LINES = {"recency": ("Recency", GREEN), "bg-nbd": ("BG/NBD", ORANGE), "outlook": ("Outlook", BLUE)}
FEWEST_CUSTOMERS = 20  # for a point that is more than noise


def calibration(backtest: dict[str, Any]) -> go.Figure:
    tenths = pd.DataFrame(backtest["calibration"])
    chart = figure("Chance that was given", "Share who ordered", height=360)
    add_line(chart, [0, 1], [0, 1], "Perfect", GREY, "dot", hoverinfo="skip")
    hover = "%{y:.1%} of %{customdata:,} customers ordered, given %{x:.1%}"
    for method, (name, colour) in _LINES.items():
        own = _pooled(tenths[tenths["method"] == method])
        points = {"marker": {}, "customdata": own["customers"], "hovertemplate": hover}
        add_line(chart, own["stated"], own["actual"], name, colour, **points)
    chart.update_layout(legend_traceorder="reversed")
    return chart.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def _pooled(tenths: pd.DataFrame) -> pd.DataFrame:
    points = pooled(tenths["customers"], FEWEST_CUSTOMERS)
    sums = tenths[["stated", "actual"]].mul(tenths["customers"], axis=0).groupby(points).sum()
    sizes = tenths["customers"].groupby(points).sum()
    return sums.div(sizes, axis=0).assign(customers=sizes)
