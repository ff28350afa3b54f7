"""From the order lines of files to what happened: overlaps count once, and returns take back.

While an import of orders is made, its table holds *transactions*: also the rows that were dropped
as returns, as cancelled or as guests'. `settled` ends that, and `reopened` goes back to it.
"""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from eventlens.intake.clock import time_text
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.imported import ORIGIN, Imported, described, rows_of, without_rows
from eventlens.intake.raw_table import TextColumn
from eventlens.intake.report import Message, warning
from eventlens.wording import counted
from mmrnn_core.data.exports import overlap_of_files
from mmrnn_core.data.returns import scaled, set_aside, shares_left, with_set_aside
from mmrnn_core.data.table import append_lines, is_guest, is_purchase, quantities, stray_lines

RETURNED, REPEATED = "taken back by a return", "also in another file"


def as_one_history(imported: Imported, count_once: bool) -> Imported:
    """The transactions of one file or several, with each order once and a true end."""
    if imported.kind == "events":
        return imported
    if count_once and imported.origins is not None and imported.origins["file"].nunique() > 1:
        repeated, outdated, ids = overlap_of_files(imported.table, imported.origins["file"])
        imported = replace(imported, table=imported.table.assign(order_id=ids))
        reasons = {REPEATED: repeated, "changed in a later file": outdated}
        imported = without_rows(imported, reasons) if (repeated | outdated).any() else imported
    return _with_end(_with_distinct_ids(imported))


def settled(imported: Imported) -> Imported:
    """The finished import: its table has the purchases that are left, and its report their figures.

    What is needed to go back is set aside.
    """
    if imported.kind == "events" or is_purchase(imported.table).all():
        return described(imported)
    lines, aside, is_gone = _netted(imported)
    imported = without_rows(replace(imported, table=lines), {RETURNED: is_gone})
    return described(replace(imported, aside=aside))


def reopened(imported: Imported) -> Imported:
    """The import as it was before it was `settled`, in the order of its files."""
    if imported.aside is None:
        return imported
    lines, origins = with_set_aside(_with_origins(imported), imported.aside), None
    if ORIGIN[0] in imported.aside and lines[ORIGIN[0]][is_purchase(lines)].notna().all():
        places = lines[ORIGIN].fillna({ORIGIN[1]: 0}).astype({ORIGIN[1]: int})
        origins = places.set_axis(["file", "line"], axis=1)
    drops = [drop for drop in imported.report.drops if drop.reason != RETURNED]
    dropped = imported.dropped[imported.dropped["reason"] != RETURNED]
    lines = lines.drop(columns=ORIGIN, errors="ignore")
    return Imported("orders", lines, replace(imported.report, drops=drops), dropped, origins)


def with_moved_orders(whole: Imported, sliced: Imported) -> Imported:
    """The slice of a later file, with a cancelled line for each order that lies outside it.

    The history may have that order from when it lay inside.
    """
    orders = whole.table.drop_duplicates("order_id")
    moved = orders[
        ~orders["order_id"].isin(sliced.transactions["order_id"]) & (quantities(orders) >= 0)
    ]
    aside = [each for each in (sliced.aside, moved.assign(quantity=0.0)) if each is not None]
    return replace(sliced, aside=reduce(append_lines, aside))


def require_rows(imported: Imported) -> Imported:
    """The import, unless no row of it is kept. Only a later file can do without any."""
    if imported.table.empty:
        reasons = ", ".join(drop.reason for drop in imported.report.drops)
        raise IntakeError(f"Every row is dropped: {reasons}.")
    return imported


def _netted(imported: Imported) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """The lines less what was returned of them, those to set aside, and which leave the table."""
    left = shares_left(imported.table)
    aside = set_aside(_with_origins(imported), left)
    is_gone = ~is_purchase(imported.table) | (left[:, 0] == 0)
    left[is_gone] = 1  # They are listed as they were bought.
    return scaled(imported.table, left), rows_of(aside, slice(None)), is_gone


def _with_origins(imported: Imported) -> pd.DataFrame:
    table, origins = imported.table, imported.origins
    if origins is None or len(origins) != len(table):  # A program may have put in its own table.
        return table
    return table.assign(
        **{new: origins[old].array for new, old in zip(ORIGIN, origins, strict=True)}
    )


def _with_distinct_ids(imported: Imported) -> Imported:
    table, report = imported.table, imported.report
    orders, customers = (TextColumn.from_pandas(table[it]) for it in ("order_id", "customer_id"))
    purchases = slice(None) if is_purchase(table).all() else is_purchase(table)
    shared = orders[purchases].one_per_group(customers[purchases]).mixed
    if not shared.any():
        return imported
    rule = "belong to several customers, so each has its customer's id put in front."
    example = quoted(orders.categories[shared.argmax()])
    note = Message(f"Order ids such as {example} {rule}", f"Some order ids {rule}")
    table = table.assign(order_id=customers.join(orders, "/").to_pandas())
    return replace(imported, table=table, report=replace(report, messages=[*report.messages, note]))


def _with_end(imported: Imported) -> Imported:
    """The history ends with its last purchase whose date is no stray."""
    table, report = imported.table, imported.report
    if report.end is None:
        return imported
    sold, is_sold = table[["customer_id", "order_id", "time"]], quantities(table) > 0
    sold = sold if is_sold.all() else sold[is_sold]
    strays = stray_lines(sold)
    last = sold["time"][~strays & ~is_guest(sold) & (sold["time"] <= report.end)].max()
    messages = report.messages
    if strays.any() and not any(each.topic == "stray time" for each in messages):
        far = f"lies long after the others ({counted(strays.sum(), 'such row')})"
        effect = "It does not count as the end of the history."
        _, order, time = sold.iloc[strays.argmax()]
        text = f"A stray time: {time_text(time)}, of the order {quoted(order)}, {far}. {effect}"
        summary = f"A stray time {far}. {effect}"
        messages = [*messages, warning(text, summary=summary, topic="stray time")]
    end = time_text(last) if pd.notna(last) else report.end_time
    return replace(imported, report=replace(report, messages=messages, end_time=end))
