"""The controls that correct how files are read. Each is named after its flag."""

from itertools import count
from typing import Any

import streamlit as st

from eventlens.intake.errors import Question
from eventlens.intake.formats.delimited import SEPARATORS
from eventlens.ui import state
from eventlens.ui.importing.report import label_of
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
_WIDE_ROWS = {"markers": "A row is a marker", "sequences": "A row is a sequence"}
_ITEM_SEPARATORS = {"none": "None: a cell is one item", ",": "Comma", ";": "Semicolon", "|": "Bar"}
_NUMBERS = {
    "header_line": (0, None, "The line that names the columns; 0 if there is none."),
    "year": (1000, 8999, "The year of the first date, where dates have none."),
}
# Field -> its label, its choices and its help.
_FORMS = {
    "encoding": ("Encoding", _ENCODINGS, "Choose one if names in the preview look garbled."),
    "separator": ("Separator", _SEPARATORS, "What stands between the cells of a text file."),
    "date_order": ("Dates", _DATE_ORDERS, "How to read a date such as 01/02/03."),
    "decimal_mark": ("Decimal mark", _DECIMAL_MARKS, "How to read 1,234 and 1.234."),
    "time_format": ("Numeric times", _TIME_FORMATS, "What numbers in the time column mean."),
    "wide_rows": ("Wide rows", _WIDE_ROWS, "What a row is, where each cell is a time."),
    "item_separator": ("Item separator", _ITEM_SEPARATORS, "What splits a basket in one cell."),
    "if_most_fail": (
        "If most rows fail",
        {"continue": "Go on with the rest"},
        "By default the import stops, since a wrong column is the likely cause.",
    ),
}
_TYPED = {
    "sheet": "The name of a workbook’s sheet, or * for all of them.",
    "time_zone": "The file’s clock, as in Asia/Kolkata or +05:30.",
    "row_kind": "The kinds of row that count, as in start, or cart, purchase. * stands for all.",
}


def correct_form() -> dict[str, Any]:
    """How the files are written, as far as the user has said."""
    places = (place for _ in count() for place in st.columns(4))
    chosen: dict[str, Any] = {}
    for field, (label, choices, meaning) in _FORMS.items():
        chosen[field] = next(places).selectbox(
            label,
            index=None,
            placeholder="Automatic",
            help=meaning,
            **state.one_of(field, choices, None),
        )
    for field, (least, most, meaning) in _NUMBERS.items():
        chosen[field] = next(places).number_input(
            label_of(field),
            value=None,
            placeholder="Automatic",
            help=meaning,
            **state.between(field, least, most, None),
        )
    for field, meaning in _TYPED.items():
        text = next(places).text_input(
            label_of(field), placeholder="Automatic", help=meaning, **state.linked(field, "")
        )
        chosen[field] = text.strip() or None
    if chosen["row_kind"]:
        chosen["row_kind"] = [kind.strip() for kind in chosen["row_kind"].split(",")]
    if chosen["item_separator"] == "none":
        chosen["item_separator"] = ""
    meaning = "Rows that several files share, where exports overlap."
    chosen["count_once"] = next(places).checkbox(
        "Count once", help=meaning, **state.linked("count_once", False)
    )
    return {field: value for field, value in chosen.items() if value is not None}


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
