"""Renaming and deleting, for data sets and runs alike."""

import streamlit as st

from eventlens.runs import Dataset, Run
from eventlens.runs.label import Label
from eventlens.ui.text import plain


def edit_label(stored: Dataset | Run) -> None:
    with st.form(f"label-{stored.id}"):
        name = st.text_input("Name", stored.name, help="What it is called in lists.")
        note = st.text_area(
            "Note", stored.label.note, help="Anything worth remembering. Searchable."
        )
        if st.form_submit_button("Save"):
            Label(name, note).write(stored.folder)
            st.rerun()
    st.caption(plain(f"Stored in {stored.folder}"))


def confirm_deletion(question: str, meaning: str, *, key: str, disabled: bool = False) -> bool:
    """`key` names what goes, so that a late click cannot reach whatever took its place."""
    with st.popover("Delete", disabled=disabled, help=meaning, key=f"ask-{key}"):
        st.write(plain(question))
        return st.button("Yes, delete it", type="primary", key=f"confirm-{key}")
