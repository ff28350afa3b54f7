"""Error against the days since the last order, and the table of methods."""

import pandas as pd
import streamlit as st

from eventlens.charts.gaps import Curve, error_by_gap
from eventlens.charts.theme import BLUE, GREEN, ORANGE, PINK, RED, SKY, YELLOW
from eventlens.findings import METHOD_NAMES
from eventlens.findings.orders import best_average
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table, number, show_table
from eventlens.wording import signed
from mmrnn_core.evaluation.comparison import pool_gaps
from mmrnn_core.models import LSTM, named

_BASELINES = named("baseline")
_COLOURS = dict(zip(_BASELINES, (ORANGE, GREEN), strict=False))
_COLOURS |= zip(reversed(named("average")), (PINK, SKY, RED), strict=False)
GAP_NOTE = (
    "On each customer’s last orders, held out. Bands are 95% intervals. Days with few orders are "
    "pooled into one point, and the bar under it shows which days and how many orders."
)


def difference_switch() -> bool:
    return st.toggle(
        "Difference from κ = 0",
        help="Compare each method with the plain LSTM on the same orders. Customers differ so "
        "much that the raw errors hide this. Below zero is better than the LSTM.",
        **state.linked("difference", False),
    )


def show_errors(run: Run) -> None:
    model = loaded.baskets(run)
    table, own = model.error_by_gap, model.metrics["model"]
    others = {METHOD_NAMES[name]: name for name in table["model"].unique() if name != own}
    errors = {row["model"]: row["error"] for row in model.metrics["errors"]}
    winners = [name for name in errors if errors[name] < errors[own]]
    usual = (
        *_BASELINES,
        best_average(model.metrics),
        *sorted(winners, key=errors.__getitem__)[:1],
    )
    left, right = st.columns([3.4, 1], vertical_alignment="bottom")
    overlaid = left.multiselect(
        "Baselines",
        help="The LSTM ignores the gap and the exchangeable model ignores the order of orders. "
        "The rest are simple averages.",
        **state.some_of("baselines", list(others), [it for it in others if others[it] in usual]),
    )
    with right:
        difference = difference_switch()
    curves = [
        Curve(
            METHOD_NAMES[name],
            table[table["model"] == name],
            BLUE if name == own else _COLOURS.get(name, YELLOW),
            dash="solid" if name in (own, *_BASELINES) else "dot",
            band=name in (own, LSTM),
            wide=name == own,
        )
        for name in (own, *(others[label] for label in overlaid))
    ]
    show_chart(error_by_gap(curves, difference=difference), "error-by-gap")
    st.caption(GAP_NOTE)
    if model.metrics["data"].get("pooled"):
        st.caption("This model pools rare items, so its errors are not those of one that does not.")
    _show_methods(model.metrics)
    drawn = table.groupby("model", sort=False).apply(pool_gaps).reset_index("model")
    download_table("Error by gap", drawn, run.name, "error-by-gap.csv")


def interval(row: dict) -> str:
    if row["low"] is None:
        return "too few customers to tell"
    return f"{signed(row['low'])} to {signed(row['high'])}"


def _show_methods(metrics: dict) -> None:
    errors = pd.DataFrame(metrics["errors"]).sort_values("error")
    against = {
        row["against"]: f"{signed(row['difference'])}  ({interval(row)})"
        for row in metrics["comparisons"]
    }
    columns = {
        "method": "Method",
        "error": number("Held-out error", "%.4f", "Squared error. Lower is better."),
        "validation_error": number("Validation error", "%.4f"),
        "against": st.column_config.TextColumn(
            "This model minus it (95% interval)", help="On the same orders. Below zero is better."
        ),
    }
    names = errors["model"]
    show_table(
        errors.assign(method=names.map(METHOD_NAMES), against=names.map(against)),
        columns,
        height="content",
    )
    if metrics["kappa"] is not None:
        st.caption(f"This model has κ = {metrics['kappa']:.3g}.")
