"""From uploaded files to a stored data set, with a preview to check on the way."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from eventlens.intake import Imported, IntakeError, Kind, Options
from eventlens.intake.columns.combining import combine
from eventlens.intake.columns.roles import assign, likely_kind
from eventlens.intake.errors import Question
from eventlens.intake.formats import open_sheets
from eventlens.intake.reading import interpret
from eventlens.intake.sheet import Sheet
from eventlens.runs.label import LONGEST_NAME
from eventlens.ui import state
from eventlens.ui.importing.corrections import OPENING, ask, correct_columns, correct_form
from eventlens.ui.importing.report import show_report, show_rows
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens.ui.uploads import saved

Result = TypeVar("Result")

_KINDS = {"events": "An event log", "orders": "An order history"}
_PREVIEW_ROWS = 5


def choose_files() -> list[UploadedFile]:
    """The uploads. They are held apart from the control, which forgets them on a page switch."""
    dropped = st.file_uploader(
        "Your export, as it came",
        accept_multiple_files=True,
        key="uploader",
        on_change=_hold_files,
        help="CSV, TSV, Excel, Parquet, JSON Lines or SNAP’s text format, also zipped or gzipped. "
        "Several files make one data set.",
    )
    files = st.session_state.get("upload", {}).get("files", [])
    if files and not dropped:
        st.caption(plain(f"Not saved yet: {', '.join(file.name for file in files)}"))
    return files


def _hold_files() -> None:
    files = st.session_state["uploader"]
    st.session_state["upload"] = {"files": files}
    state.change("upload", files[-1].file_id if files else None)


def show_upload(files: list[UploadedFile]) -> None:
    preview, columns = st.container(), st.container()
    with st.expander("How the file is written"):
        form = correct_form()
    try:
        with preview:
            kind, sheets = _open(files, form)
        with columns:
            imported = _interpret(sheets, kind, form)
    except Question as question:
        ask(question)
    except IntakeError as error:
        st.error(plain(error.cause), icon=":material/error:")
        st.caption("Correct the choices above, or upload another file.")
    else:
        _offer_to_save(imported, files)
        show_report(imported.report, lambda: imported.dropped, files[0].name)
        st.write("**The table as understood**")
        show_rows(imported.table, _PREVIEW_ROWS)


def _open(files: list[UploadedFile], form: dict[str, Any]) -> tuple[Kind, list[Sheet]]:
    options = Options(**{field: form[field] for field in OPENING if field in form})

    def read() -> list[Sheet]:
        with saved(files) as paths:
            return open_sheets(paths, options)

    sheets = _held("sheets", options, read)
    kind = st.segmented_control(
        "This is",
        required=True,
        help="An event log has a sequence, a time and a marker on each row. An order history has "
        "a customer, a date and an item.",
        **state.one_of("kind", _KINDS, likely_kind(sheets)),
    )
    return kind, sheets


def _interpret(sheets: list[Sheet], kind: Kind, form: dict[str, Any]) -> Imported:
    combined = _held("combined", (kind, form), lambda: combine(sheets, kind, Options(**form)))
    sheet = combined.sheet
    st.caption(plain("; ".join(f"{name}: {how}" for name, how in sheet.forms.items())))
    st.dataframe(sheet.head(_PREVIEW_ROWS), placeholder="", row_height=28)
    chosen = correct_columns(list(sheet.columns), assign(sheet, kind, Options()))
    options = Options(**form, **chosen)
    return _held("imported", (kind, options), lambda: interpret(combined, kind, options))


def _offer_to_save(imported: Imported, files: list[UploadedFile]) -> None:
    stem = (PurePath(files[0].name.removesuffix(".gz")).stem or "Upload")[:LONGEST_NAME]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        meaning = "What the data set is called in lists."
        name = st.text_input("Name", help=meaning, **state.linked("name", stem))
        wanted = st.button("Save data set", type="primary", help="Keep it, and go on to training.")
    if wanted:
        with st.spinner("Saving"):
            dataset = home().add_dataset(name, imported)
        del st.session_state["upload"]
        state.change("upload", None)
        st.switch_page("pages/train.py", query_params={"dataset": dataset.id})


def _held(step: str, inputs: object, compute: Callable[[], Result]) -> Result:
    """A step's result, kept with the upload until its inputs change. Large files take minutes."""
    upload = st.session_state["upload"]
    if step not in upload or upload[step][0] != inputs:
        upload.pop(step, None)
        with st.spinner("Reading"):
            upload[step] = inputs, compute()
    return upload[step][1]
