"""Choose a data set and a model, and queue a run."""

import streamlit as st

from eventlens.runs.settings import complete_settings
from eventlens.ui import settings as controls
from eventlens.ui.frame import messages, page
from eventlens.ui.session import choose_dataset
from eventlens.ui.training import RUN_KINDS, choose_run_name, launch, link_with, model_run
from eventlens.ui.uploads import show_warnings

page("Train")

if dataset := choose_dataset():
    kind = RUN_KINDS[dataset.kind]
    like = model_run(kind)
    start = complete_settings(kind, like.config if like else {})

    st.caption(dataset.report.headline())
    show_warnings(dataset.report)
    name = choose_run_name(dataset)
    settings = controls.basic_settings(kind, start, dataset)
    inputs = controls.choose_inputs(dataset, like) if kind == "network" else {}
    with st.expander("Advanced settings"):
        settings = controls.advanced_settings(kind, settings, dataset)
        placement = controls.choose_placement()

    controls.show_placement(placement.suiting(kind, settings, dataset))
    meaning = "Queue the run, and watch its progress. Some data is held out to test it."
    if st.button("Start training", type="primary", disabled=inputs is None, help=meaning):
        with messages():
            launch(name, kind, dataset, settings, placement, inputs=inputs)
    if kind == "baskets" and dataset.report.counts["items"]:
        link_with(dataset, "kappa", "Or compare several values of κ", "tune")
