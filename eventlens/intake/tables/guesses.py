"""Wrong guesses that the data gives away, each with the likelier column."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from eventlens.intake import sheet as coded
from eventlens.intake.columns import contents
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import IntakeError, counted, flag, listed, quoted
from eventlens.intake.options import Options
from eventlens.intake.report import Message, warning
from eventlens.intake.sheet import Coded, Sheet
from eventlens.intake.tables.row_kinds import is_of_kinds
from eventlens.intake.values.times import read_times

_SAMPLED_ROWS = 100_000
# How a column that may have the role is named, the likeliest first.
_NAMED = {
    "customer": ("unique|mail|phone", "cust|client|user|buyer|member|account|person|kunde", "name"),
    "sequence": (
        "case|session|trace|host|device|user|group|request|job|correlation",
        "(id|ref|key|no)$",
    ),
    "item": ("item|prod|sku|article|artikel|goods", "desc|title|name|code"),
    "marker": ("activ|task|step|action|event|alarm|alert", "type|name|code|kind"),
}
_QUANTITY = re.compile(
    "qty|quant|^qt|qnt|units|pieces|pcs|(?<!dis)(?<!ac)count$|menge|anzahl|cantid|^n(um|o|umber)?(of)?items"
)


def likelier(sheet: Sheet, roles: Roles, role: str, within: Coded | None = None) -> list[str]:
    """Columns without a role that look like this one. With `within`, each has one value there."""
    most = len(within.categories) if within is not None else len(sheet) + (role == "item")
    ranks = {}
    for name, cells in sheet.columns.items():
        if (
            name in roles.used()
            or (role != "marker" and is_of_kinds(name))
            or not 0 < len(cells.categories) < most
        ):
            continue
        if contents.holds(cells, rf"{contents.DATE}|{contents.CLOCK}|-?\d+[.,]\d*[1-9]\d*", 0.3):
            continue
        if within is not None and coded.one_per_group(within, cells)[1].any():
            continue
        if role == "item" and _QUANTITY.search(key(name)):
            continue
        named = [bool(re.search(words, key(name))) for words in _NAMED[role]]
        if any(named) or (len(cells.categories) > 1 and not contents.holds(cells, contents.NUMBER)):
            ranks[name] = (*named, len(cells.categories))
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:3]


def suggesting(text: str, names: list[str], role: str) -> Message:
    """A warning with this text, which suggests the columns `names`, if any, for the role."""
    if not names:
        return warning(text)
    advice = f"If {' or '.join(map(quoted, names))} is the {role}, choose it"
    return warning(text, flags=f"{advice} ({flag(role)}).", controls=f"{advice} on Upload.")


def of_orders(
    sheet: Sheet, roles: Roles, table: pd.DataFrame, orders: Coded, options: Options
) -> Iterator[Message]:
    """`orders` are those of the sheet's rows."""
    count = len(table["order_id"].cat.categories)
    if count == len(table["customer_id"].cat.categories) > 1:
        others = likelier(sheet, roles, "customer", orders if "order" in roles else None)
        yield suggesting(
            f"Nobody orders twice: each of the {count:,} orders has its own "
            f"{quoted(roles['customer'])}, which may be new with each.",
            others,
            "customer",
        )
    if "item" not in roles and options.item is None:
        yield suggesting(
            "No item column was found. That is enough to tell who orders when, but not what they "
            "buy.",
            likelier(sheet, roles, "item"),
            "item",
        )
    priced = any("price" in key(name) for name in sheet.columns)
    named = [
        name
        for name, cells in sheet.columns.items()
        if _QUANTITY.search(key(name))
        or (priced and key(name) == "amount" and contents.holds(cells, r"-?\d+", 0.99))
        if name not in roles.used()
        and contents.holds(cells, contents.NUMBER)
        and not contents.holds(cells, r"1(\.0*)?", 0.999)
    ]
    if named and options.quantity != "" and (table["quantity"] == 1).all():
        yield suggesting(
            "Every quantity is 1, so no line counts as a return.", named[:3], "quantity"
        )


def of_events(sheet: Sheet, roles: Roles, table: pd.DataFrame) -> Iterator[Message]:
    if "sequence" in roles and len(table["sequence_id"].cat.categories) == len(table) > 2:
        text = f"Every event has its own {quoted(roles['sequence'])}, so none follows another."
        yield suggesting(text, likelier(sheet, roles, "sequence"), "sequence")
    if len(table["marker"].cat.categories) == len(table) >= 20:
        text = f"No value of {listed(roles.columns['marker'])} comes twice."
        yield suggesting(text, likelier(sheet, roles, "marker"), "marker")


def of_time_order(
    sheet: Sheet, roles: Roles, owners: Coded, times: np.ndarray, options: Options
) -> Iterator[Message]:
    """Times that run backwards where the file is sorted, by another time or by sequence."""
    codes, times = owners.codes[:_SAMPLED_ROWS], times[:_SAMPLED_ROWS]
    backwards, several = _running_backwards(codes, times)
    if 2 * backwards <= several:
        return
    free = [name for name in sheet.columns if name not in roles.used()]
    top = sheet.take(np.arange(len(codes)))
    ascending = [name for name in free if _ascends(top, name, codes, roles, options)]
    grouped = 1 < len(np.unique(codes)) == np.count_nonzero(np.diff(codes)) + 1
    newest_first = not (times[1:] > times[:-1]).any()
    if ascending or (grouped and not newest_first and roles.kind == "events"):
        noun = "sequence" if roles.kind == "events" else "customer"
        text = (
            f"{listed(roles.columns['time'])} runs backwards in {backwards:,} of "
            f"{counted(several, noun)} of a sorted file. Rows are put in order of it."
        )
        if not ascending:
            text += " Check that it is the time, and not a duration."
        yield suggesting(text, ascending, "time")


def _running_backwards(owners: np.ndarray, times: np.ndarray) -> tuple[int, int]:
    """How many owners have a step back in time, and how many have a step."""
    order = np.argsort(owners, kind="stable")
    owners, times = owners[order], times[order]
    same = (owners[1:] == owners[:-1]) & (times[1:] != times[:-1])
    back = same & (times[1:] < times[:-1])
    return len(np.unique(owners[1:][back])), len(np.unique(owners[1:][same]))


def _ascends(sheet: Sheet, name: str, owners: np.ndarray, roles: Roles, options: Options) -> bool:
    cells = sheet.columns[name]
    if contents.is_named_like_a_time(key(name)) or contents.holds(cells, contents.DATE):
        with suppress(IntakeError):
            alone = replace(roles, columns={"time": [name]})
            times = read_times(sheet, alone, replace(options, time_format="auto")).of_rows()
            backwards, several = _running_backwards(owners, times)
            return bool(pd.notna(times).mean() > 0.9) and 10 * backwards < several
    return False
