"""The Upload page's files: bringing, adding and removing them."""

from pathlib import Path

import streamlit as st

from eventlens.ui import state
from eventlens.ui.frame import messages
from eventlens.ui.importing import held
from eventlens.ui.text import plain

_FORMATS = (
    "CSV, TSV, Excel, Parquet, JSON, XES or cascades as text, also in zip, tar or gzip. Several "
    "files make one data set."
)


def held_files() -> list[Path]:
    key = state.value("upload", None)
    files = held.files(key)
    if key and held.key_of(files) != key:
        state.warn(
            "A file of this link is no longer here: it was saved, removed, or left too long."
        )
    return files


def offer_upload(label: str, keeping: list[Path]) -> None:
    """The control is empty again afterwards, since its key belongs to the files."""
    key = state.key("uploader", label, st.session_state.get("uploads", 0))
    uploads = st.file_uploader(label, accept_multiple_files=True, key=key, help=_FORMATS)
    if uploads:
        with messages():
            files = held.hold(uploads, held.key_of(keeping))
            st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
            state.change("upload", files)
            st.rerun()


def show_files(files: list[Path], readable: bool) -> None:
    """A new file joins files that can be read, and takes the place of those that cannot."""
    listing, bringing = st.columns([3, 2])
    with bringing:
        if readable:
            offer_upload("Add a file to this data set", files)
        else:
            offer_upload("Upload another file instead", [])
    listing.caption("Not saved yet. Click a file to remove it.")
    with listing.container(horizontal=True, gap="xsmall"):
        for path in files:
            st.button(
                plain(path.name),
                icon=":material/close:",
                key=f"remove-{path.parent.name}",
                help="Remove this file.",
                on_click=_remove,
                args=[path, files],
            )
        if not readable:
            key = state.key("add", held.key_of(files))  # A new file closes it.
            meaning = "For a data set of several."
            with st.popover("Add a file", icon=":material/add:", help=meaning, key=key):
                offer_upload("Add a file to this data set", files)


def _remove(path: Path, files: list[Path]) -> None:
    held.release([path])
    state.change("upload", held.key_of([each for each in files if each != path]) or None)
