"""The searchable tables of runs and data sets."""

from urllib.parse import quote

import pandas as pd
import streamlit as st

from eventlens.findings import headline
from eventlens.runs import Run, StoreError
from eventlens.runs.trash import KEPT_FOR
from eventlens.ui import state
from eventlens.ui.labels import TRASH_NOTE, confirm_deletion, offer_restoring
from eventlens.ui.launch import page_of
from eventlens.ui.session import distinct_names, home
from eventlens.ui.tables import choose_rows, show_table
from eventlens.ui.text import plain

_CREATED = st.column_config.DatetimeColumn("Created", format="D MMM, HH:mm")
_OPEN = st.column_config.LinkColumn("", display_text="Open", width=55)


def choose_runs(search: str) -> list[Run]:
    """The table of runs, and the selection, which the address keeps."""
    runs = {run.id: run for run in home().runs()}
    if not runs:
        st.info("There are no runs yet. Try a sample on the Start page, or import a run.")
        return []
    table = _matching(pd.DataFrame([_row(run) for run in runs.values()]), search)
    if table.empty:
        st.caption("No run matches the search.")

    columns = {
        "open": _OPEN,
        "name": "Run",
        "data": "Data set",
        "model": "Model",
        "state": "State",
        "result": "Held-out result",
        "created": _CREATED,
        "note": "Note",
    }
    choose_rows(table, columns, table["id"], "runs", several=True)
    chosen = st.multiselect(
        "Selected runs",
        placeholder="One to rename, rerun, export or delete; several to compare",
        help="You can also tick rows at the left edge of the table.",
        **state.some_of("runs", distinct_names(list(runs.values()))),
    )
    return [runs[each] for each in chosen]


def show_datasets(search: str) -> None:
    users = [run.dataset.id for run in home().runs()]
    rows = [
        {
            "open": f"datasets?dataset={dataset.id}",
            "name": dataset.name,
            "size": dataset.report.headline(),
            "runs": users.count(dataset.id),
            "created": dataset.created,
            "note": dataset.label.note,
        }
        for dataset in home().datasets()
    ]
    if not rows:
        st.info("There are no data sets yet. Add one on the Upload page.")
        return
    columns = {"open": _OPEN, "name": "Data set", "size": "Size", "runs": "Runs"}
    show_table(
        _matching(pd.DataFrame(rows), search), columns | {"created": _CREATED, "note": "Note"}
    )
    st.caption("Open a data set to see its import report, and to slice, rename or delete it.")


def show_unreadable() -> None:
    for folder, reason in home().unreadable().items():
        message, action = st.columns([6, 1], vertical_alignment="center")
        message.warning(plain(reason), icon=":material/broken_image:")
        with action:
            question = f"Delete this folder? {TRASH_NOTE}"
            if confirm_deletion(question, "It cannot be opened.", key=str(folder)):
                home().trash.put(folder)
                st.rerun()


def show_trash() -> None:
    st.caption(f"What you delete stays here for {KEPT_FOR.days} days.")
    if not (items := home().trash.items()):
        st.info("The trash is empty.")
    for item in items:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            line = f"The {item.noun} “{item.name}”, deleted on {item.when:%d %b at %H:%M}"
            st.markdown(plain(line), width="stretch")
            offer_restoring(item, "Restore")
            question, label = f"Delete “{item.name}” for good?", "Delete for good"
            if confirm_deletion(question, "Frees its space.", key=item.folder.name, label=label):
                home().trash.destroy(item)
                st.rerun()


def _row(run: Run) -> dict[str, object]:
    try:
        result = headline(run.kind, run.metrics()) if run.is_finished() else ""
    except StoreError as error:
        result = str(error)
    return {
        "id": run.id,
        "open": f"{page_of(run)}?run={quote(run.id)}",
        "name": run.name,
        "data": run.dataset.name,
        "model": "sweep" if run.kind == "sweep" else run.config.get("model"),
        "state": str(run.status().state),
        "result": result,
        "created": run.created,
        "note": run.label.note,
    }


def _matching(table: pd.DataFrame, search: str) -> pd.DataFrame:
    """The rows that hold every word of the search."""
    shown = table.drop(columns=["open", "created"]).astype(str).fillna("")
    text = shown.agg(" ".join, axis=1).str.casefold()
    return table[[all(word in row for word in search.casefold().split()) for row in text]]
