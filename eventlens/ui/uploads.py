"""Uploads kept in the home folder until they are used, so that a refresh does not lose them.

Each file has an id. A key, which is fit for a page's address, joins the ids of several.
"""

import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from eventlens.charts.profile import histogram
from eventlens.intake import Imported, IntakeError, Options, Report, csv_bytes, read_like
from eventlens.intake.errors import Question
from eventlens.intake.report import Example
from eventlens.ui.display import download, number, show_chart, show_table
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens_base.files import atomically, remove

# MERGED uploads
# Uploads as files on disk, which is what the intake reads.

_LONGEST_NAME = 60  # characters, so that any script fits a file system's 255 bytes


def file_name(upload: UploadedFile) -> str:
    """The upload's own name, as far as every file system takes it."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", upload.name)[-_LONGEST_NAME:].strip(". ")
    return name or "upload"


@contextmanager
def saved(uploads: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """Each upload keeps its name, which messages quote, in a temporary folder of its own."""
    with TemporaryDirectory() as scratch:
        paths = []
        for index, upload in enumerate(uploads):
            path = Path(scratch, str(index), file_name(upload))
            path.parent.mkdir()
            path.write_bytes(upload.getbuffer())
            paths.append(path)
        yield paths


# MERGED held
# Uploads kept in the home folder until they are used, so that a refresh does not lose them.
#
# Each file has an id. A key, which is fit for a page's address, joins the ids of several.

HELD_FOR = timedelta(days=2)
_ID = re.compile("[0-9a-f]{12}")


def hold(uploads: Sequence[UploadedFile], key: str | None = None) -> str:
    """The key of these files, and of those of `key` that have other names."""
    for folder in _shelf().glob("*"):
        if time.time() - folder.stat().st_mtime > HELD_FOR.total_seconds():
            remove(folder)
    names = {file_name(upload) for upload in uploads}
    paths = [path for path in files(key) if path.name not in names]
    for upload in uploads:
        paths.append(_shelf() / secrets.token_hex(6) / file_name(upload))
        with atomically(paths[-1].parent) as scratch:
            scratch.mkdir(parents=True)
            (scratch / paths[-1].name).write_bytes(upload.getbuffer())
    return key_of(paths)


def files(key: str | None) -> list[Path]:
    """Those that are still there."""
    return [path for each in _ID.findall(key or "") for path in (_shelf() / each).glob("*")]


def key_of(paths: Sequence[Path]) -> str:
    return "-".join(path.parent.name for path in paths)


def release(paths: Sequence[Path]) -> None:
    for path in paths:
        remove(path.parent)


def _shelf() -> Path:
    return home().folder / "uploads"


# MERGED report
# The import report on a page.


def label_of(field: str) -> str:
    return field.replace("_", " ").replace("-", " ").capitalize()


def show_warnings(report: Report) -> None:
    """The report's warnings, each with the controls that would help."""
    for warning in report.warning_messages():
        st.warning(plain(warning.on_page), icon=":material/warning:")


def show_figures(report: Report, dropped: Callable[[], pd.DataFrame], owner: str) -> None:
    counts = {noun: count for noun, count in report.counts.items() if count}
    with st.container(horizontal=True, gap="medium"):
        for noun, count in counts.items():
            st.metric(noun.capitalize(), f"{count:,}", width="content")
    is_log = "events" in counts
    # As code, a time is copied exactly as Slice takes it.
    st.write(
        f"Kept {report.kept:,} of {report.rows:,} rows, from `{report.first_time}` to "
        f"`{report.last_time}`. {report.tie_share:.1%} of {'events' if is_log else 'orders'} "
        "have the same time as the one before."
    )
    notes = [message for message in report.messages if not message.is_warning]
    st.write("\n".join(f"- {plain(note.on_page)}" for note in notes))
    if report.drops:
        _show_drops(report)
        meaning = "Every row that was not kept, with its line and the reason."
        download("Dropped rows", lambda: csv_bytes(dropped()), owner, "dropped.csv", meaning)
    left, right = st.columns(2)
    steps, wholes = ("Events", "Sequences") if is_log else ("Orders", "Customers")
    lengths = f"{steps} {'in a sequence' if is_log else 'of a customer'}"
    gaps = f"Gap between {steps.lower()} ({report.gap_unit or 'the file’s own unit'})"
    with left:
        show_chart(histogram(report.lengths, lengths, wholes), "lengths")
    with right:
        show_chart(histogram(report.gaps, gaps, "Gaps"), "gaps")


def show_rows(table: pd.DataFrame, count: int) -> None:
    first = table.head(count).dropna(axis="columns", how="all")
    show_table(first, dict.fromkeys(first.columns), row_height=28)


def _show_drops(report: Report) -> None:
    rows = [
        (*(("", None) if index else (drop.reason, drop.rows)), example.place, example.text)
        for drop in report.drops
        for index, example in enumerate(drop.examples or [Example(None, None, "")])
    ]
    columns = {
        "reason": "Dropped because",
        "rows": number("Rows", "localized"),
        "place": "For example",
        "text": st.column_config.TextColumn("Which reads", width="large"),
    }
    show_table(pd.DataFrame(rows, columns=list(columns)), columns, row_height=28)


# MERGED later
# A newer file for a run, read like the run's own.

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
        st.error(plain(error.cause), icon=":material/error:")
        st.caption("The file needs the columns of the one that this run was trained on.")
    else:
        show_reading(memory["imported"].report)
    return memory.get("imported")


def show_reading(report: Report) -> None:
    for warning in report.warning_messages(about_training=False):
        st.warning(plain(warning.text), icon=":material/warning:")
    drops = "".join(f" Dropped {drop.rows:,}: {drop.reason}." for drop in report.drops)
    st.caption(
        plain(f"Read {report.headline()}, from {report.first_time} to {report.last_time}.{drops}"),
        help=plain(" ".join(each.text for each in report.messages if not each.is_warning)),
    )
