"""The Upload page: from files to a stored data set, with a preview to correct on the way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from eventlens.intake import Imported, IntakeError, Kind, Options
from eventlens.intake.columns.combining import combine
from eventlens.intake.columns.kind import KINDS, likely_kind
from eventlens.intake.columns.roles import assign_roles
from eventlens.intake.columns.unnesting import open_records
from eventlens.intake.errors import Question, listed
from eventlens.intake.formats import open_tables
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import OPENING
from eventlens.intake.raw_table import RawTable
from eventlens.intake.reading import interpret
from eventlens.runs.files import LONGEST_NAME
from eventlens.ui import state, uploads
from eventlens.ui.datasets import show_figures, show_message_templates, show_rows, store
from eventlens.ui.display import download
from eventlens.ui.frame import messages, show_refusal
from eventlens.ui.text import plain
from eventlens.ui.upload_form import (
    CONTROLS_IN_A_ROW,
    address_name,
    chosen_form,
    label_of,
    show_form,
    show_sheets,
)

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
        "customer": "Who bought. A second column, such as a phone number, stands in for guests.",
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
_SEVERAL = ("marker", "time", "time_of_day", "customer")  # These may take several columns.
_OWNERS = ("kind", "wide_rows", *OPENING)  # A change of these resets the chosen columns.

_MESSAGES = {"auto": "Automatic", "templates": "Group into templates", "text": "Keep the text"}

_FORMATS = (
    "CSV, TSV, Excel, Parquet, JSON, XES or cascades as text, also in zip, tar or gzip. Several "
    "files make one data set."
)

Result = TypeVar("Result")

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
    imported = None
    try:
        with preview:
            imported = _read(files, chosen_form())
    except Question as question:
        with outcome:
            _ask(question)
    except IntakeError as error:
        with outcome:
            show_refusal(plain(error.cause))
            st.caption("Correct the choices below, or upload another file.")
    with st.expander("How the file is written"):
        opened = st.session_state["upload"].get("tables")
        show_form(opened or column_names([path.name for path in files]))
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
        "Columns are recognised by what they hold, and you can correct the guess. Exports "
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


def _read(files: list[Path], form: Options) -> Imported:
    opening = _opening(form)
    raws = _cached("raw tables", opening, lambda: open_tables(files, opening))
    names = (name for raw in raws for name in (raw.sheets.file, raw.name) if name)
    st.session_state["upload"]["tables"] = list(dict.fromkeys(names))
    show_sheets(raws)
    kind = _choose_kind(raws, opening)
    systems = _cached(
        "systems",
        (kind, form),
        lambda: [open_records(each, kind, each.options) for each in combine(raws, kind, form)],
    )
    corrected = []
    for place, combined in enumerate(systems):
        raw = combined.raw
        with st.container(border=len(systems) > 1):
            if len(systems) > 1:
                st.write(f"**{plain(listed(combined.files, 3))}**")
            st.dataframe(raw.head(_PREVIEW_ROWS), placeholder="", row_height=28)
            st.caption(plain("; ".join(f"{name}: {how}" for name, how in raw.forms.items())))
            chosen = _correct_columns(raw, kind, partial(_own_name, raw.name, place == 0))
        corrected.append(replace(combined, options=replace(combined.options, **chosen)))
    inputs = kind, form, [each.options for each in corrected]
    return _cached("imported", inputs, lambda: interpret(corrected, kind))


def _opening(form: Options) -> Options:
    """The choices whose change makes it necessary to open the files again."""
    per_file = {file: _opening(own) for file, own in form.per_file.items()}
    per_file = {file: own for file, own in per_file.items() if own != Options()}
    return Options(**{field: getattr(form, field) for field in OPENING}, per_file=per_file)


def _own_name(file: str, is_first: bool, field: str) -> str:
    """In the address. The first file's corrections have plain names, and stay as others join."""
    name = address_name(file, field)
    return field if is_first and name not in state.names() else name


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
    try:
        likely = _cached("kind", opening, lambda: likely_kind(raws))
    except Question:
        if state.value("kind", None, lambda it: it in KINDS) is None:
            st.dataframe(raws[0].head(_PREVIEW_ROWS), placeholder="", row_height=28)
            raise
        likely = None
    return st.segmented_control(
        "This is",
        required=True,
        help="An event log has a time and a marker on each row. An order history has a customer "
        "and a date.",
        **state.one_of("kind", KINDS, likely),
    )


def _correct_columns(raw: RawTable, kind: Kind, named: Callable[[str], str]) -> dict[str, Any]:
    """The columns that the user chose. The other controls show what is guessed, given those.

    `named` gives a field's name in the address.
    """
    names, roles = list(raw.columns), _ROLES[kind]
    asked = {
        role: state.value(named(role), [None], lambda it: isinstance(it, str)) for role in roles
    }
    chosen: dict[str, Any] = {
        role: wishes if role in _SEVERAL else "".join(wishes[:1])
        for role, wishes in asked.items()
        if set(wishes) <= set(names)
    }
    first, now = assign_roles(raw, kind, Options()), assign_roles(raw, kind, Options(**chosen))
    places = [
        place
        for _ in range(0, len(roles) + 1, CONTROLS_IN_A_ROW)
        for place in st.columns(CONTROLS_IN_A_ROW)
    ]
    for place, (role, meaning) in zip(places, roles.items(), strict=False):
        detected = (first if role in chosen else now).columns.get(role, [])
        label = label_of(role)
        if role in _SEVERAL:
            control = state.some_of(named(role), names, detected, of=_OWNERS)
            place.multiselect(label, placeholder="(none)", help=meaning, **control)
        else:
            options = {"": "(none)"} | {name: name for name in names}
            control = state.one_of(
                named(role), options, detected[0] if detected else "", of=_OWNERS
            )
            place.selectbox(label, help=meaning, **control)
        if role in now and (twin := f"{now[role]} (2)") in names:
            place.warning(plain(f"Two columns have this name. The other is “{twin}”."))
            chosen.setdefault(role, now.columns[role] if role in _SEVERAL else now[role])
    with places[len(roles)]:
        chosen |= (
            _idle_gap(named("idle_gap"))
            if kind == "events"
            else _cancelled(named("keep_cancelled"))
        )
    if kind == "events":
        chosen["messages"] = places[len(roles) + 1].selectbox(
            "Messages",
            help="Markers that are free text, such as log messages, are grouped into templates: "
            "the same words, with other ids, numbers or names.",
            **state.one_of(named("messages"), _MESSAGES),
        )
    return chosen


def _idle_gap(name: str) -> dict[str, Any]:
    gap = st.text_input(
        "Split at a pause of",
        placeholder="Never",
        help="A longer pause starts a new sequence: 30min or 2h for dates, or a number in the "
        "file’s own unit.",
        **state.linked(name, ""),
    )
    return {"idle_gap": gap.strip() or None}


def _cancelled(name: str) -> dict[str, Any]:
    meaning = "Lines that are cancelled, refunded, unpaid or drafts are dropped otherwise."
    keep = st.checkbox("Keep cancelled", help=meaning, **state.linked(name, False))
    return {"keep_cancelled": keep}


def _ask(question: Question) -> None:
    """An answer sets the control that the question is about."""
    st.warning(plain(question.cause), icon=":material/help:")
    with st.container(horizontal=True):
        for answer, meaning in question.answers.items():
            st.button(
                plain(meaning),
                on_click=_answer,
                args=[question, answer],
                help="You can change it later, with the controls below.",
            )


def _answer(question: Question, answer: str) -> None:
    for file in question.files or [""]:
        state.change(address_name(file, question.option), answer)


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
