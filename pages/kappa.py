"""Compare settings of κ over seeds."""

import streamlit as st

from eventlens.ui import state
from eventlens.ui.frame import page
from eventlens.ui.session import choose_run, home
from eventlens.ui.sweeps import show_new_sweep, show_sweep

corner = page("Compare κ")

has_sweeps = any(run.kind == "sweep" for run in home().runs())
if has_sweeps and not state.value("dataset", None):
    with corner.container(horizontal=True, vertical_alignment="bottom"):
        run = choose_run("sweep")
        meaning = "Compare κ on other data or settings."
        if st.button("New sweep", icon=":material/add:", help=meaning) and run:
            dataset = home().keep(run.dataset)  # An imported sweep's may not be here yet.
            st.switch_page("pages/kappa.py", query_params={"dataset": dataset.id})
    if run:
        show_sweep(run)
else:
    if has_sweeps:
        st.page_link("pages/kappa.py", label="Earlier sweeps", icon=":material/arrow_back:")
    show_new_sweep()
