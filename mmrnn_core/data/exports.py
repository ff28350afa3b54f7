"""Joining a shop's exports: a later one is the newer truth about each order that it holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.data.guests import hash_ids
from mmrnn_core.data.item_names import named_by_code
from mmrnn_core.data.table import (
    DataError,
    append_lines,
    as_days,
    codes_of,
    has_amounts,
    has_items,
    is_coded,
    is_dated,
    is_day,
    local_times,
    quantities,
    stray_lines,
)

_SAME_TIME = 1  # day, since exports in different time zones differ by less
_MOST_MOVED = 21  # days by which a date is corrected, unless it is the year that was wrong
_YEAR = 365
_NOWHERE = -1
_FEW = 2  # orders, which are too few to show that ids start again
_LONG_EXPORT = 100  # lines, from which on a limit on rows may have cut it inside an order
_LONGEST_SILENCE = 60  # days within an export's period; a longer one is a hole in it


@dataclass(frozen=True)
class Overlap:
    """What a later export has in common with an earlier one."""

    outdated: np.ndarray  # [earlier lines] those of which the later export has a newer version
    known: np.ndarray  # [later lines] those of an order that the earlier export has
    repeated: np.ndarray  # [later lines] those of an order that it has just so
    order_ids: pd.Categorical  # [later lines] as they are to be written beside the earlier ones

    def added(self, later: pd.DataFrame) -> pd.DataFrame:
        """The lines of the `later` export that join the history."""
        return later.assign(order_id=self.order_ids)[~self.repeated & (quantities(later) != 0)]


@dataclass(frozen=True)
class _Export:
    """A table of lines, with a row in `orders` for what identifies each order."""

    table: pd.DataFrame
    order_of_line: np.ndarray
    orders: pd.DataFrame

    def of_lines(self, column: str) -> np.ndarray:
        return self.orders[column].to_numpy()[self.order_of_line]

    def baskets(self, orders: pd.Series | pd.Index) -> np.ndarray:
        """For each of these orders, a number that is equal where the items, or the sums, are."""
        rows = np.isin(self.order_of_line, orders)
        name = "item_code" if is_coded(self.table) else "item"
        items = self.table[rows].reindex(columns=[name if has_items(self.table) else "amount"])
        return _hashes(items).groupby(self.order_of_line[rows]).sum()[orders].to_numpy()


def join_orders(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Join a later export, which may overlap the history, so that each order is there once.

    An order in both is as the later export has it, whether its lines, its date or its customer
    have changed. A line with the quantity 0 is cancelled, and one with a negative quantity is a
    return: `Imported.transactions` has both. Each `item_code` gets its latest name.

    Args:
        history: Order lines with dates.
        later: Further order lines, with the same columns.

    Returns:
        The lines of `history` that still hold, and then those of `later` that it lacked.

    Raises:
        DataError: If a table has no dates, or only the history has items.
    """
    later = in_columns_of(history, later)
    overlap = find_overlap(history, later)
    holding = history[~overlap.outdated & (quantities(history) != 0)]
    return named_by_code(append_lines(holding, overlap.added(later)))


def overlap_of_files(
    lines: pd.DataFrame, files: pd.Series
) -> tuple[np.ndarray, np.ndarray, pd.Series]:
    """Join files that came together, whose `lines` stand one file below the other.

    Returns which lines an earlier export has too, which a later one has changed, and
    the id of each line's order.
    """
    repeated, outdated = np.zeros(len(lines), bool), np.zeros(len(lines), bool)
    ids, places = (
        lines["order_id"].astype("category"),
        files.astype("category").cat.codes.to_numpy(),
    )
    if not (is_near := _may_be_shared(lines, places)).any():
        return repeated, outdated, ids
    times, is_by_day = as_days(lines["time"]), is_day(ids.cat.categories).any()
    earlier, *others = _oldest_first(lines, places, is_near)
    for rows in others:
        if is_near[earlier].any() and is_near[rows].any():
            is_first = times[earlier] == times[earlier].min()  # which shows if ids start again
            # Without order numbers, it also tells what a file's period lacks.
            is_covered = is_by_day & (times[earlier] >= times[rows].min())
            ours = earlier[is_near[earlier] | is_first | is_covered]
            theirs = rows[is_near[rows] | (rows == rows[0]) | is_by_day]
            overlap = find_overlap(
                lines.assign(order_id=ids).iloc[ours], lines.iloc[theirs], together=True
            )
            outdated[ours], repeated[theirs] = overlap.outdated, overlap.repeated
            ids = _rewritten(ids, theirs, overlap.order_ids)
        earlier = np.concatenate([earlier[~outdated[earlier]], rows[~repeated[rows]]])
    return repeated, outdated, ids


def in_columns_of(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """The later lines with items, codes and amounts as far as the history has them.

    A known item keeps its category where they give none. Raises DataError as `join_orders` does.
    """
    if not (is_dated(history) and is_dated(later)):
        raise DataError(
            "Orders without dates cannot be joined: each file counts its days from its own first "
            "order. Use one file that holds all the orders."
        )
    if has_amounts(later) != has_amounts(history):
        later = later.drop(columns="amount", errors="ignore")
    if not has_items(history):
        return later.drop(columns=["item", "category", "item_code", "item_name"], errors="ignore")
    if not has_items(later):
        if (quantities(later) > 0).any():
            raise DataError(
                "The history has items, and the later orders name none. Add their column."
            )
        return later
    if is_coded(later) and not is_coded(history):
        later = later.assign(item=later["item_name"]).drop(columns=["item_code", "item_name"])
    elif is_coded(history) and not is_coded(later):
        later = later.assign(item_name=later["item"])
    if "category" not in history:
        return later
    key = "item_code" if is_coded(later) else "item"
    known = history[[key, "category"]].dropna().drop_duplicates(key, keep="last").astype("str")
    given = later.reindex(columns=[key, "category"]).astype("str")
    usual = given[key].map(known.set_index(key)["category"]).astype("str")
    return later.assign(category=given["category"].fillna(usual))


def find_overlap(earlier: pd.DataFrame, later: pd.DataFrame, *, together: bool = False) -> Overlap:
    """Pair the orders that two exports share, and see which of them have changed.

    Files that come `together` may also be parts of one export, with some lines of each order.
    """
    ours, theirs = _export(earlier), _export(later)
    _date_the_refunds(ours.orders, theirs.orders)
    ours.orders["pair"], theirs.orders["pair"] = _pair_by_id(ours, theirs)
    _pair_by_day(ours.orders, theirs.orders)
    our_pairs, their_pairs = ours.of_lines("pair"), theirs.of_lines("pair")
    times, (first, last) = as_days(earlier["time"]), _period(later)
    if not theirs.orders["is_numbered"].any():  # It says nothing of the hours outside its period.
        our_pairs[(times < first) | (times > last)] = _NOWHERE

    ours_shared, theirs_shared = np.flatnonzero(our_pairs >= 0), np.flatnonzero(their_pairs >= 0)
    lines = _contents(earlier.iloc[ours_shared], later.iloc[theirs_shared])
    lines["pair"] = np.r_[our_pairs[ours_shared], their_pairs[theirs_shared]]
    lines["row"] = np.r_[ours_shared, theirs_shared]
    may_be_cut = together or len(later) >= _LONG_EXPORT
    # Where other orders were edited, a missing first line is an edit too.
    if may_be_cut and _changed(whole := _without_cut_off_head(lines)).sum() <= _goes_on(whole):
        lines = whole
    is_changed = _changed(lines)
    unchanged, replaced = is_changed.index[~is_changed], is_changed.index[is_changed]
    only_touch = may_be_cut and first >= times.max(initial=-np.inf)
    if (together or only_touch) and _are_parts(lines):
        replaced = replaced[:0]

    outdated = _vanished(ours, theirs)[ours.order_of_line]
    outdated[lines.loc[~lines["is_later"] & lines["pair"].isin(replaced), "row"]] = True
    ids = _ids_beside(ours.orders, theirs.orders)[theirs.order_of_line]
    return Overlap(outdated, their_pairs >= 0, np.isin(their_pairs, unchanged), ids)


def _rewritten(ids: pd.Series, rows: np.ndarray, written: pd.Categorical) -> pd.Series:
    """The column of `ids`, with those that are `written` in these rows."""
    places, texts = ids.cat.categories.append(written.categories).factorize()
    codes = ids.cat.codes.to_numpy(np.int32, copy=True)
    codes[rows] = places[len(ids.cat.categories) :][written.codes]
    return pd.Series(pd.Categorical.from_codes(codes, texts), ids.index)


def _oldest_first(lines: pd.DataFrame, files: np.ndarray, is_near: np.ndarray) -> list[np.ndarray]:
    """The rows of each file, by when it ends. A file of corrections comes after those that were
    given before it: it lies within their period, and has only changed versions of their orders."""
    rows_of = [np.flatnonzero(files == file) for file in pd.unique(files)]
    times, ends = as_days(lines["time"]), list[float]()
    for rows in rows_of:
        file = lines[rows[0] : rows[-1] + 1]
        end = times[rows][~stray_lines(file)].max()
        is_inside = end < max(ends, default=end) and times[rows].min() >= times[: rows[0]].min()
        if is_inside and is_near[rows].all():
            overlap = find_overlap(lines[: rows[0]], file)
            end = max(ends) if overlap.known.all() and not overlap.repeated.any() else end
        ends.append(end)
    return [rows_of[place] for place in np.argsort(ends, kind="stable")]


def _period(export: pd.DataFrame) -> tuple[float, float]:
    """Its first and last moment. One with dates alone has the whole of its last day."""
    times = as_days(export["time"])
    rest_of_day = 1 - 1e-6 if is_dated(export) and not (times % 1).any() else 0
    return times.min(initial=np.inf), times.max(initial=-np.inf) + rest_of_day


def _may_be_shared(lines: pd.DataFrame, files: np.ndarray) -> np.ndarray:
    """The lines whose order id, or whose customer's date, is in several files."""
    ids = lines["order_id"].astype("category").cat
    unpadded = ids.categories.astype("str").str.lstrip("#0").factorize()[0].astype(np.int32)
    shared = _in_several_files(unpadded[ids.codes], files)
    if is_dated(lines):
        days = lines["time"].to_numpy().astype("datetime64[D]").astype(np.int32)
        rows = np.flatnonzero(_in_several_files(days - days.min(), files))
        customer_days = (codes_of(lines["customer_id"].iloc[rows]) << 32) + days[rows]
        shared[rows] |= _in_several_files(pd.factorize(customer_days)[0], files[rows])
    return shared


def _in_several_files(groups: np.ndarray, files: np.ndarray) -> np.ndarray:
    some_file = np.zeros(int(groups.max(initial=0)) + 1, files.dtype)
    some_file[groups] = files
    is_shared = np.zeros(len(some_file), bool)
    is_shared[groups[some_file[groups] != files]] = True
    return is_shared[groups]


def _export(table: pd.DataFrame) -> _Export:
    """A return is an order of its own.

    An id is compared without the "customer/" that the reader puts before it where customers share
    ids, and without the date that it got if it came twice. A date is all that is left where the
    file has no order numbers.
    """
    returns = quantities(table) < 0
    times = as_days(table["time"])
    days = local_times(table).astype("datetime64[D]") if is_dated(table) else np.floor(times)
    lines = pd.factorize((codes_of(table["customer_id"]) << 32) + codes_of(table["order_id"]))[0]
    if returns.any():
        lines[returns] = ~pd.MultiIndex.from_arrays([lines[returns], days[returns]]).factorize()[0]
        lines = pd.factorize(lines)[0]
    spans = pd.Series(times, copy=False).groupby(lines).agg(["idxmin", "min", "max"])
    firsts = spans["idxmin"].to_numpy(int)
    customers, written = (
        table[name].iloc[firsts].astype("str").reset_index(drop=True)
        for name in ("customer_id", "order_id")
    )
    day = pd.Series(days[firsts].astype(str), dtype="str")
    ids, before, after = (it.to_numpy("T") for it in (written, customers + "/", " " + day))
    has_customer = np.strings.startswith(np.strings.lower(ids), np.strings.lower(before))
    ids = np.strings.slice(ids, np.strings.str_len(before) * has_customer, None)
    has_day = np.strings.endswith(ids, after)
    ids = np.strings.slice(ids, np.strings.str_len(ids) - np.strings.str_len(after) * has_day)
    plain = pd.Series(ids, dtype="str")
    orders = {
        "customer": customers,
        "written": written,
        "id": hash_ids(plain),
        "is_numbered": ~plain.str.fullmatch(r"\d{4}-\d\d-\d\d"),
        "is_return": returns[firsts],
        "day": day,
        "time": spans["min"],
        "end": spans["max"],
    }
    return _Export(table, lines, pd.DataFrame(orders))


def _date_the_refunds(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Returns that carry the id of their purchase are told apart by their `refund_day`."""
    bought = np.concatenate([each.loc[~each["is_return"], "id"] for each in (ours, theirs)])
    for orders in (ours, theirs):
        is_refund = orders["is_return"] & orders["id"].isin(bought)
        orders["refund_day"] = orders["day"].where(is_refund, "")


def _pair_by_id(earlier: _Export, later: _Export) -> tuple[np.ndarray, np.ndarray]:
    """For the orders of both exports, the later order that each is a version of, or `_NOWHERE`."""
    ours, theirs = earlier.orders, later.orders
    key = ["id", "is_return", "refund_day"]
    left, right = (each[each["is_numbered"]].reset_index() for each in (ours, theirs))
    by_customer = left.duplicated(key).mean() > 0.1 and left["written"].str.contains("/").any()
    left = left[left["id"].isin(right["id"])]
    pairs = left.merge(right, on=[*key, "customer"], suffixes=("", "_later"))
    pairs["same_customer"] = True
    if is_dated(later.table) and not by_customer:
        left, right = (each.drop_duplicates(key, keep=False) for each in (left, right))
        others = left.merge(right, on=key, suffixes=("", "_later"))
        others = others[others["customer"] != others["customer_later"]]
        pairs = pd.concat([pairs, others.assign(same_customer=False)], ignore_index=True)
    pairs["gap"] = (pairs["time"] - pairs["time_later"]).abs()
    pairs = pairs.sort_values("gap", kind="stable")
    pairs = pairs.drop_duplicates("index").drop_duplicates("index_later")

    is_same = _are_versions(pairs, earlier, later)
    our_pairs, their_pairs = np.full(len(ours), _NOWHERE), np.full(len(theirs), _NOWHERE)
    versions = pairs.loc[is_same, "index_later"].to_numpy(int)
    our_pairs[pairs.loc[is_same, "index"].to_numpy(int)] = their_pairs[versions] = versions
    return our_pairs, their_pairs


def _are_versions(pairs: pd.DataFrame, earlier: _Export, later: _Export) -> pd.Series:
    """Which orders with one id are the same: all, unless the ids start again.

    That shows in most of them having little else in common: a customer, a basket or a time.
    """
    gap, same_customer = pairs["gap"], pairs["same_customer"].astype(bool)
    if (is_same := same_customer & (gap <= _SAME_TIME)).all():
        return is_same
    same_basket = earlier.baskets(pairs["index"]) == later.baskets(pairs["index_later"])
    signs = same_customer.astype(int) + same_basket + (gap == 0)
    is_corrected = (gap <= _MOST_MOVED) | ((gap - _YEAR).abs() <= 1)
    is_likely = is_same | ((signs >= 2) & is_corrected)
    if len(pairs) <= _FEW:
        starts_again = (pairs["time"] == earlier.orders["time"].min()) & (gap > 0)
        is_likely |= (signs >= 1) & (not starts_again.any())
    if is_likely.mean() < 0.5:
        return is_same
    # The ids may start again only after the overlap.
    unlike = ~is_same & (signs < 2) & (gap < _YEAR - _MOST_MOVED)
    return is_same | (signs >= 2) | (unlike & (unlike.sum() <= _FEW or signs[unlike].mean() > 0.5))


def _pair_by_day(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Where either export has no order numbers, a customer's day is paired instead."""
    left = ours[~ours["is_numbered"]] if theirs["is_numbered"].any() else ours
    right = theirs[theirs["pair"] == _NOWHERE]
    left = left[left["day"].isin(right["day"].unique())]
    if left.empty:
        return
    days = pd.concat([left, right]).groupby(["customer", "day", "is_return"]).ngroup().to_numpy()
    our_days, their_days = np.split(len(theirs) + days, [len(left)])
    ours.loc[left.index, "pair"] = np.where(np.isin(our_days, their_days), our_days, _NOWHERE)
    theirs.loc[right.index, "pair"] = np.where(np.isin(their_days, our_days), their_days, _NOWHERE)


def _vanished(earlier: _Export, later: _Export) -> np.ndarray:
    """The orders that an export without order numbers lacks, though it has most of their period.

    That is all that shows there of a changed date or customer.
    """
    ours, theirs = earlier.orders, later.orders
    times, last = np.sort(theirs["time"]), theirs["end"].max()
    within = (ours["time"] >= theirs["time"].min()) & (ours["end"] <= last)
    within &= ~ours["is_return"] | theirs["is_return"].any()
    within &= ~(ours["is_numbered"] & theirs["is_numbered"].any())
    is_paired = ours["pair"] != _NOWHERE
    if not (within & ~is_paired).any() or not is_paired.any():
        return np.zeros(len(ours), bool)

    # At the export's first and last time, an order may only have been cut off.
    at_edge = within & ~is_paired & ((ours["time"] == times[0]) | (ours["end"] == last))
    doubtful = ours[at_edge & ~(is_paired.cummax() & is_paired[::-1].cummax())]
    unknown = theirs[(theirs["pair"] == _NOWHERE) & theirs["time"].isin(doubtful["time"])]
    gone, come = (
        pd.MultiIndex.from_arrays([orders["time"], export.baskets(orders.index)])
        for orders, export in ((doubtful, earlier), (unknown, later))
    )
    within[doubtful.index] = gone.isin(come)

    # One old order in the export does not make it cover the time since.
    silences = np.searchsorted(times, ours["time"], "right")
    within &= np.diff(times, prepend=times[0], append=times[-1])[silences] <= _LONGEST_SILENCE
    lacking = within & ~is_paired
    lacked, held = (np.bincount(silences, each)[silences] for each in (lacking, is_paired))
    is_hole = lacked > np.maximum(held, 2 * _FEW)
    return (lacking & ~is_hole).to_numpy() & (2 * lacking.sum() <= within.sum())


def _contents(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """For the lines of both: hashes of the `item` and of all the `content` but the order's id."""
    item = "item_code" if is_coded(ours) and is_coded(theirs) else "item"
    shared = ours.columns.intersection(theirs.columns).drop("order_id")
    shared = shared.drop("item") if item == "item_code" else shared
    both = append_lines(ours[shared], theirs[shared])
    columns = {
        "is_later": np.arange(len(both)) >= len(ours),
        "is_cancelled": quantities(both) == 0,
        "item": _hashes(both.reindex(columns=[item])),
        "content": _hashes(both),
    }
    return pd.DataFrame(columns)


def _hashes(table: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(table, index=False)


def _without_cut_off_head(lines: pd.DataFrame) -> pd.DataFrame:
    """Without the first lines of the order in whose middle the later export may begin."""
    opening = lines.loc[lines["is_later"] & (lines["row"] == 0), "pair"]
    versions = lines[lines["pair"].isin(opening)]
    ours = versions[~versions["is_later"]]
    old, new = ours["content"].tolist(), versions.loc[versions["is_later"], "content"].tolist()
    starts = (start for start in range(len(old)) if old[start] == new[0])
    head = next((start for start in starts if old[start:] == new[: len(old) - start]), 0)
    return lines.drop(ours.index[:head])


def _goes_on(lines: pd.DataFrame) -> bool:
    """Whether the earlier export may end in the middle of an order: the later has more of it."""
    ours = lines[~lines["is_later"]]
    last = lines.loc[lines["pair"].isin(ours["pair"].tail(1)), "is_later"]
    return bool(last.mean() > 0.5)


def _changed(lines: pd.DataFrame) -> pd.Series:
    """For each pair of orders, whether their lines differ."""
    signs = np.where(lines["is_later"], 1, -1) * ~lines["is_cancelled"]
    return (lines["content"].to_numpy().view(np.int64) * signs).groupby(lines["pair"]).sum() != 0


def _are_parts(lines: pd.DataFrame) -> bool:
    """Whether the files are parts of one export, in that most pairs have no item in common."""
    items = lines.drop_duplicates(["pair", "item", "is_later"])
    is_shared = items.duplicated(["pair", "item"]) | (items["is_later"] & items["is_cancelled"])
    return 2 * items.loc[is_shared, "pair"].nunique() < lines["pair"].nunique()


def _ids_beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Categorical:
    """An order keeps the id that it had. One whose id its customer has had before gets its date."""
    key = ["customer", "id", "is_return", "refund_day"]
    ours = ours[ours["is_numbered"] & ours["id"].isin(theirs["id"])]
    namesakes = theirs[key].merge(ours.drop_duplicates(key), "left", key)["written"]
    ids = theirs["written"].mask(namesakes.notna(), theirs["written"] + " " + theirs["day"])
    versions = theirs[["customer", "pair"]].merge(ours[ours["pair"] >= 0], "left")["written"]
    return pd.Categorical(versions.fillna(ids))
