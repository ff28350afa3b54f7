"""Who is due, overdue or gone, with each one's likeliest items."""

from dataclasses import asdict
from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts.orders import FEWEST_CUSTOMERS, calibration_outlook
from eventlens.findings.orders import (
    OUTLOOK_METHODS,
    buyers_summary,
    calendar_finding,
    outlook_summary,
    refresh_summary,
    refresh_warnings,
    standing,
)
from eventlens.findings.sentence import Metrics
from eventlens.intake import csv_bytes
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import Shop, add_refresh, has_baskets, refreshes, undo_refresh
from eventlens.ui import shop as loaded
from eventlens.ui import state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import (
    MOST_ROWS,
    choose_rows,
    download,
    download_table,
    number,
    show_chart,
    show_table,
)
from eventlens.ui.frame import messages
from eventlens.ui.orders import show_calendar_test
from eventlens.ui.result import show_finding
from eventlens.ui.shop import (
    STATUS_MEANING,
    attribute_columns,
    choose_customers,
    choose_days,
    item_labels,
)
from eventlens.ui.text import plain
from eventlens.ui.uploads import read_upload
from eventlens.wording import counted, percent
from mmrnn_core.evaluation.outlook import score_buyers
from mmrnn_core.outlook import HORIZON

# MERGED contacts
# Who is due, overdue or gone, with each one's likeliest items.

_HEIGHT = 400  # of a table of ten rows or more
_ORDERS = {
    "probability": "Likeliest to order",
    "expected_orders": "Most orders expected",
    "days_since": "Longest silent",
    "lateness": "Latest for their usual gap",
}
_OUTLOOK_COLUMNS = {
    "status": "Status",
    "probability": number("Chance", "percent", "Of at least one order within the horizon."),
    "expected_orders": number("Orders expected", "%.1f", "Within the horizon."),
    "days_since": number("Days since", "localized", "Since their last order."),
    "usual_gap": number("Usual gap", "localized", "The median days between their orders."),
}


def show_contacts(run: Run) -> None:
    shop = loaded.shop_loaded(run)
    customers, days = choose_customers(run)
    if customers.empty:
        st.info("No customer passes these filters.")
        return
    has_outlook, name = "status" in customers, "customers.csv"
    with st.container(horizontal=True, vertical_alignment="center"):
        if has_outlook:
            st.write(outlook_summary(customers, shop.today, days))
            name = f"customers-{shop.today}-{days}-days.csv"
        else:
            st.write(f"{counted(len(customers), 'customer')}.")
        with st.popover("Options", icon=":material/tune:"):
            customers = _sorted(customers) if has_outlook else customers
            top, goods_only = _choose_items(shop)
        download(
            "Mailing list",
            lambda: csv_bytes(shop.mailing(customers, top, goods_only)),
            run.name,
            name,
            "A row for each customer of this list, with all attributes and their likeliest items.",
        )
    with st.spinner("Forecasting baskets"):
        shown = shop.mailing(customers.head(MOST_ROWS), top, goods_only)
    with st.container(horizontal=True):
        with st.container():
            ticked = _show_list(shop, shown, top)
        if len(chosen := customers[customers["customer_id"].isin(ticked)].head(1)):
            _show_reasons(shop, chosen, goods_only)
    if len(customers) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(customers):,}. The download has them all.")
    if has_baskets(run):
        is_coarse = shop.model.metrics["data"]["level"] == "category"
        advice = " This run predicts categories: for single items, train one on “Items”."
        st.caption(
            f"Tick a customer to see all their likeliest items, and why.{advice * is_coarse}"
        )


def _sorted(customers: pd.DataFrame) -> pd.DataFrame:
    meaning = "Sorts the whole list and the download. A click on a heading sorts what is on screen."
    order = st.selectbox("Sort", help=meaning, **state.one_of("sort", _ORDERS))
    keys = customers.assign(lateness=customers["days_since"] / customers["usual_gap"])[order]
    return customers.loc[keys.sort_values(ascending=False, kind="stable").index]


def _choose_items(shop: Shop) -> tuple[int, bool]:
    if not has_baskets(shop.run):
        return 1, False
    meaning = "How many the list and the download name for each customer."
    top = st.number_input("Items each", help=meaning, **state.between("top", 1, 10, 3))
    others = shop.items.loc[~shop.items["is_goods"], "item_name"]
    meaning = plain(f"These do not look like goods: {', '.join(others.head(20))}.")
    return top, others.empty or st.toggle("Goods only", help=meaning, **state.linked("goods", True))


def _show_list(shop: Shop, shown: pd.DataFrame, top: int) -> list[str]:
    """Returns the ticked customer's id, if any."""
    columns: dict[str, Any] = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)}
    if "probability" in shown:
        columns |= _OUTLOOK_COLUMNS
    for item in (f"item_{place + 1}" for place in range(top)):
        if item in shown:
            shown[item] = shown[f"{item}_name"] + " (" + shown[f"{item}_reason"] + ")"
            columns[item] = item.replace("_", " ").capitalize()
    columns |= attribute_columns(shop, shown)
    if has_baskets(shop.run):
        return choose_rows(shown, columns, list(shown["customer_id"]), "customer")
    show_table(shown, columns)
    return []


def _show_reasons(shop: Shop, customer: pd.DataFrame, goods_only: bool) -> None:
    if (items := shop.suggestions(customer, goods_only)) is None:
        return
    with st.container(border=True, width=340, height=_HEIGHT, gap="xsmall"):
        st.write(f"**If {plain(customer['customer_id'].iloc[0])} orders**")
        for label, item in zip(item_labels(items), items.to_dict("records"), strict=True):
            badge = "" if item["repeat"] else " :blue-badge[new]"
            st.write(
                f"**{percent(item['probability'])}** {plain(label)}{badge}  \n"
                f":gray[{plain(item['reason'])}]"
            )


# MERGED backtest
# How the outlook did against what really followed, beside its baselines.

_STANDINGS = {"better": "Ahead", "worse": "Behind", "level": "Level", "unknown": "Cannot tell"}


def show_backtest(run: Run, stored: Metrics | None) -> None:
    """`stored` is the test of the default horizon."""
    days = choose_days()
    if (backtest := stored if days == HORIZON else loaded.backtest(run, days)) is None:
        st.info("Too few customers came back early enough to test this horizon.")
        return
    if days != HORIZON:
        show_finding(calendar_finding(backtest))
    shorter = ", which is as long a test as the file allows" * (backtest["days"] < days)
    st.caption(
        f"Every method learned from the orders up to {backtest['as_of']}, and is scored on the "
        f"{counted(backtest['days'], 'day')} that followed{shorter}. Customers who left count too."
    )
    _show_methods(backtest)
    left, right = st.columns(2)
    with left:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(calibration_outlook(backtest), "outlook-calibration")
        st.caption(f"By tenths of chance, pooled until a point has {FEWEST_CUSTOMERS} customers.")
    with right:
        st.write("**What became of each status**")
        columns = {
            "status": "Status",
            "customers": number("Customers", "localized"),
            "stated": number("Chance given", "percent"),
            "actual": number("Ordered", "percent"),
        }
        show_table(pd.DataFrame(backtest["statuses"]), columns)
        st.caption(STATUS_MEANING)
    if has_baskets(run):
        show_calendar_test(run.metrics())


def _show_methods(backtest: Metrics) -> None:
    methods = pd.DataFrame(backtest["methods"])
    standings = {row["against"]: _STANDINGS[standing(row)] for row in backtest["comparisons"]}
    methods["standing"] = methods["method"].map(standings)
    methods["method"] = [(it := OUTLOOK_METHODS[m])[0].upper() + it[1:] for m in methods["method"]]
    columns = {
        "method": "Method",
        "auc": number("AUC", "%.3f", "How often one who ordered ranks above one who did not."),
        "brier": number("Brier score", "%.3f", "The mean squared error of the chances: 0 is best."),
        "top_tenth": number("Likeliest tenth", "percent", "The share of them who ordered."),
        "standing": st.column_config.TextColumn(
            "The outlook is", help="By Brier score, with a 95% interval over customers."
        ),
    }
    show_table(methods, columns)


# MERGED buyers
# The other way round: from an item to the customers likeliest to buy it.

_CONTACTED = 100
_HISTORIES = {"all": "Everyone", "before": "Bought it before", "new": "New to it"}


def show_buyers(run: Run) -> None:
    shop = loaded.shop_loaded(run)
    level = shop.model.metrics["data"]["level"]
    items = shop.items["item"].set_axis(item_labels(shop.items))
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        label = choose_name(level.capitalize(), items.index, "item", "Best sellers come first.")
    who = right.segmented_control("Who", required=True, **state.one_of("who", _HISTORIES))
    customers, days = choose_customers(run)
    if label is None:
        return
    buyers = shop.buyers(customers, loaded.item_chances(run, items[label]))
    buyers = buyers if who == "all" else buyers[buyers["new"] == (who == "new")]
    if buyers.empty:
        st.info("No customer passes these filters.")
        return

    columns: dict[str, Any] = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)}
    summary = "By the chance that their next order holds it, whenever that comes."
    if has_outlook := "buy_probability" in buyers:
        summary = buyers_summary(buyers, shop.today, days)
        columns |= {
            "buy_probability": number("Buys it", "percent", "The chance, within the horizon."),
            "status": "Status",
            "probability": number("Orders at all", "percent", "The chance, within the horizon."),
        }
    columns |= {
        "in_next_order": number("If they order", "percent", "The chance that the order holds it."),
        "new": "New to them",
        "reason": "Why",
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(summary)
        download_table("Mailing list", buyers, label, "buyers.csv")
    show_table(buyers, columns | attribute_columns(shop, buyers))
    if has_outlook:
        st.caption(_test(shop, buyers, shop.orders[level] == items[label], days))


def _test(shop: Shop, buyers: pd.DataFrame, is_item: pd.Series, days: int) -> str:
    if not (shop.is_backtest and shop.today):
        return "To see how such a list does beside the item’s usual buyers, train a backtest."
    covered = min(days, (local_times(shop.orders).max() - pd.Timestamp(shop.today)).days)
    scores = score_buyers(buyers, shop.orders[is_item], shop.today, covered, _CONTACTED)
    expected = f", where {scores['stated']:.0f} were expected" if covered == days else ""
    return (
        f"On the calendar, {scores['bought']} of the first {scores['contacted']} bought it within "
        f"{counted(covered, 'day')}{expected}. Of as many who had bought it most often, "
        f"{scores['usual_buyers_bought']} did."
    )


# MERGED refreshing
# The weekly refresh: one upload, whose orders join the run's history.


def show_refresh(run: Run) -> None:
    stored = refreshes(run)
    uploads = st.file_uploader(
        "Later orders, in the form of the first file",
        accept_multiple_files=True,
        help="They join this run’s history, each order once, so exports may overlap. Nothing is "
        "trained again.",
        key=state.key("later orders", [each.id for each in stored]),  # A change empties it.
    )
    if uploads and (imported := read_upload(uploads, run.dataset.report, same_slice=True)):
        with messages(), st.spinner("Adding the orders"):
            if (added := add_refresh(run, imported)).lines:
                st.rerun()
            st.info(refresh_summary(added))
    if not stored:
        return

    latest = stored[-1]
    st.success(
        plain(f"{refresh_summary(latest)} The lists are as of {loaded.shop_loaded(run).today}.")
    )
    for warning in (*latest.warnings.splitlines(), *refresh_warnings(latest)):
        st.warning(plain(warning))
    columns = {
        "files": "Upload",
        "first_day": "From",
        "last_day": "To",
        "orders": number("New orders", "localized"),
        "known_orders": number("Already there", "localized"),
        "new_customers": number("New customers", "localized"),
        "dropped": number("Rows dropped", "localized", "Such as returns, or rows of guests."),
    }
    show_table(pd.DataFrame(map(asdict, stored[::-1])), columns)
    with st.container(horizontal=True):
        download_table("The whole history", loaded.shop_loaded(run).orders, run.name, "orders.csv")
        with st.popover("Remove the latest upload", key=state.key("undo", latest.id)):
            st.write(plain(f"The orders that {latest.files} added will leave the history."))
            if st.button("Yes, remove them", key=state.key("confirm", latest.id)):
                with messages():
                    undo_refresh(run, latest.id)
                    st.rerun()
