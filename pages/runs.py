"""Every run and data set: find, compare, rename, export, import and delete."""

import streamlit as st

from eventlens.ui import state
from eventlens.ui.frame import page
from eventlens.ui.labels import show_undo
from eventlens.ui.library import (
    choose_runs,
    show_comparison,
    show_datasets,
    show_import,
    show_run,
    show_trash,
    show_unreadable,
)

page("Runs")

show_undo()
show_unreadable()
meaning = "Looks in names, notes, models and states."
search = st.text_input(
    "Search", icon=":material/search:", help=meaning, **state.linked("search", "")
)
runs_tab, datasets_tab, import_tab, trash_tab = state.tabs(
    ["Runs", "Data sets", "Import a run", "Trash"]
)
with datasets_tab:
    show_datasets(search)
with import_tab:
    show_import()
with trash_tab:
    show_trash()
with runs_tab:
    chosen = choose_runs(search)
    if len(chosen) == 1:
        show_run(chosen[0])
    elif chosen:
        show_comparison(chosen)
