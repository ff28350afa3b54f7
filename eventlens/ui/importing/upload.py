"""From uploaded files to a stored data set, with a preview to check on the way."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from eventlens.intake import Imported, IntakeError, Kind, Options, Refinement, refine
from eventlens.intake.columns.combining import combine
from eventlens.intake.columns.kind import likely_kind
from eventlens.intake.columns.unnesting import open_records
from eventlens.intake.errors import Question, listed
from eventlens.intake.formats import open_sheets
from eventlens.intake.items import not_goods
from eventlens.intake.options import OPENING
from eventlens.intake.reading import interpret
from eventlens.intake.sheet import Sheet
from eventlens.runs.label import LONGEST_NAME
from eventlens.ui import state
from eventlens.ui.importing import held
from eventlens.ui.importing.columns import correct_columns
from eventlens.ui.importing.corrections import ask, correct_form
from eventlens.ui.importing.files import show_files
from eventlens.ui.importing.report import show_figures, show_rows, show_warnings, worded
from eventlens.ui.importing.stored import store
from eventlens.ui.text import plain

Result = TypeVar("Result")

_KINDS = {"events": "An event log", "orders": "An order history"}
_PREVIEW_ROWS = 5


def show_upload(files: list[Path]) -> None:
    """What came of the files stands at the top, above the controls that change it."""
    listing, outcome, preview = st.container(), st.container(), st.container()
    with st.expander("How the file is written"):
        form = correct_form()
    imported = None
    try:
        with preview:
            imported = _read(files, form)
    except Question as question:
        with outcome:
            ask(question)
    except IntakeError as error:
        outcome.error(worded(error.cause), icon=":material/error:")
        outcome.caption("Correct the choices below, or upload another file.")
    with listing:
        show_files(files, readable=imported is not None)
    if imported:
        with outcome:
            imported = _offer_to_save(imported, files)
        show_figures(imported.report, lambda: imported.dropped, files[0].name)
        st.write("**The table as understood**")
        show_rows(imported.table, _PREVIEW_ROWS)


def _read(files: list[Path], form: dict[str, Any]) -> Imported:
    opening = Options(**{field: form[field] for field in OPENING if field in form})
    sheets = _kept("sheets", opening, lambda: open_sheets(files, opening))
    kind = _choose_kind(sheets, opening)
    options = Options(**form)
    combined = _kept(
        "combined",
        (kind, form),
        lambda: open_records(combine(sheets, kind, options), kind, options),
    )
    sheet = combined.sheet
    st.dataframe(sheet.head(_PREVIEW_ROWS), placeholder="", row_height=28)
    st.caption(plain("; ".join(f"{name}: {how}" for name, how in sheet.forms.items())))
    chosen = Options(**form, **correct_columns(sheet, kind))
    return _kept("imported", (kind, chosen), lambda: interpret(combined, kind, chosen))


def _choose_kind(sheets: list[Sheet], opening: Options) -> Kind:
    likely = _kept("kind", opening, lambda: likely_kind(sheets))
    return st.segmented_control(
        "This is",
        required=True,
        help="An event log has a time and a marker on each row. An order history has a customer "
        "and a date.",
        **state.one_of("kind", _KINDS, likely),
    )


def _offer_to_save(imported: Imported, files: list[Path]) -> Imported:
    saving, warnings = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    if imported.kind == "orders" and (extras := not_goods(imported.table, imported.report)):
        meaning = plain(f"{listed(extras)} would otherwise be forecast like any item.")
        if st.checkbox(
            "Leave out what is not goods", help=meaning, **state.linked("goods_only", False)
        ):
            whole, refinement = imported, Refinement(leave_out=extras)
            imported = _kept("goods", whole, lambda: refine(whole, refinement))
    with warnings:
        show_warnings(imported.report)
    with saving:
        title = imported.report.title(files).removesuffix(".gz")
        title = (Path(title).stem if len(files) == 1 else title)[:LONGEST_NAME] or "Upload"
        meaning = "What the data set is called in lists."
        name = st.text_input("Name", help=meaning, **state.linked("name", title))
        wanted = st.button("Save data set", type="primary", help="Keep it, and go on to training.")
    if wanted:
        dataset = store(name.strip() or title, imported)
        st.session_state.pop("upload")
        state.change("upload", None)
        held.release(files)
        state.leave_for("train", dataset=dataset.id)
    return imported


def _kept(step: str, inputs: object, compute: Callable[[], Result]) -> Result:
    """A step's result, kept with the upload until its inputs change. Large files take minutes."""
    key = state.value("upload", None)
    if st.session_state.get("upload", {}).get("key") != key:
        st.session_state["upload"] = {"key": key}
    upload = st.session_state["upload"]
    if step not in upload or upload[step][0] != inputs:
        upload.pop(step, None)
        with state.notices(), st.spinner("Reading"):
            upload[step] = inputs, compute()
    return upload[step][1]
