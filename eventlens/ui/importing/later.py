"""A newer file for a run, read like the run's own."""

from collections.abc import Sequence

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from eventlens.intake import Imported, IntakeError, Options, Report, read_like
from eventlens.intake.errors import Question
from eventlens.intake.imported import NOT_GOODS, THIN
from eventlens.ui.importing.report import worded
from eventlens.ui.text import plain
from eventlens.ui.uploads import saved

_MEMORY = "later upload"


def read_upload(
    uploads: Sequence[UploadedFile], report: Report, *, same_slice: bool = False
) -> Imported | None:
    """The files as one import, with shared rows once. Or the page asks, or says why not."""
    subject = [upload.file_id for upload in uploads], report, same_slice
    if st.session_state.get(_MEMORY, {}).get("subject") != subject:
        st.session_state[_MEMORY] = {"subject": subject, "answers": {}}
    memory = st.session_state[_MEMORY]
    try:
        if "imported" not in memory:
            options = Options(count_once=True, **memory["answers"])
            with st.spinner("Reading"), saved(uploads) as paths:
                memory["imported"] = read_like(paths, report, options, same_slice=same_slice)
    except Question as question:
        st.warning(plain(question.cause), icon=":material/help:")
        with st.container(horizontal=True):
            for answer, meaning in question.answers.items():
                given = {question.option: answer}
                st.button(plain(meaning), on_click=memory["answers"].update, args=[given])
    except IntakeError as error:
        st.error(worded(error.cause), icon=":material/error:")
        st.caption("The file needs the columns of the one that this run was trained on.")
    else:
        show_reading(memory["imported"].report)
    return memory.get("imported")


def show_reading(report: Report) -> None:
    for warning in report.warnings:
        if not warning.startswith((THIN, NOT_GOODS)):  # These are advice on training.
            st.warning(worded(warning), icon=":material/warning:")
    drops = "".join(f" Dropped {drop.rows:,}: {drop.reason}." for drop in report.drops)
    st.caption(
        plain(f"Read {report.headline()}, from {report.first_time} to {report.last_time}.{drops}"),
        help=plain(" ".join(report.notes)),
    )
