"""An item is its code, and is shown by its latest name."""

import numpy as np
import pandas as pd

from mmrnn_core.data.table import DataError, is_coded, is_purchase

_MOST_SUGGESTED = 5
_UNUSED = -2  # in place of the name of a key that no line has


def named_by_code(table: pd.DataFrame) -> pd.DataFrame:
    """The table with one text in `item` for all the lines of each `item_code`: its latest name.

    Codes that share that name have the code after it, in brackets. A line without a code belongs
    to the only code that has had its name, or else to an item of that name.
    """
    if not is_coded(table):
        return table
    code_column, name_column = (table[it].astype("category") for it in ("item_code", "item_name"))
    codes, names = (it.cat.codes.to_numpy() for it in (code_column, name_column))
    code_texts, name_texts = (it.cat.categories.astype("str") for it in (code_column, name_column))
    if (uncoded := (codes < 0) & (names >= 0)).any():
        rows = (codes >= 0) & np.isin(names, np.unique(names[uncoded]))
        pairs = pd.DataFrame({"name": names[rows], "code": codes[rows]})
        pairs = pairs.drop_duplicates().drop_duplicates("name", keep=False)
        own = len(code_texts) + np.arange(len(name_texts))
        own[pairs["name"]] = pairs["code"]
        codes = codes.astype(np.int32)
        codes[uncoded] = own[names[uncoded]]

    latest = _latest(table, codes, names)
    texts = pd.Series(code_texts).reindex(latest.index)
    shown = pd.Series(name_texts).reindex(latest).set_axis(latest.index).fillna(texts)
    is_bought = shown.index.isin(pd.unique(codes[is_purchase(table)]))
    # An item that only guests bought, or that was only returned, gives way to its namesake.
    is_shared = shown.where(is_bought).duplicated(keep=False) & is_bought
    is_shared |= shown.duplicated(keep=False) & ~is_bought
    labels, items = pd.factorize(shown.mask(is_shared & texts.notna(), shown + " (" + texts + ")"))
    lookup = np.full(len(code_texts) + len(name_texts) + 1, -1, np.int32)
    lookup[shown.index] = labels
    return table.assign(item=pd.Categorical.from_codes(lookup[codes], items))


def latest_names(table: pd.DataFrame, keys: pd.Series, names: pd.Series) -> pd.Series:
    """The latest of the `names` of each of the `keys`, which are two columns of the table."""
    keys, names = keys.astype("category"), names.astype("category")
    latest = _latest(table, keys.cat.codes.to_numpy(), names.cat.codes.to_numpy())
    texts = pd.Series(names.cat.categories.astype("str")).reindex(latest)
    return texts.set_axis(keys.cat.categories.astype("str")[latest.index])


def find_item(table: pd.DataFrame, wish: str) -> str | None:
    """The `item` that is called `wish`, has that code, or once had that name.

    Raises DataError if several fit.
    """
    for column in table.filter(["item", "item_code", "item_name"]):
        found = table.loc[table[column] == wish, "item"].astype("str").value_counts().index
        if len(found) > 1:
            choices = ", ".join(f"“{item}”" for item in found[:_MOST_SUGGESTED])
            raise DataError(f"Several items are called “{wish}”. Choose one, such as {choices}.")
        if len(found):
            return str(found[0])
    return None


def _latest(table: pd.DataFrame, keys: np.ndarray, names: np.ndarray) -> pd.Series:
    """The name of each key's last purchase, by key. A guest's line, which may be a correction of
    the stock with a remark for a name, counts only where the key has no other."""
    # The last place is that of a blank key.
    latest = np.full(int(keys.max(initial=0)) + 2, _UNUSED, np.int32)
    latest[keys] = names
    is_renamed = np.zeros(len(latest), bool)
    is_renamed[keys[latest[keys] != names]] = True
    rows = np.flatnonzero(is_renamed[keys] & (keys >= 0))
    lines = table.filter(["customer_id", "quantity", "time"]).iloc[rows]
    ranks = np.where(names[rows] >= 0, 1 + is_purchase(lines), 0)
    rows = rows[np.lexsort((lines["time"], ranks))]
    latest[keys[rows]] = names[rows]  # The last one stays.
    return pd.Series(latest[:-1]).loc[lambda it: it != _UNUSED]
