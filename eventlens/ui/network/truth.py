"""Scoring a run against a true network that the user has."""

import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import precision_recall
from eventlens.charts.network.selection import numbered
from eventlens.findings import truth_finding
from eventlens.intake import read_edges
from eventlens.runs import Run
from eventlens.runs.jobs.truth import attach_truth
from eventlens.runs.results import TRUTH
from eventlens.ui import loaded, state
from eventlens.ui.figures import show_chart
from eventlens.ui.frame import messages
from eventlens.ui.tables import number, show_table
from eventlens.ui.uploads import saved


def true_edges(run: Run) -> pd.DataFrame | None:
    path = run.folder / TRUTH
    return _numbered_truth(run, path.stat().st_mtime_ns) if path.exists() else None


def show_truth(run: Run) -> None:
    metrics = run.metrics()
    if scores := metrics.get("truth"):
        markers = metrics["log"]["markers"]
        chance = min(scores["true_edges"] / max(markers * (markers - 1), 1), 1)
        st.write(f"{truth_finding(scores)} Random pairs would score {chance:.2%}.")
        for column, (label, key, meaning) in zip(st.columns(3), _FIGURES, strict=True):
            column.metric(label, scores[key], format="percent", help=meaning)
        chart, table = st.columns([3, 2])
        curve = pd.DataFrame(scores["curve"], columns=["recall", "precision"])
        with chart:
            show_chart(precision_recall(curve, chance), "precision-recall")
        with table:
            st.caption("Keeping each marker’s K strongest effects")
            shares = {name: number(name.capitalize(), "percent") for name in _TOP_K_MEASURES}
            show_table(pd.DataFrame(scores["top_k"]), {"k": "K"} | shares)
        st.caption("On the Graph tab, “Colour by the truth” shows right, wrong and missed edges.")
    else:
        st.write("If you know the true network, upload it to score this run. No model sees it.")

    with st.form(state.key("true network"), clear_on_submit=True, border=False):
        upload = st.file_uploader(
            "True network", help="A table with the columns source and target, or SNAP’s format."
        )
        if st.form_submit_button("Score against it") and upload:
            with messages(), saved([upload]) as (path,):
                attach_truth(run, read_edges(path))
                st.rerun()


_TOP_K_MEASURES = ("precision", "recall", "f1")
_FIGURES = (
    ("Average precision", "average_precision", "The area under the curve below."),
    ("Significant edges that are true", "significant_precision", "Their precision."),
    ("True edges that are significant", "significant_recall", "Their recall."),
)


@st.cache_resource(max_entries=3, show_spinner=False, hash_funcs={Run: loaded.identity})
def _numbered_truth(run: Run, changed: int) -> pd.DataFrame:
    truth = numbered(run.read_table(TRUTH), loaded.network(run).names)
    return truth[truth["tail"] != truth["head"]]
