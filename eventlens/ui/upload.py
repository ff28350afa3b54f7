"""The Upload page: from files to a stored data set, with a preview to correct on the way.

The controls that say how a file is written are named after their flags.
"""

import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from eventlens.intake import Imported, IntakeError, Kind, Options
from eventlens.intake.columns.reshaping import combine, open_records
from eventlens.intake.columns.roles import assign_roles
from eventlens.intake.errors import Question
from eventlens.intake.formats import open_tables
from eventlens.intake.formats.delimited import SEPARATORS
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import OPENING
from eventlens.intake.raw_table import RawTable
from eventlens.intake.reading import interpret, likely_kind
from eventlens.runs.files import LONGEST_NAME
from eventlens.ui import state, uploads
from eventlens.ui.datasets import show_figures, show_message_templates, show_rows, store
from eventlens.ui.display import download
from eventlens.ui.frame import messages, show_refusal
from eventlens.ui.text import plain

_TIME_OF_DAY = "The clock time, where it is apart from the date. Or an hour and a minute."
_ROLES: dict[Kind, dict[str, str]] = {
    "events": {
        "sequence": "What groups related events: a cascade, a case, a session or a host. Without "
        "one, the log is one stream.",
        "time": "Dates or numbers. Or a year, a month and a day.",
        "marker": "What happened, or to whom. Several columns are joined into one name.",
        "time_of_day": _TIME_OF_DAY,
        "cleared": "When an alarm ended, if the file says so. Incidents use it.",
    },
    "orders": {
        "customer": "Who bought.",
        "time": "The order’s date. Without one, choose an order number and days since prior.",
        "item": "What was bought. Without it, only who orders when can be told.",
        "order": "The order’s id. Without one, a customer’s day is an order.",
        "category": "The item’s group, such as its aisle.",
        "quantity": "Lines below zero are returns, and are dropped.",
        "price": "The price of one unit.",
        "amount": "What a line costs in all.",
        "total": "What a whole order costs.",
        "discount": "What was taken off, as money or as a share.",
        "refunded": "The money that was paid back.",
        "currency": "The currency of the price, the amount and the total.",
        "item_code": "Shown beside an item that is a name.",
        "item_name": "Shown beside an item that is a code.",
        "order_number": "The order’s place among its customer’s orders.",
        "days_since_prior": "Days since the customer’s previous order, for files without dates.",
        "time_of_day": _TIME_OF_DAY,
    },
}
_SEVERAL = ("marker", "time", "time_of_day")  # These roles may take several columns.
_OWNERS = ("kind", "wide_rows", *OPENING)  # A change of these resets the chosen columns.
_CONTROLS_IN_A_ROW = 4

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
_MESSAGES = {"auto": "Automatic", "templates": "Group into templates", "text": "Keep the text"}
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
    "unsold": "Further statuses that mean no sale, as in lost, expired. Or “none”.",
    "guest": "Further customers that stand for nobody, as in HOUSE, 999. “none” keeps them all.",
    "revenue_in": "The currency of the revenue, where the files mix several. “none” ignores money.",
    "exchange_rate": "What other currencies are worth in that one, as in EUR=0.85 USD=0.8.",
}

_FORMATS = (
    "CSV, TSV, Excel, Parquet, JSON, XES or cascades as text, also in zip, tar or gzip. Several "
    "files make one data set."
)

Result = TypeVar("Result")

_KINDS = {"events": "An event log", "orders": "An order history"}
_PREVIEW_ROWS = 5
_SAVE, _SAVED = "save upload", "saved upload"  # The button, and the id of what it last saved.

TEMPLATES = {
    "Event log": (
        "A row for each event. Times are dates or numbers. Without a sequence, it is one stream.",
        "sequence_id,time,marker\n"
        "case-1,2025-03-02 09:15,database\n"
        "case-1,2025-03-02 09:17,checkout\n"
        "case-2,2025-03-04 14:02,search\n",
    ),
    "Orders with dates": (
        "A row for each item. Only the customer and the date are needed.",
        "customer_id,date,item,order_id,category,quantity\n"
        "C-17,2025-03-02,Milk,1001,Dairy,2\n"
        "C-17,2025-03-02,Apples,1001,Fruit,6\n"
        "C-17,2025-03-09,Coffee,1042,Drinks,1\n",
    ),
    "Orders with gaps": (
        "For histories that have only the days since the previous order.",
        "customer_id,order_number,days_since_prior,item\n"
        "C-17,1,,Milk\n"
        "C-17,1,,Apples\n"
        "C-17,2,7,Coffee\n",
    ),
}


def held_files() -> list[Path]:
    """The files that the page's address names, less those that are gone."""
    key = _files_key()
    files = uploads.files(key)
    if not files and st.session_state.get(_SAVE) and _SAVED in st.session_state:
        # A second click on Save, which has interrupted the first on its way to Train.
        state.leave_for("train", dataset=st.session_state[_SAVED])
    if key and uploads.key_of(files) != key:
        state.warn(
            "A file of this link is no longer here: it was saved, removed, or left too long."
        )
    return files


def offer_upload(
    label: str, *, joining: Sequence[Path] = (), replacing: Sequence[Path] = ()
) -> None:
    """An uploader, which is empty again once it has been used.

    New files join those of `joining`, whose corrections stay. Otherwise they start afresh, and
    those of `replacing` are deleted.
    """
    turn = st.session_state.get("uploads", 0)
    key = state.key("uploader", label, turn)
    if new := st.file_uploader(label, accept_multiple_files=True, key=key, help=_FORMATS):
        with messages():
            files = uploads.hold(new, uploads.key_of(joining))
            uploads.release(replacing)
            st.session_state["uploads"] = turn + 1
            state.change("files" if joining else "upload", files)
            st.rerun()


def show_upload(files: list[Path]) -> None:
    """Read the held files. What came of them stands above the controls that change it."""
    listing, outcome, preview = st.container(), st.container(), st.container()
    with st.expander("How the file is written"):
        form = _correct_form()
    imported = None
    try:
        with preview:
            imported = _read(files, form)
    except Question as question:
        with outcome:
            _ask(question)
    except IntakeError as error:
        with outcome:
            show_refusal(plain(error.cause))
            st.caption("Correct the choices below, or upload another file.")
    with listing:
        _show_files(files, readable=imported is not None)
    if imported:
        with outcome:
            _offer_to_save(imported, files)
        if imported.report.message_column:
            templates = _cached("templates", imported, lambda: imported.templates)
            show_message_templates(templates, files[0].name)
        show_figures(imported.report, lambda: imported.dropped, files[0].name)
        st.write("**The table as understood**")
        show_rows(imported.table, _PREVIEW_ROWS)


def show_templates() -> None:
    """Small files in the forms that need no correction, to fill in or to compare with."""
    st.write(
        "Columns are recognised by their usual names, and you can correct the guess. Exports "
        "from Shopify, WooCommerce, Amazon, Etsy, Stripe, GA4, Elastic, alarm consoles and "
        "process-mining tools work as they are."
    )
    for title, (meaning, text) in TEMPLATES.items():
        words, example = st.columns([2, 3])
        example.code(text, language=None)
        with words:
            st.write(f"**{title}.** {meaning}")
            download("Template", text.encode, title.lower(), "template.csv", f"{title}, as CSV.")


def _files_key() -> str | None:
    """`upload` has the first files, and the corrections belong to it. `files` has later changes."""
    key: str | None = state.value("files", None) or state.value("upload", None)
    return key


def _show_files(files: list[Path], readable: bool) -> None:
    """A new file joins files that can be read, and takes the place of those that cannot."""
    listing, bringing = st.columns([3, 2])
    with bringing:
        if readable:
            offer_upload("Add a file to this data set", joining=files)
        else:
            offer_upload("Upload another file instead", replacing=files)
    listing.caption("Not saved yet. Click a file to remove it.")
    with listing.container(horizontal=True, gap="xsmall"):
        for path, name in zip(files, column_names([path.name for path in files]), strict=True):
            st.button(
                plain(name),
                icon=":material/close:",
                key=f"remove-{path.parent.name}",
                help="Remove this file.",
                on_click=_remove,
                args=[path, files],
            )
        if not readable:
            key = state.key("add", uploads.key_of(files))  # A new file closes it.
            meaning = "For a data set of several."
            with st.popover("Add a file", icon=":material/add:", help=meaning, key=key):
                offer_upload("Add a file to this data set", joining=files)


def _remove(path: Path, files: list[Path]) -> None:
    uploads.release([path])
    if rest := [each for each in files if each != path]:
        state.change("files", uploads.key_of(rest))
    else:
        state.change("upload", None)


def _read(files: list[Path], form: dict[str, Any]) -> Imported:
    opening = Options(**{field: form[field] for field in OPENING if field in form})
    raws = _cached("raw tables", opening, lambda: open_tables(files, opening))
    kind = _choose_kind(raws, opening)
    options = Options(**form)
    combined = _cached(
        "combined",
        (kind, form),
        lambda: open_records(combine(raws, kind, options), kind, options),
    )
    raw = combined.raw
    st.dataframe(raw.head(_PREVIEW_ROWS), placeholder="", row_height=28)
    st.caption(plain("; ".join(f"{name}: {how}" for name, how in raw.forms.items())))
    chosen = Options(**form, **_correct_columns(raw, kind))
    return _cached("imported", (kind, chosen), lambda: interpret(combined, kind, chosen))


def _cached(step: str, inputs: object, compute: Callable[[], Result]) -> Result:
    """A step's result, kept with the upload until its inputs change. Large files take minutes."""
    key = _files_key()
    if st.session_state.get("upload", {}).get("key") != key:
        st.session_state["upload"] = {"key": key}
    upload = st.session_state["upload"]
    if step not in upload or upload[step][0] != inputs:
        upload.pop(step, None)
        with state.notices(), st.spinner("Reading"):
            upload[step] = inputs, compute()
    return upload[step][1]


def _choose_kind(raws: list[RawTable], opening: Options) -> Kind:
    likely = _cached("kind", opening, lambda: likely_kind(raws))
    return st.segmented_control(
        "This is",
        required=True,
        help="An event log has a time and a marker on each row. An order history has a customer "
        "and a date.",
        **state.one_of("kind", _KINDS, likely),
    )


def _correct_columns(raw: RawTable, kind: Kind) -> dict[str, Any]:
    """The columns that the user chose. The other controls show what is guessed, given those."""
    names, roles = list(raw.columns), _ROLES[kind]
    asked = {role: state.value(role, [None], lambda it: isinstance(it, str)) for role in roles}
    chosen: dict[str, Any] = {
        role: wishes if role in _SEVERAL else "".join(wishes[:1])
        for role, wishes in asked.items()
        if set(wishes) <= set(names)
    }
    first, now = assign_roles(raw, kind, Options()), assign_roles(raw, kind, Options(**chosen))
    places = [
        place
        for _ in range(0, len(roles) + 1, _CONTROLS_IN_A_ROW)
        for place in st.columns(_CONTROLS_IN_A_ROW)
    ]
    for place, (role, meaning) in zip(places, roles.items(), strict=False):
        detected = (first if role in chosen else now).columns.get(role, [])
        label = _label(role)
        if role in _SEVERAL:
            control = state.some_of(role, names, detected, of=_OWNERS)
            place.multiselect(label, placeholder="(none)", help=meaning, **control)
        else:
            options = {"": "(none)"} | {name: name for name in names}
            control = state.one_of(role, options, detected[0] if detected else "", of=_OWNERS)
            place.selectbox(label, help=meaning, **control)
        if role in now and (twin := f"{now[role]} (2)") in names:
            place.warning(plain(f"Two columns have this name. The other is “{twin}”."))
            chosen.setdefault(role, now.columns[role] if role in _SEVERAL else now[role])
    with places[len(roles)]:
        chosen |= _idle_gap() if kind == "events" else _cancelled()
    if kind == "events":
        chosen["messages"] = places[len(roles) + 1].selectbox(
            "Messages",
            help="Markers that are free text, such as log messages, are grouped into templates: "
            "the same words, with other ids, numbers or names.",
            **state.one_of("messages", _MESSAGES),
        )
    return chosen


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


def _correct_form() -> dict[str, Any]:
    """How the files are written, as far as the user has chosen."""
    places = (place for _ in count() for place in st.columns(_CONTROLS_IN_A_ROW))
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
            _label(field),
            value=None,
            placeholder="Automatic",
            help=meaning,
            **state.between(field, least, most, None),
        )
    for field, meaning in _TYPED.items():
        text = next(places).text_input(
            _label(field), placeholder="Automatic", help=meaning, **state.linked(field, "")
        )
        chosen[field] = text.strip() or None
    for field in ("row_kind", "unsold", "guest"):
        if text := chosen[field]:
            chosen[field] = [each.strip() for each in text.split(",")]
    if chosen["guest"] == ["none"]:
        chosen["guest"] = ""
    if chosen["exchange_rate"]:
        chosen["exchange_rate"] = re.split(r"(?<=\d)[,; ]+(?=[^\d,; ])", chosen["exchange_rate"])
    if chosen["item_separator"] == "none":
        chosen["item_separator"] = ""
    return {field: value for field, value in chosen.items() if value is not None}


def _label(field: str) -> str:
    return field.replace("_", " ").capitalize()


def _ask(question: Question) -> None:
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


def _offer_to_save(imported: Imported, files: list[Path]) -> None:
    saving = st.container(horizontal=True, vertical_alignment="bottom")
    refusal, warnings = st.container(), st.container()
    with warnings:
        uploads.show_warnings(imported.report)
    with saving:
        title = imported.report.title(files).removesuffix(".gz")
        title = (Path(title).stem if len(files) == 1 else title)[:LONGEST_NAME] or "Upload"
        meaning = "What the data set is called in lists."
        name = st.text_input("Name", help=meaning, **state.linked("name", title))
        wanted = st.button(
            "Save data set", type="primary", key=_SAVE, help="Keep it, and go on to training."
        )
    if wanted:
        with refusal, messages():
            dataset = store(name.strip() or title, imported)
            st.session_state[_SAVED] = dataset.id
            st.session_state.pop("upload")
            state.change("upload", None)
            uploads.release(files)
            state.leave_for("train", dataset=dataset.id)
