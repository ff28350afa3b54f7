"""The tabs of the Orders page: error by gap, one customer, next baskets and topics."""

import pandas as pd
import streamlit as st

from eventlens.charts import orders as charts
from eventlens.charts.theme import BLUE, GREEN, ORANGE, PINK, RED, SKY, YELLOW
from eventlens.findings import order_tables as tables
from eventlens.findings.orders import (
    DEFAULT_AGAINST_PAPER,
    GAP_NOTE,
    METHOD_NAMES,
    basket_backtest_finding,
    model_shown,
    ranking_summary,
)
from eventlens.intake import csv_bytes
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs import baskets as job
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import download, download_table, number, show_chart, show_table
from eventlens.ui.items import show_fees, show_new_items_test
from eventlens.ui.result import show_finding
from eventlens.ui.text import plain
from eventlens.wording import counted
from mmrnn_core.data.fees import without_items
from mmrnn_core.models import LSTM, named
from mmrnn_core.results import BasketBacktest, Results

_BASELINES = named("baseline")
_COLOURS = dict(zip(_BASELINES, (ORANGE, GREEN), strict=False))
_COLOURS |= zip(reversed(named("average")), (PINK, SKY, RED), strict=False)
_NO_DATES = "The file has no dates, so its days are numbered."
_TOPICS_ABREAST = 2
_PATHS = {"What they bought": "observed", "Their base": "base", "The prediction": "prediction"}


def show_errors(run: Run) -> None:
    """The run's error by days since the last order, and a table of it and its baselines."""
    model = session.baskets(run)
    table, results, own = model.error_by_gap, model.results, model.results.model
    others = {METHOD_NAMES[name]: name for name in table["model"].unique() if name != own}
    errors = results.test_errors
    usual = {*_BASELINES, results.best_average, min(errors, key=errors.__getitem__)}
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
        charts.Curve(
            METHOD_NAMES[name],
            table[table["model"] == name],
            BLUE if name == own else _COLOURS.get(name, YELLOW),
            dash="solid" if name in (own, *_BASELINES) else "dot",
            band=name in (own, LSTM),
            wide=name == own,
        )
        for name in (own, *(others[label] for label in overlaid))
    ]
    show_chart(charts.error_by_gap(curves, difference=difference), "error-by-gap")
    st.caption(GAP_NOTE)
    st.caption(f"{model_shown(run, results)} {DEFAULT_AGAINST_PAPER}")
    if results.data.pooled:
        st.caption("This model pools rare items, so its errors are not those of one that does not.")
    show_table(tables.error_table(results), tables.ERROR_COLUMNS, height="content")
    if results.kappa is not None:
        st.caption(f"This model has κ = {results.kappa:.3g}.")
    download_table("Error by gap", table, run.name, "error-by-gap.csv")


def show_customer(run: Run) -> None:
    """One of the run's customers: their next basket, their base and their history."""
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
    if job.refreshes(run):
        st.caption(f"As trained, on {shop.today}. The Customers page has the later orders too.")

    left, right = st.columns(2)
    with left:
        st.write(f"**Next basket**, {_days(gap)} after the last order")
        show_chart(charts.next_basket(basket.assign(item=item_labels(basket))), "next-basket")
        download_table("This basket", basket, customer, "next-basket.csv")
    with right:
        st.write("**Their base against their recent orders**")
        explanation = shop.model.explain(lines, gap_days=gap)
        show_chart(charts.base_against_sequence(explanation, top=6), "base-against-recent")
        st.caption("The base alone is what the model would expect after an endless gap.")
    reasons = {
        "label": "Item",
        "probability": number("Chance", "percent"),
        "new": "New to them",
        "reason": "Why",
    }
    with st.expander("Why these"):
        show_table(basket.assign(label=item_labels(basket), new=~basket["repeat"]), reasons)
    if shop.new_items is not None:
        offers = shop.new_items[shop.new_items["customer_id"] == customer]
        del reasons["new"]
        with st.expander("The likeliest items that are new to them"):
            show_table(offers.assign(label=item_labels(offers)), reasons)

    measure = st.segmented_control(
        "Order by order",
        required=True,
        help="The base is the customer’s lasting taste, as known before each order.",
        **state.one_of("path", list(_PATHS)),
    )
    show_chart(charts.order_by_order(shop.model.path(lines), _PATHS[measure]), "order-by-order")
    columns = {
        "order_id": "Order",
        "time": "When" if shop.today else number("When", "day %.10g", _NO_DATES),
        "gap": number("Days since the last", "%.0f"),
        "items": st.column_config.TextColumn("Items", width="large"),
    }
    show_table(_history(lines)[::-1], columns)


def show_baskets(run: Run) -> None:
    """How good the run's next baskets are, and the download of everyone's."""
    results, shop = job.results(run).baskets, as_trained(run)
    assert results, "the page offers this tab only for a run with baskets"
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
    if results.fees:
        show_fees(run, results.fees)
    if results.backtest:
        show_calendar_test(results.backtest)
    st.subheader("On each customer’s last order", anchor=False)
    st.write(plain(ranking_summary(results)))
    _show_ranking(
        results,
        "baskets-calibration",
        "Repeat counts only what the customer had bought before, and New only what they had not. "
        "This kind of test flatters: one customer’s future trains another’s past, and those who "
        "left never count.",
    )
    if not results.backtest:
        show_calendar_test(None)
    if shop.new_items is not None:
        st.subheader("New items", anchor=False)
        show_new_items_test(results.new_items)
        download_table("All customers’ new items", shop.new_items, run.name, "new-items.csv")


def show_topics(run: Run) -> None:
    """The top items of each topic, for a run whose model has topics."""
    topics = session.baskets(run).topics(top=8)
    st.caption("A topic is a set of things that are bought together. Orders are mixes of topics.")
    weight = st.column_config.ProgressColumn(
        "Weight", format="percent", min_value=0, max_value=float(topics["weight"].max()), width=110
    )
    for index, (topic, items) in enumerate(topics.groupby("topic", sort=False)):
        # Each row has columns of its own, since a phone shows one whole column after another.
        if index % _TOPICS_ABREAST == 0:
            columns = st.columns(_TOPICS_ABREAST)
        with columns[index % _TOPICS_ABREAST]:
            st.write(f"**Topic {topic}**")
            show_table(items, {"item": "Item", "weight": weight}, row_height=26)
    download_table("Topics", session.baskets(run).topics(top=50), run.name, "topics.csv")


def show_calendar_test(backtest: BasketBacktest | None) -> None:
    """How the baskets did after the date of a `backtest`, or how to get one."""
    st.subheader("The baskets, on the calendar", anchor=False)
    if backtest is None:
        st.caption("Not tested. If the file has dates, train with one under “Backtest as of”.")
        return
    show_finding(basket_backtest_finding(backtest))
    if backtest.customers:
        _show_ranking(
            backtest,
            "baskets-calibration-on-the-calendar",
            "Their usual items are those in most of their orders, padded with the best sellers of "
            f"the last 30 days. Of {counted(backtest.forecast_customers, 'customer')}, "
            f"{backtest.offered_unsold_items:,} got an offer of something unsold for 60 days.",
        )


def difference_switch() -> bool:
    """Draw the switch between errors and their difference from κ = 0. Returns its state."""
    return st.toggle(
        "Difference from κ = 0",
        help="Compare each method with the plain LSTM on the same orders. Customers differ so "
        "much that the raw errors hide this. Below zero is better than the LSTM.",
        **state.linked("difference", False),
    )


@session.per_run
def as_trained(run: Run) -> job.Shop:
    """The run's `Shop` without its later orders, kept in memory."""
    return job.Shop.as_trained(run)


def item_labels(items: pd.DataFrame) -> pd.Series:
    """Labels that hold the name and the code, so that typing either finds an item."""
    names = items["item_name"].where(items["item"] == items["item_code"], items["item"])
    return (names + " · " + items["item_code"].where(names != items["item_code"])).fillna(names)


def _show_ranking(test: Results | BasketBacktest, chart_name: str, note: str) -> None:
    columns = tables.RANKING_COLUMNS
    if isinstance(test, Results):
        columns = columns | tables.REPEAT_AND_NEW_COLUMNS
    show_table(tables.ranking_table(test.ranking), columns, height="content")
    st.caption(note)
    if test.calibration:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(charts.basket_calibration(test.calibration), chart_name)


@session.per_run
def _ids(run: Run) -> pd.Index:
    """Those who have bought a product, the most regular first."""
    shop = as_trained(run)
    lines = without_items(shop.known.filter(["customer_id", "order_id", "item"]), shop.fees)
    orders = lines.groupby("customer_id", observed=True)["order_id"].nunique()
    return orders.sort_values(ascending=False, kind="stable").index.astype("str")


def _choose_basket(shop: job.Shop, lines: pd.DataFrame) -> pd.DataFrame:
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
