"""Uploaded files on their way to the reader, which takes paths.

A file is either `saved` for the length of one reading, or held in the home folder until it is
used, so that a refresh does not lose it. Each held file has an id, and a key, which is fit for a
page's address, joins the ids of several.
"""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from eventlens.intake import Imported, IntakeError, Options, Report, read_like
from eventlens.intake.errors import Question
from eventlens.ui.frame import show_refusal
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens_base.files import atomically, remove, scratch_folder

_LONGEST_NAME = 60  # characters, so that any script fits a file system's 255 bytes
_ID = re.compile("[0-9a-f]{12}")
_MEMORY = "later upload"


@contextmanager
def saved(uploads: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """Yield the uploads as temporary files. Each keeps its name, which messages quote."""
    with scratch_folder() as scratch:
        yield [_write(upload, scratch / str(index)) for index, upload in enumerate(uploads)]


def hold(uploads: Sequence[UploadedFile], key: str | None = None) -> str:
    """Keep the uploads. Returns the key of the files of `key` followed by these."""
    ids = [path.parent.name for path in files(key)]
    for upload in uploads:
        ids.append(secrets.token_hex(6))
        with atomically(home().uploads / ids[-1]) as scratch:
            _write(upload, scratch)
    return "-".join(ids)


def files(key: str | None) -> list[Path]:
    """The held files of this key that are still there."""
    return [path for each in _ID.findall(key or "") for path in (home().uploads / each).glob("*")]


def key_of(paths: Sequence[Path]) -> str:
    """The key of these held files."""
    return "-".join(path.parent.name for path in paths)


def release(paths: Sequence[Path]) -> None:
    """Delete these held files."""
    for path in paths:
        remove(path.parent)


def read_upload(
    uploads: Sequence[UploadedFile], report: Report, *, same_slice: bool = False
) -> Imported | None:
    """Read later files for a run, like those of its `report`, and say what was read.

    `same_slice` is that of `read_like`. Rows that the files share count once. Returns None where
    the page has to ask how to read them, or says why it cannot.
    """
    subject = [upload.file_id for upload in uploads], report, same_slice
    if st.session_state.get(_MEMORY, {}).get("subject") != subject:
        st.session_state[_MEMORY] = {"subject": subject, "options": Options()}
    memory = st.session_state[_MEMORY]
    try:
        if "imported" not in memory:
            options = memory["options"]
            with st.spinner("Reading"), saved(uploads) as paths:
                memory["imported"] = read_like(paths, report, options, same_slice=same_slice)
    except Question as question:
        st.warning(plain(question.cause), icon=":material/help:")
        with st.container(horizontal=True):
            for answer, meaning in question.answers.items():
                st.button(plain(meaning), on_click=_answer, args=[memory, question, answer])
        memory["asks_for_rates"] = question.option == "revenue_in"
    except IntakeError as error:
        show_refusal(plain(error.cause))
        st.caption("The file needs the columns of the one that this run was trained on.")
    else:
        show_reading(memory["imported"].report)
    if memory.get("asks_for_rates") and "imported" not in memory:
        rates = st.text_input("Or convert, at these rates", placeholder="EUR=0.85 USD=0.8") or None
        if rates != memory["options"].exchange_rate:
            memory["options"] = replace(memory["options"], exchange_rate=rates)
            st.rerun()
    return memory.get("imported")


def show_reading(report: Report) -> None:
    """The report of a later file in one line, below its warnings."""
    for warning in report.warning_messages(about_training=False):
        st.warning(plain(warning.text), icon=":material/warning:")
    drops = "".join(f" Dropped {drop.rows:,}: {drop.reason}." for drop in report.drops)
    st.caption(
        plain(f"Read {report.headline()}, from {report.first_time} to {report.last_time}.{drops}"),
        help=plain(" ".join(each.text for each in report.messages if not each.is_warning)),
    )


def show_warnings(report: Report) -> None:
    """The warnings of a report, each with the controls that would help."""
    for warning in report.warning_messages():
        st.warning(plain(warning.on_page), icon=":material/warning:")


def _answer(memory: dict[str, Any], question: Question, answer: str) -> None:
    options, given = memory["options"], {question.option: answer}
    own = {it: replace(options.per_file.get(it, Options()), **given) for it in question.files}
    memory["options"] = replace(options, **({"per_file": options.per_file | own} if own else given))


def _write(upload: UploadedFile, folder: Path) -> Path:
    """Into a new folder, under the upload's own name as far as every file system takes it."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", upload.name)[-_LONGEST_NAME:].strip(". ")
    folder.mkdir(parents=True)
    path = folder / (name or "upload")
    path.write_bytes(upload.getbuffer())
    return path
