"""A run in training, with the provisional network as soon as there is one."""

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.network import selection
from eventlens.charts.network.scene import build_scene
from eventlens.runs import Run
from eventlens.runs.jobs.network import FIRST_EDGES
from eventlens.ui.network.canvas import show_scene
from eventlens.ui.network.graph import layout_of
from eventlens.ui.progress import show_unfinished

_MARKERS, _EDGES = 50, 90


def show_first_look(run: Run) -> None:
    show_unfinished(run, news=(run.folder / FIRST_EDGES).exists)
    edges = run.read_table(FIRST_EDGES)
    if edges is None or edges.empty:
        return
    names = pd.Index(pd.concat([edges["source"], edges["target"]]).astype(str).unique())
    edges = selection.numbered(edges, names).assign(strength=edges["score"], standing="candidate")
    part = selection.readable_part(edges, _MARKERS)
    edges = selection.among(edges, part).head(_EDGES)
    influence = np.bincount(edges["tail"], edges["score"], len(names))
    layout = layout_of(part, names, edges)
    st.write("**A first look** at the strongest edges, not yet checked against chance.")
    markers = pd.DataFrame({"marker": names, "influence": influence})
    show_scene(build_scene(layout, markers, edges, Clock()), clickable=False)
