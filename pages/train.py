"""Choose a data set and a model, and queue a run."""

from dataclasses import asdict

import streamlit as st

from eventlens.runs.settings import core_of
from eventlens.ui import settings as controls
from eventlens.ui.frame import page
from eventlens.ui.network.truth import choose_inputs
from eventlens.ui.session import choose_dataset
from eventlens.ui.text import plain
from eventlens.ui.training import RUN_KINDS, choose_run_name, launch, link_with, model_run

page("Train")

if dataset := choose_dataset():
    kind = RUN_KINDS[dataset.kind]
    like = model_run(kind)
    start = asdict(core_of(kind).Config()) | (like.config if like else {})

    st.caption(dataset.report.headline())
    for warning in dataset.report.warnings:
        st.warning(plain(warning))
    name = choose_run_name(dataset)
    settings = controls.basic_settings(kind, start, dataset)
    inputs = choose_inputs(dataset, like) if kind == "network" else {}
    with st.expander("Advanced settings"):
        settings = controls.advanced_settings(kind, settings)
        placement = controls.choose_placement()

    st.caption(
        f"It trains in the background on {placement.name}. Some data is held out to test it."
    )
    meaning = "Queue the run, and watch its progress."
    if st.button("Start training", type="primary", disabled=inputs is None, help=meaning):
        launch(name, kind, dataset, settings, placement, inputs=inputs)
    if kind == "baskets":
        link_with(dataset, "kappa", "Or compare several values of κ", "tune")
