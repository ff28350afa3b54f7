"""The controls that say which column is which."""

from typing import Any

import streamlit as st

from eventlens.intake import Kind, Options
from eventlens.intake.columns.roles import assign
from eventlens.intake.options import OPENING
from eventlens.intake.sheet import Sheet
from eventlens.ui import state
from eventlens.ui.text import plain

_TIME_OF_DAY = "The clock time, where it is apart from the date. Or an hour and a minute."
_ROLES: dict[Kind, dict[str, str]] = {
    "events": {
        "sequence": "What groups related events: a cascade, a case, a session or a host. Without "
        "one, the log is one stream.",
        "time": "Dates or numbers. Or a year, a month and a day.",
        "marker": "What happened, or to whom. Several columns are joined into one name.",
        "time_of_day": _TIME_OF_DAY,
    },
    "orders": {
        "customer": "Who bought.",
        "time": "The order’s date. Without one, choose an order number and days since prior.",
        "item": "What was bought. Without it, only who orders when can be told.",
        "order": "The order’s id. Without one, a customer’s day is an order.",
        "category": "The item’s group, such as its aisle.",
        "quantity": "Lines below zero are returns, and are dropped.",
        "item_code": "Shown beside an item that is a name.",
        "item_name": "Shown beside an item that is a code.",
        "order_number": "The order’s place among its customer’s orders.",
        "days_since_prior": "Days since the customer’s previous order, for files without dates.",
        "time_of_day": _TIME_OF_DAY,
    },
}
_SEVERAL = ("marker", "time", "time_of_day")
_OWNERS = ("kind", "wide_rows", *OPENING)
_ABREAST = 4


def correct_columns(sheet: Sheet, kind: Kind) -> dict[str, Any]:
    """The columns that the user chose. The other controls show what is guessed, given those."""
    names, roles = list(sheet.columns), _ROLES[kind]
    asked = {role: state.value(role, [None], lambda it: isinstance(it, str)) for role in roles}
    said: dict[str, Any] = {
        role: wishes if role in _SEVERAL else "".join(wishes[:1])
        for role, wishes in asked.items()
        if set(wishes) <= set(names)
    }
    first, now = assign(sheet, kind, Options()), assign(sheet, kind, Options(**said))
    places = [place for _ in range(0, len(roles) + 1, _ABREAST) for place in st.columns(_ABREAST)]
    for place, (role, meaning) in zip(places, roles.items(), strict=False):
        guess = (first if role in said else now).columns.get(role, [])
        label = role.replace("_", " ").capitalize()
        if role in _SEVERAL:
            control = state.some_of(role, names, guess, of=_OWNERS)
            place.multiselect(label, placeholder="(none)", help=meaning, **control)
        else:
            options = {"": "(none)"} | {name: name for name in names}
            control = state.one_of(role, options, guess[0] if guess else "", of=_OWNERS)
            place.selectbox(label, help=meaning, **control)
        if role in now and (twin := f"{now[role]} (2)") in names:
            place.warning(plain(f"Two columns have this name. The other is “{twin}”."))
            said.setdefault(role, now.columns[role] if role in _SEVERAL else now[role])
    with places[len(roles)]:
        return said | (_idle_gap() if kind == "events" else _cancelled())


def _idle_gap() -> dict[str, Any]:
    gap = st.text_input(
        "Split at a pause of",
        placeholder="Never",
        help="A longer pause starts a new sequence: 30min or 2h for dates, or a number in the "
        "file’s own unit.",
        **state.linked("idle_gap", ""),
    )
    return {"idle_gap": gap.strip() or None}


def _cancelled() -> dict[str, Any]:
    meaning = "Lines that are cancelled, refunded, unpaid or drafts are dropped otherwise."
    keep = st.checkbox("Keep cancelled", help=meaning, **state.linked("keep_cancelled", False))
    return {"keep_cancelled": keep}
