"""The Upload page's controls for how files are written, which are named after their flags.

A choice for one file alone stands in the page's address as `FILE:field`.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import streamlit as st

from eventlens.intake import Options
from eventlens.intake.formats.delimited import SEPARATORS
from eventlens.intake.raw_table import RawTable
from eventlens.ui import state
from eventlens.ui.text import plain

CONTROLS_IN_A_ROW = 4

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
_WIDE_ROWS = {"markers": "A row is a marker", "sequences": "A row is a sequence"}
_ITEM_SEPARATORS = {
    "none": "None: a cell is one item",
    ",": "Comma",
    ";": "Semicolon",
    "|": "Bar",
    "\\n": "Line break",
}
_NUMBERS = {
    "header_line": (0, None, "The line that names the columns; 0 if there is none."),
    "year": (1000, 8999, "The year of the first date, where dates have none."),
}
# Field -> its label, its choices and its help.
_FORMS = {
    "encoding": ("Encoding", _ENCODINGS, "Choose one if names in the preview look garbled."),
    "separator": ("Separator", _SEPARATORS, "What stands between the cells of a text file."),
    "blank_cells": (
        "Blank cells",
        {"as-above": "Mean “as above”", "missing": "Mean “missing”"},
        "What a blank means in a table’s first columns.",
    ),
    "date_order": ("Dates", _DATE_ORDERS, "How to read a date such as 01/02/03."),
    "decimal_mark": ("Decimal mark", _DECIMAL_MARKS, "How to read 1,234 and 1.234."),
    "time_format": ("Numeric times", _TIME_FORMATS, "What numbers in the time column mean."),
    "wide_rows": ("Wide rows", _WIDE_ROWS, "What a row is, where each cell is a time."),
    "item_separator": ("Item separator", _ITEM_SEPARATORS, "What splits a basket in one cell."),
    "money_unit": (
        "Money unit",
        {"major": "Pounds or dollars", "minor": "Pence or cents"},
        "What an amount such as 1250 counts.",
    ),
    "discount_unit": (
        "Discount unit",
        {"money": "Money", "percent": "Percent", "share": "A share of 1"},
        "What a discount such as 10 or 0.1 counts.",
    ),
    "if_most_fail": (
        "If most rows fail",
        {"continue": "Go on with the rest"},
        "By default the import stops, since a wrong column is the likely cause.",
    ),
}
_TYPED = {
    "time_zone": "The file’s clock, as in Asia/Kolkata or +05:30.",
    "row_kind": "The kinds of row that count, as in start, or cart, purchase. * stands for all.",
    "unsold": "Further statuses that mean no sale, as in lost, expired. Or “none”.",
    "guest": "Further customers that stand for nobody, as in HOUSE, 999. “none” keeps them all.",
    "revenue_in": "The currency of the revenue, where the files mix several. “none” ignores money.",
    "exchange_rate": "What other currencies are worth in that one, as in EUR=0.85 USD=0.8.",
}


def chosen_form() -> Options:
    """How the files are written, as far as the user has chosen."""
    per_file = {file: Options(**_chosen(file)) for file in _files_with_choices()}
    return Options(**_chosen(""), per_file=per_file)


def show_form(files: Sequence[str]) -> None:
    """The controls of `chosen_form`, for all files or for one of these."""
    file = state.value("form_of", "")
    file = file if file in files else ""
    if len(files) > 1 or files[0] in _files_with_choices():
        st.selectbox(
            "Applies to",
            help="What is chosen for one file overrides what is chosen for all.",
            **state.choice("form_of", {"": "All files"} | {it: it for it in files}, "", file),
        )
    unsaid = "As for all files" if file else "Automatic"
    places = (place for _ in count() for place in st.columns(CONTROLS_IN_A_ROW))
    for field, (label, choices, meaning) in _FORMS.items():
        control = state.one_of(address_name(file, field), choices, None)
        next(places).selectbox(label, index=None, placeholder=unsaid, help=meaning, **control)
    for field, (least, most, meaning) in _NUMBERS.items():
        control = state.between(address_name(file, field), least, most, None)
        label = label_of(field)
        next(places).number_input(label, value=None, placeholder=unsaid, help=meaning, **control)
    for field, meaning in _TYPED.items():
        control = state.linked(address_name(file, field), "")
        next(places).text_input(label_of(field), placeholder=unsaid, help=meaning, **control)


def show_sheets(raws: Sequence[RawTable]) -> None:
    """A choice of sheets for each file that has several."""
    for file, titles, chosen in dict.fromkeys(raw.sheets for raw in raws):
        if len(titles) > 1:
            st.multiselect(
                plain(f"Read from {file}"),
                help="A workbook’s sheets, or the types of object in OCEL. Several make one data "
                "set.",
                **state.choice(address_name(file, "sheet"), titles, None, list(chosen)),
            )


def address_name(file: str, field: str) -> str:
    """The name in the address of a field of `Options` for this file, or for all if it is ""."""
    return f"{file}:{field}" if file else field


def label_of(field: str) -> str:
    """The label of the control for a field of `Options`."""
    return field.replace("_", " ").capitalize()


def _files_with_choices() -> list[str]:
    return sorted({name.rpartition(":")[0] for name in state.names() if ":" in name})


def _chosen(file: str) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    for field, (_, choices, _) in _FORMS.items():
        chosen[field] = state.value(address_name(file, field), None, choices.__contains__)
    for field, (least, most, _) in _NUMBERS.items():
        chosen[field] = state.number(address_name(file, field), least, most, None)
    for field in _TYPED:
        chosen[field] = state.value(address_name(file, field), "").strip() or None
    chosen["sheet"] = state.value(address_name(file, "sheet"), [], bool) or None
    for field in ("row_kind", "unsold", "guest"):
        if text := chosen[field]:
            chosen[field] = [each.strip() for each in text.split(",")]
            if field != "row_kind" and "," in text:  # As in "Lost, not insured".
                chosen[field].append(text)
    if chosen["guest"] == ["none"]:
        chosen["guest"] = ""
    return {field: value for field, value in chosen.items() if value is not None}
