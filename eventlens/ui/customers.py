"""The Customers page: whom to contact, who will buy an item, later orders, and the backtest."""

from dataclasses import asdict
from typing import Any

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.charts.orders import FEWEST_CUSTOMERS, outlook_calibration
from eventlens.findings import order_tables as tables
from eventlens.findings.orders import (
    NO_ITEMS,
    buyers_summary,
    calendar_finding,
    horizon_warning,
    outlook_finding,
    outlook_summary,
    refresh_summary,
    refresh_warnings,
)
from eventlens.intake import csv_bytes
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    Shop,
    add_refresh,
    has_baskets,
    refreshes,
    results,
    undo_refresh,
)
from eventlens.ui import state
from eventlens.ui.chooser import choose_name, choose_names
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
from eventlens.ui.orders import as_trained, item_labels, show_calendar_test
from eventlens.ui.result import show_finding, show_tabs
from eventlens.ui.session import identity
from eventlens.ui.text import plain
from eventlens.ui.uploads import read_upload
from eventlens.wording import counted, percent
from mmrnn_core.contacts import CLASH_SUFFIX, score_buyers
from mmrnn_core.outlook import HORIZON, LONGEST_HORIZON, STATUSES
from mmrnn_core.results import OutlookBacktest

_HEIGHT = 400  # of a table of ten rows or more
_SORTINGS = {
    "probability": "Likeliest to order",
    "expected_orders": "Most orders expected",
    "days_since": "Longest silent",
    "lateness": "Latest for their usual gap",
}
_CUSTOMER_COLUMNS = {
    "status": "Status",
    "probability": number("Chance", "percent", "Of at least one order within the horizon."),
    "expected_orders": number("Orders expected", "%.1f", "Within the horizon."),
    "days_since": number("Days since", "localized", "Since their last order."),
    "usual_gap": number("Usual gap", "localized", "The median days between their orders."),
}
_CONTACTED = 100  # an item's likeliest buyers, by whom a backtest scores the list
_HISTORIES = {"all": "Everyone", "before": "Bought it before", "new": "New to it"}
_STATUS_MEANING = """
- **new**: has ordered on one day only, not long ago
- **on schedule**: under three quarters of their usual gap has passed
- **due**: about their usual gap has passed
- **overdue**: over a quarter more than their usual gap has passed
- **probably gone**: overdue, and under half as likely to come back as this shop’s customers are
"""
_MOST_ATTRIBUTES = 3  # in a table on screen; downloads have all


def show_customers(run: Run) -> None:
    """What a finished run's outlook found, and the tabs that its data allows."""
    shop = _shop(run)
    views = {"Whom to contact": _show_contacts}
    if has_baskets(run):
        views["Who will buy an item"] = _show_buyers
    if shop.why_no_outlook:
        st.info(plain(shop.why_no_outlook), icon=":material/event_busy:")
    else:
        show_finding(outlook_finding(shop.outlook.results))
        views |= {"Add later orders": _show_refresh, "Backtest": _show_backtest}
    if not has_baskets(run):
        st.caption(NO_ITEMS)
    if shop.is_backtest:
        st.caption(f"This run is a backtest, so its lists are as they stood on {shop.today}.")
    show_tabs(run, views)


def _show_contacts(run: Run) -> None:
    """Who is due, overdue or gone, with each one's likeliest items."""
    shop = _shop(run)
    customers, days = _choose_customers(run)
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
        advice = "Tick a customer to see all their likeliest items, and why."
        if shop.model.results.data.level == "category":
            advice += " This run predicts categories: for single items, train one on “Items”."
        st.caption(advice)


def _sorted(customers: pd.DataFrame) -> pd.DataFrame:
    meaning = "Sorts the whole list and the download. A click on a heading sorts what is on screen."
    order = st.selectbox("Sort", help=meaning, **state.one_of("sort", _SORTINGS))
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
        columns |= _CUSTOMER_COLUMNS
    for item in (f"item_{place + 1}" for place in range(top)):
        if item in shown:
            shown[item] = shown[f"{item}_name"] + " (" + shown[f"{item}_reason"] + ")"
            columns[item] = item.replace("_", " ").capitalize()
    columns |= _attribute_columns(shop, shown)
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


def _show_buyers(run: Run) -> None:
    """From an item to the customers who are likeliest to buy it."""
    shop = _shop(run)
    level = shop.model.results.data.level
    items = shop.items["item"].set_axis(item_labels(shop.items))
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        label = choose_name(level.capitalize(), items.index, "item", "Best sellers come first.")
    who = right.segmented_control("Who", required=True, **state.one_of("who", _HISTORIES))
    customers, days = _choose_customers(run)
    if label is None:
        return
    buyers = shop.buyers(customers, _item_chances(run, items[label]))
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
    show_table(buyers, columns | _attribute_columns(shop, buyers))
    if has_outlook:
        st.caption(_buyers_test(shop, buyers, shop.orders[level] == items[label], days))


def _buyers_test(shop: Shop, buyers: pd.DataFrame, is_item: pd.Series, days: int) -> str:
    if not (shop.is_backtest and shop.today):
        return "To see how such a list does beside the item’s usual buyers, train a backtest."
    covered = min(days, (local_times(shop.orders).max() - pd.Timestamp(shop.today)).days)
    scores = score_buyers(buyers, shop.orders[is_item], shop.today, covered, _CONTACTED)
    expected = f", where {scores.stated:.0f} were expected" if covered == days else ""
    return (
        f"On the calendar, {scores.bought} of the first {scores.contacted} bought it within "
        f"{counted(covered, 'day')}{expected}. Of as many who had bought it most often, "
        f"{scores.usual_buyers_bought} did."
    )


def _show_refresh(run: Run) -> None:
    """Uploads of later orders, which join the run's history."""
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
    st.success(plain(f"{refresh_summary(latest)} The lists are as of {_shop(run).today}."))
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
        download_table("The whole history", _shop(run).orders, run.name, "orders.csv")
        with st.popover("Remove the latest upload", key=state.key("undo", latest.id)):
            st.write(plain(f"The orders that {latest.files} added will leave the history."))
            if st.button("Yes, remove them", key=state.key("confirm", latest.id)):
                with messages():
                    undo_refresh(run, latest.id)
                    st.rerun()


def _show_backtest(run: Run) -> None:
    """How the outlook did against what really followed, beside its baselines."""
    days = _choose_days()
    backtest = _shop(run).outlook.results.backtest if days == HORIZON else _backtest(run, days)
    if backtest is None:
        st.info("Too few customers came back early enough to test this horizon.")
        return
    if days != HORIZON:
        show_finding(calendar_finding(backtest))
    shorter = ", which is as long a test as the file allows" if backtest.days < days else ""
    st.caption(
        f"Every method learned from the orders up to {backtest.as_of}, and is scored on the "
        f"{counted(backtest.days, 'day')} that followed{shorter}. Customers who left count too."
    )
    show_table(tables.outlook_table(backtest), tables.OUTLOOK_COLUMNS)
    left, right = st.columns(2)
    with left:
        st.write("**Can the chances be trusted?** The closer to the dotted line, the more.")
        show_chart(outlook_calibration(backtest.calibration), "outlook-calibration")
        st.caption(f"By tenths of chance, pooled until a point has {FEWEST_CUSTOMERS} customers.")
    with right:
        st.write("**What became of each status**")
        columns = {
            "status": "Status",
            "customers": number("Customers", "localized"),
            "stated": number("Chance given", "percent"),
            "actual": number("Ordered", "percent"),
        }
        show_table(pd.DataFrame(backtest.statuses), columns)
        st.caption(_STATUS_MEANING)
    if baskets := results(run).baskets:
        show_calendar_test(baskets.backtest)


def _choose_days() -> int:
    meaning = "The chances are for this many days after the history’s last."
    control = state.between("days", 1, LONGEST_HORIZON, HORIZON)
    return st.number_input("Horizon, in days", help=meaning, width=150, **control)


def _choose_customers(run: Run) -> tuple[pd.DataFrame, int]:
    """The outlook of those who pass the filters, and its horizon."""
    shop, days, statuses = _shop(run), HORIZON, []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not shop.why_no_outlook:
            days = _choose_days()
        where = _choose_attributes(shop)
        sought = st.text_input(
            "Search", placeholder="An id or an attribute", width=200, **state.linked("search", "")
        ).strip()
    customers = shop.select(_customers(run, days), (), where)
    if sought:
        cells = shop.attributes.reset_index()
        found = cells.apply(lambda it: it.str.contains(sought, case=False, regex=False)).any(axis=1)
        customers = customers[customers["customer_id"].isin(cells.loc[found, "customer_id"])]
    if not shop.why_no_outlook:
        counts = customers["status"].value_counts()
        labels = {status: f"{status.capitalize()} ({counts[status]:,})" for status in STATUSES}
        statuses = st.pills(
            "Status",
            selection_mode="multi",
            help=_STATUS_MEANING,
            **state.some_of("status", labels),
        )
        if warning := horizon_warning(shop.outlook.results, days):
            st.warning(warning)
    return shop.select(customers, statuses, {}), days


def _choose_attributes(shop: Shop) -> dict[str, list[str]]:
    """A choice of values for each attribute that is asked for."""
    if not (names := _varying_attributes(shop)):
        return {}
    asked = st.multiselect(
        "Filter by",
        placeholder="An attribute",
        help="The file’s columns that stay the same from order to order of a customer.",
        width=240,
        **state.some_of("by", names),
    )
    where = {}
    for name in asked:
        values = shop.attributes[name].value_counts().index
        with st.container(width=240):
            where[name] = choose_names(
                plain(name), values, f"where.{name}", "Keep those with any of these.", blank="Any"
            )
    return {name: values for name, values in where.items() if values}


def _attribute_columns(shop: Shop, table: pd.DataFrame) -> dict[str, Any]:
    """The first attributes that tell customers apart, under the names that they have in `table`."""
    names = _varying_attributes(shop)[:_MOST_ATTRIBUTES]
    return {it + CLASH_SUFFIX if it + CLASH_SUFFIX in table else it: it for it in names}


def _varying_attributes(shop: Shop) -> list[str]:
    return [name for name, values in shop.attributes.items() if values.nunique(dropna=False) > 1]


def _version(run: Run) -> str:
    """Changes with the run's history, so that an upload empties what is kept in memory."""
    return " ".join([identity(run), *(each.id for each in refreshes(run))])


@st.cache_resource(max_entries=3, show_spinner="Opening the run", hash_funcs={Run: _version})
def _shop(run: Run) -> Shop:
    return Shop.of(run) if refreshes(run) else as_trained(run)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: _version})
def _customers(run: Run, days: int) -> pd.DataFrame:
    return _shop(run).customers(days)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: _version})
def _item_chances(run: Run, item: str) -> pd.DataFrame:
    return _shop(run).item_chances(item)


@st.cache_resource(max_entries=8, show_spinner="Testing this horizon", hash_funcs={Run: identity})
def _backtest(run: Run, days: int) -> OutlookBacktest | None:
    """For another horizon than the one that training tested."""
    as_of, seed = run.config["as_of"], run.config["seed"]
    outlook = mmrnn_core.fit_outlook(as_trained(run).orders, days=days, as_of=as_of, seed=seed)
    return outlook.results.backtest
