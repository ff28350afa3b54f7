"""A history and a later export that may overlap it, as one table."""

import numpy as np
import pandas as pd

from mmrnn_core.data.calendar import is_dated
from mmrnn_core.data.reading import DataError
from mmrnn_core.data.visits import has_items

_ORDER = ["customer_id", "order_id"]
_SAME_ORDER = pd.Timedelta(days=1)  # exports in different time zones differ by less


def join_orders(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """All of `history`, unchanged, and then the lines of `later` that it lacks.

    An order in both gains only its missing items. An id that a customer has had on another date is
    a new order, since some exports number from 1 again, and that date is added to it.
    """
    if not (is_dated(history) and is_dated(later)):
        raise DataError(
            "Orders without dates cannot be joined: each file counts its days from its own first "
            "order. Use one file that holds all the orders."
        )
    later = _itemised_like(history, later)
    ours = _keys(history[history["customer_id"].isin(later["customer_id"].unique())])
    theirs = _keys(later)
    orders = ours.drop_duplicates(_ORDER).drop(columns="item")
    match = theirs.merge(orders, "left", _ORDER, suffixes=("_later", ""))
    reused = (match["time"] - match["time_later"]).abs() > _SAME_ORDER
    dated_ids = theirs["order_id"][reused] + " " + theirs["time"][reused].dt.strftime("%Y-%m-%d")
    theirs.loc[reused, "order_id"] = dated_ids
    ids = match["written"].fillna(match["written_later"]).mask(reused, dated_ids)

    line = [*_ORDER, "item"]
    known = theirs[line].merge(ours[line].drop_duplicates(), "left", indicator=True)["_merge"]
    added = later.assign(order_id=ids.to_numpy())[(known == "left_only").to_numpy()]
    return append_lines(history, added)


def append_lines(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Unlike `concat` alone, it keeps names as categories, which take a fraction of the memory."""
    types = {}
    for name in first.select_dtypes("category"):
        known = first[name].cat.categories
        more = pd.Index(second[name].dropna().unique().tolist() if name in second else [])
        types[name] = pd.CategoricalDtype(known.append(more.difference(known)))
    second = second.reindex(columns=first.columns.union(second.columns, sort=False))
    both = pd.concat([first.astype(types), second.astype(types)], ignore_index=True)
    return both.fillna({"utc_offset": 0})


def _itemised_like(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """A known item keeps its category where the later table gives none."""
    if not has_items(history):
        return later.drop(columns=["item", "category"], errors="ignore")
    if not has_items(later):
        raise DataError("The history has items, and the later orders name none. Add their column.")
    if "category" not in history:
        return later
    known = (
        history[["item", "category"]].dropna().drop_duplicates("item", keep="last").astype("str")
    )
    given = later.reindex(columns=["item", "category"]).astype("str")
    usual = given["item"].map(known.set_index("item")["category"]).astype("str")
    return later.assign(category=given["category"].fillna(usual))


def _keys(table: pd.DataFrame) -> pd.DataFrame:
    """The reader puts "customer/" before an order's id only in files where customers share ids."""
    keys = table.reindex(columns=[*_ORDER, "item"]).astype("str").fillna("")
    written = keys["order_id"]
    prefixed = np.strings.startswith(
        written.to_numpy("T"), (keys["customer_id"] + "/").to_numpy("T")
    )
    plain = written.where(prefixed, keys["customer_id"] + "/" + written)
    return keys.assign(order_id=plain, written=written, time=table["time"]).reset_index(drop=True)
