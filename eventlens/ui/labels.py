"""Renaming, deleting and undoing that, for data sets and runs alike."""

from datetime import datetime, timedelta

import streamlit as st

from eventlens.runs import Dataset, Run
from eventlens.runs.files import EditConflict, Label
from eventlens.runs.trash import KEPT_FOR, Deleted
from eventlens.ui import state
from eventlens.ui.frame import messages
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens.wording import listed

_UNDO_SHOWN_FOR = timedelta(minutes=10)
TRASH_NOTE = f"It stays in the trash, on the Runs page, for {KEPT_FOR.days} days."


def edit_label(stored: Dataset | Run) -> None:
    """Show the form for a name and a note. Someone else's edit is never silently overwritten."""
    name, note, seen = (state.key("label", stored.id, part) for part in ("name", "note", "seen"))
    memory = st.session_state
    typed = Label(memory[name], memory[note]) if name in memory else None
    if typed in (None, memory.get(seen)) and typed != stored.label:  # No edit is under way.
        memory.update({name: stored.name, note: stored.label.note, seen: stored.label})
    with st.container(border=True):
        with st.form(f"label-{stored.id}", border=False):
            st.text_input("Name", key=name, help="What it is called in lists.")
            st.text_area("Note", key=note, help="Anything worth remembering. Searchable.")
            saving = st.form_submit_button("Save")
        if saving and typed:
            with messages():
                _save(stored, typed, seen)
    st.caption(plain(f"Stored in {stored.folder}"))


def offer_deletion(stored: Dataset | Run) -> bool:
    """Show the Delete button, or why it is disabled. Returns whether `stored` was just deleted."""
    obstacle, question = _obstacle(stored), f"Delete “{stored.name}”? {TRASH_NOTE}"
    meaning = "It goes to the trash."
    if confirmed := confirm_deletion(question, meaning, key=stored.id, disabled=bool(obstacle)):
        delete = home().delete_run if isinstance(stored, Run) else home().delete_dataset
        delete(stored.id)
    if obstacle:
        st.caption(plain(obstacle))
    return confirmed


def confirm_deletion(
    question: str, meaning: str, *, key: str, disabled: bool = False, label: str = "Delete"
) -> bool:
    """Show a button that asks `question`, with `meaning` as its help. Returns whether it is yes.

    `key` names what goes, so that a late click cannot reach whatever took its place.
    """
    with st.popover(label, disabled=disabled, help=meaning, key=f"ask-{key}"):
        st.write(plain(question))
        return st.button("Yes, delete it", type="primary", key=f"confirm-{key}")


def show_undo() -> None:
    """Offer to undo the last deletion, while it is fresh."""
    item = next((each for each in home().trash.items() if not each.was_replaced), None)
    if item and datetime.now().astimezone() - item.when < _UNDO_SHOWN_FOR:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(plain(f"The {item.noun} “{item.name}” was deleted."), width="stretch")
            offer_restoring(item, "Undo")


def offer_restoring(item: Deleted, label: str) -> None:
    """Show a button with this label that takes an item back out of the trash."""
    if st.button(label, icon=":material/undo:", key=f"{label}-{item.folder}", help="Put it back."):
        with messages():
            place = home().trash.restore(item)
            if item.noun == "file":
                st.toast(plain(f"It is back as {place}"), duration="infinite")
            st.rerun()


def _obstacle(stored: Dataset | Run) -> str:
    if isinstance(stored, Run):
        return "To delete it, cancel it first." if stored.status().state.active else ""
    users = [f"“{run.name}”" for run in home().runs() if run.dataset.id == stored.id]
    return f"To delete it, first delete its runs: {listed(users)}." if users else ""


def _save(stored: Dataset | Run, typed: Label, seen: str) -> None:
    try:
        typed.write_edit(stored.folder, st.session_state[seen])
    except EditConflict as conflict:
        st.session_state[seen] = Label.read(stored.folder)
        st.warning(plain(f"{conflict}\nYour text is not saved yet. Save again to replace theirs."))
    else:
        st.session_state[seen] = typed
        st.rerun()
