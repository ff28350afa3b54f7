"""Error against the days since the last order, and the table of methods."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts import orders as baskets
from eventlens.charts.orders import Curve, calibration_baskets, error_by_gap
from eventlens.charts.theme import BLUE, GREEN, ORANGE, PINK, RED, SKY, YELLOW
from eventlens.findings import METHOD_NAMES, ranking_finding
from eventlens.findings.orders import backtest_finding, best_average
from eventlens.findings.sentence import Metrics
from eventlens.intake import csv_bytes
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import Shop, refreshes
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import download, download_table, number, show_chart, show_table
from eventlens.ui.result import show_finding
from eventlens.ui.shop import as_trained, item_labels
from eventlens.ui.text import plain
from eventlens.ui.training import rerun_with_changes
from eventlens.wording import counted, signed
from mmrnn_core.evaluation.errors import pool_gaps
from mmrnn_core.models import LSTM, named

# MERGED errors
# Error against the days since the last order, and the table of methods.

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
    model = session.baskets(run)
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


# MERGED baskets
# Everyone's next basket: how good the forecasts are, and the download.

_ROLES = {"model": "This model", "ablation": "Variant", "baseline": "Baseline"}
_RECALL = "The share of the order that was among the ten predictions."
_NDCG = "Like recall, but right answers count for more near the top."


def show_baskets(run: Run) -> None:
    metrics, shop = run.metrics(), as_trained(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "All customers’ next baskets",
            lambda: csv_bytes(shop.baskets),
            run.name,
            "next-baskets.csv",
            "Ten predictions for every customer, with the gap that each assumes and its reason.",
        )
        label, address = "Who will order at all", {"run": run.id}
        st.page_link(
            "pages/customers.py", label=label, icon=":material/group:", query_params=address
        )
    if is_backtest := backtest_finding(metrics):
        show_calendar_test(metrics)
    st.subheader("On each customer’s last order", anchor=False)
    st.write(plain(ranking_finding(metrics)))
    _show_figures(
        metrics,
        "baskets-calibration",
        "Repeat counts only what the customer had bought before, and New only what they had not. "
        "This kind of test flatters: one customer’s future trains another’s past, and those who "
        "left never count.",
    )
    if not is_backtest:
        show_calendar_test(metrics)


def show_calendar_test(metrics: Metrics) -> None:
    st.subheader("The baskets, on the calendar", anchor=False)
    if not (found := backtest_finding(metrics)):
        st.caption("Not tested. If the file has dates, train with one under “Backtest as of”.")
        return
    show_finding(found)
    if (backtest := metrics["backtest"])["customers"]:
        _show_figures(
            backtest,
            "baskets-calibration-on-the-calendar",
            "Their usual items are those in most of their orders, padded with the best sellers of "
            f"the last 30 days. Of {counted(backtest['forecast_customers'], 'customer')}, "
            f"{backtest['offered_unsold_items']:,} got an offer of something unsold for 60 days.",
        )


def _show_figures(figures: Metrics, name: str, note: str) -> None:
    ranking = pd.DataFrame(figures["ranking"])
    columns: dict[str, Any] = {"method": "Method", "role": "Kind"}
    for prefix, label in (("", ""), ("repeat_", "Repeat "), ("new_", "New ")):
        if (recall := f"{prefix}recall_at_10") in ranking:
            columns[recall] = number(f"{label}recall@10".capitalize(), "percent", _RECALL)
            columns[f"{prefix}ndcg_at_10"] = number(f"{label}NDCG@10", "%.3f", _NDCG)
    names = ranking["method"].replace(METHOD_NAMES)
    ranking = ranking.assign(method=names, role=ranking["role"].map(_ROLES))
    show_table(ranking, columns, height="content")
    st.caption(note)
    if figures["calibration"]:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(calibration_baskets(pd.DataFrame(figures["calibration"])), name)


# MERGED customer
# One customer: their history, their base, and their next basket.

_PATHS = {"What they bought": "observed", "Their base": "base", "The prediction": "prediction"}


def show_customer(run: Run) -> None:
    shop = as_trained(run)
    left, right = st.columns([1, 2])
    with left:
        customer = choose_name("Customer", _ids(run), "customer", "The most regular come first.")
    if customer is None:
        return
    lines = shop.known[shop.known["customer_id"] == customer]
    with right:
        basket = _choose_basket(shop, lines)
    gap = float(basket["gap_days"].iloc[0])
    if refreshes(run):
        st.caption(f"As trained, on {shop.today}. The Customers page has the later orders too.")

    left, right = st.columns(2)
    with left:
        st.write(f"**Next basket**, {_days(gap)} after the last order")
        show_chart(baskets.next_basket(basket.assign(item=item_labels(basket))), "next-basket")
        download_table("This basket", basket, customer, "next-basket.csv")
    with right:
        st.write("**Their base against their recent orders**")
        explanation = shop.model.explain(lines, gap_days=gap)
        show_chart(baskets.base_against_sequence(explanation, top=6), "base-against-recent")
        st.caption("The base alone is what the model would expect after an endless gap.")
    reasons = {
        "label": "Item",
        "probability": number("Chance", "percent"),
        "new": "New to them",
        "reason": "Why",
    }
    with st.expander("Why these"):
        show_table(basket.assign(label=item_labels(basket), new=~basket["repeat"]), reasons)

    measure = st.segmented_control(
        "Order by order",
        required=True,
        help="The base is the customer’s lasting taste, as known before each order.",
        **state.one_of("path", list(_PATHS)),
    )
    show_chart(baskets.path(shop.model.path(lines), _PATHS[measure]), "order-by-order")
    columns = {
        "order_id": "Order",
        "time": "When",
        "gap": number("Days since the last", "%.0f"),
        "items": st.column_config.TextColumn("Items", width="large"),
    }
    show_table(_history(lines)[::-1], columns)


@session.per_run
def _ids(run: Run) -> pd.Index:
    orders = as_trained(run).known.groupby("customer_id", observed=True)["order_id"].nunique()
    return orders.sort_values(ascending=False, kind="stable").index.astype("str")


def _choose_basket(shop: Shop, lines: pd.DataFrame) -> pd.DataFrame:
    """Until the slider is moved, it is the customer's part of everyone's download."""
    basket = shop.model.next_baskets(lines, as_of=shop.today)
    expected = round(basket["gap_days"].iloc[0])
    gap = st.slider(
        "Days from their last order to the next",
        help="It starts where the download does: at the gap that is expected of this customer. "
        "The longer the wait, the less their recent orders count, and the more their base does.",
        **state.between("days", 0, max(90, 2 * expected), expected, of="customer"),
    )
    if gap != expected:
        basket = shop.model.next_baskets(lines, gap_days=gap, as_of=shop.today)
    return shop.named(basket)


def _days(gap: float) -> str:
    return counted(int(gap) if gap.is_integer() else round(gap, 1), "day")


def _history(lines: pd.DataFrame) -> pd.DataFrame:
    """A row for each order, oldest first, on the shop's own clock."""
    lines = lines.assign(time=local_times(lines))
    ordered = lines.sort_values([name for name in ("time", "order_number") if name in lines])
    history = ordered.astype({"order_id": str, "item": str}).groupby("order_id", sort=False)
    table = history.agg(time=("time", "first"), items=("item", lambda i: ", ".join(i.unique())))
    gaps = table["time"].diff()
    days = gaps / pd.Timedelta(days=1) if pd.api.types.is_timedelta64_dtype(gaps) else gaps
    return table.assign(gap=days).reset_index()


# MERGED topics
# The topics of a topic model, with their top items.


def show_topics(run: Run) -> None:
    topics = session.baskets(run).topics(top=8)
    if topics.empty:
        st.info(
            "This run’s model has no topics. To get them, train again and choose the model "
            "“MM-RNN, topics”."
        )
        if st.button("Rerun with changes", help="Open the Train page with this run’s settings."):
            rerun_with_changes(run)
        return
    st.caption("A topic is a set of things that are bought together. Orders are mixes of topics.")
    weight = st.column_config.ProgressColumn(
        "Weight", format="percent", min_value=0, max_value=float(topics["weight"].max()), width=110
    )
    columns = st.columns(2)
    for index, (topic, items) in enumerate(topics.groupby("topic", sort=False)):
        with columns[index % len(columns)]:
            st.write(f"**Topic {topic}**")
            show_table(items, {"item": "Item", "weight": weight}, row_height=26)
    download_table("Topics", session.baskets(run).topics(top=50), run.name, "topics.csv")
