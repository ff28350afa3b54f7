"""The controls that correct how files are read. Each field of `Options` has one."""

from typing import Any

import streamlit as st

from eventlens.intake import Kind
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import Question
from eventlens.intake.formats.delimited import SEPARATORS
from eventlens.ui import state
from eventlens.ui.text import plain

_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16 without a byte-order mark",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "big5": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
    "mac-roman": "Mac Roman",
}
_TIME_FORMATS = {
    "number": "Plain numbers",
    "unix-seconds": "Unix seconds",
    "unix-milliseconds": "Unix milliseconds",
    "excel": "Excel dates",
    "year": "Years",
}
_DATE_ORDERS = {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"}
_DECIMAL_MARKS = {"point": "A point: 1,234.5", "comma": "A comma: 1.234,5"}
_SEPARATORS = {sign: name.capitalize() for sign, name in SEPARATORS.items()}
# Field -> its label, its choices and its help.
_FORMS = {
    "encoding": ("Encoding", _ENCODINGS, "Choose one if names in the preview look garbled."),
    "separator": ("Separator", _SEPARATORS, "What stands between the cells of a text file."),
    "date_order": ("Dates", _DATE_ORDERS, "How to read a date such as 01/02/03."),
    "decimal_mark": ("Decimal mark", _DECIMAL_MARKS, "How to read 1,234 and 1.234."),
    "time_format": ("Numeric times", _TIME_FORMATS, "What numbers in the time column mean."),
    "if_most_fail": (
        "If most rows fail",
        {"continue": "Go on with the rest"},
        "By default the import stops, since a wrong column is the likely cause.",
    ),
}
_ROLES: dict[Kind, dict[str, str]] = {
    "events": {
        "sequence": "What groups related events: a cascade, a case, an incident or a session.",
        "time": "Dates or numbers.",
        "marker": "What happened, or to whom. Several columns are joined into one name.",
        "time_of_day": "The clock time, where it has a column apart from the date.",
    },
    "orders": {
        "customer": "Who bought.",
        "time": "The order’s date. Without one, choose an order number and days since prior.",
        "item": "What was bought.",
        "order": "The order’s id. Without one, a customer’s day is an order.",
        "category": "The item’s group, such as its aisle.",
        "quantity": "Lines below zero are returns, and are dropped.",
        "order_number": "The order’s place among its customer’s orders.",
        "days_since_prior": "Days since the customer’s previous order, for files without dates.",
        "time_of_day": "The clock time, where it has a column apart from the date.",
    },
}
OPENING = ("encoding", "separator", "header_line", "sheet")  # These decide what columns there are.
_ABREAST = 5


def correct_form() -> dict[str, Any]:
    """How the files are written, as far as the user has said."""
    *columns, last = st.columns(4)
    chosen: dict[str, Any] = {}
    for index, (field, (label, choices, meaning)) in enumerate(_FORMS.items()):
        chosen[field] = columns[index % len(columns)].selectbox(
            label,
            index=None,
            placeholder="Automatic",
            help=meaning,
            **state.one_of(field, choices, None),
        )
    chosen["header_line"] = last.number_input(
        "Header line",
        value=None,
        placeholder="Automatic",
        help="The line that names the columns; 0 if there is none.",
        **state.between("header_line", 0, None, None),
    )
    meaning = "The name of a workbook’s sheet, or * for all of them."
    sheet = last.text_input(
        "Sheet", placeholder="Automatic", help=meaning, **state.linked("sheet", "")
    )
    return {
        field: value
        for field, value in (chosen | {"sheet": sheet or None}).items()
        if value is not None
    }


def correct_columns(names: list[str], guessed: Roles) -> dict[str, Any]:
    """Each role's column, starting from the guess."""
    places = st.columns(_ABREAST) + st.columns(_ABREAST)
    chosen: dict[str, Any] = {}
    of = ("kind", *OPENING)
    for place, (role, meaning) in zip(places, _ROLES[guessed.kind].items(), strict=False):
        guess, label = guessed.columns.get(role, []), role.replace("_", " ").capitalize()
        if role == "marker":
            picked = place.multiselect(
                label, help=meaning, **state.some_of(role, names, guess, of=of)
            )
        else:
            options = {"": "(none)"} | {name: name for name in names}
            column = state.one_of(role, options, guess[0] if guess else "", of=of)
            picked = [one] if (one := place.selectbox(label, help=meaning, **column)) else []
        chosen[role] = picked if role == "marker" else "".join(picked)
        if picked and (twin := f"{picked[0]} (2)") in names:
            place.warning(plain(f"Two columns have this name. The other is “{twin}”."))
    place = places[len(_ROLES[guessed.kind])]
    if guessed.kind == "events":
        gap = place.text_input(
            "Split at a pause of",
            placeholder="Never",
            help="A longer pause starts a new sequence: 30min or 2h for dates, or a number "
            "in the file’s own unit. A log with no sequence column needs it.",
            **state.linked("idle_gap", ""),
        )
        return chosen | {"idle_gap": gap.strip() or None}
    meaning = "Orders that the file marks as cancelled or refunded are dropped otherwise."
    keep = place.checkbox("Keep cancelled", help=meaning, **state.linked("keep_cancelled", False))
    return chosen | {"keep_cancelled": keep}


def ask(question: Question) -> None:
    """An answer sets the control that the question is about."""
    st.warning(plain(question.cause), icon=":material/help:")
    with st.container(horizontal=True):
        for answer, meaning in question.answers.items():
            st.button(
                plain(meaning),
                on_click=state.change,
                args=[question.option, answer],
                help="You can change it later, under “How the file is written”.",
            )
