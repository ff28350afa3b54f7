"""Scoring a run against a true network that the user has."""

import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import precision_recall
from eventlens.charts.network.selection import OUTCOMES, against_truth, numbered
from eventlens.findings import truth_finding
from eventlens.intake import read_edges
from eventlens.runs import Run
from eventlens.runs.jobs.truth import attach_truth, remove_truth, stored_truth, truth_warning
from eventlens.runs.results import TRUTH
from eventlens.ui import loaded, state
from eventlens.ui.figures import show_chart
from eventlens.ui.frame import messages
from eventlens.ui.labels import confirm_deletion
from eventlens.ui.tables import download_table, number, show_table
from eventlens.ui.text import plain
from eventlens.ui.uploads import saved
from eventlens.wording import percent

TRUTH_HELP = "A table with the columns source and target, a square matrix, or SNAP’s format."
_FIGURES = (
    ("Average precision", "average_precision", "The area under the curve below."),
    ("Significant edges that are true", "significant_precision", "Their precision."),
    ("True edges that are significant", "significant_recall", "Their recall."),
)


def true_edges(run: Run) -> pd.DataFrame | None:
    return _truth(run, version)[0] if (version := _version(run)) else None


def show_unknown_names(run: Run) -> None:
    if (version := _version(run)) and (warning := _truth(run, version)[1]):
        st.warning(plain(warning), icon=":material/warning:")


def show_truth(run: Run) -> None:
    truth, metrics = true_edges(run), run.metrics()
    if truth is None or "truth" not in metrics:
        st.write("If you know the true network, upload it to score this run. No model sees it.")
        _offer_upload(run, "True network")
        return
    show_unknown_names(run)
    _show_scores(metrics["truth"], metrics["log"]["markers"])
    _show_outcomes(run, truth)
    _offer_upload(run, "Another true network, in place of this one")
    with st.container(horizontal=True):
        download_table("The true network", truth[["source", "target"]], run.name, "truth.csv")
        question = "Remove the true network and its scores? The run itself stays as it is."
        meaning, key = "Stop scoring this run.", f"truth-{run.id}-{_version(run)}"
        if confirm_deletion(question, meaning, key=key, label="Remove the true network"):
            remove_truth(run)
            st.rerun()


def _show_scores(scores: dict, markers: int) -> None:
    chance = min(scores["true_edges"] / max(markers * (markers - 1), 1), 1)
    guess = percent(chance) if chance >= 0.001 else "under 0.1%"
    st.write(f"{truth_finding(scores)} Random pairs would score {guess}.")
    for column, (label, key, meaning) in zip(st.columns(3), _FIGURES, strict=True):
        column.metric(label, None if scores[key] is None else percent(scores[key]), help=meaning)
    chart, table = st.columns([3, 2])
    with chart:
        curve = pd.DataFrame(scores["curve"], columns=["recall", "precision"])
        show_chart(precision_recall(curve, chance), "precision-recall")
    with table:
        st.caption("Keeping each marker’s K strongest effects")
        shares = {it: number(it.capitalize(), "percent") for it in ("precision", "recall", "f1")}
        show_table(pd.DataFrame(scores["top_k"]), {"k": "K"} | shares)


def _show_outcomes(run: Run, truth: pd.DataFrame) -> None:
    table = against_truth(loaded.network(run).edges, truth)
    counts = table["outcome"].value_counts()
    labels = {it: f"{it.capitalize()} ({counts.get(it, 0):,})" for it in OUTCOMES}
    outcome = st.segmented_control(
        "Edges",
        required=True,
        help="Right and wrong ones are significant. Missed ones are true, and not significant. "
        "On the Graph tab, “Colour by the truth” draws them.",
        **state.one_of("outcome", labels),
    )
    columns = {"source": "Cause", "target": "Effect", "score": number("Strength", "%.1f")}
    why = {"reason": "Why it was missed"} if outcome == "missed" else {}
    show_table(table[table["outcome"] == outcome], columns | why)
    download_table("Right, wrong and missed edges", table, run.name, "against-truth.csv")


def _offer_upload(run: Run, label: str) -> None:
    upload = st.file_uploader(label, help=TRUTH_HELP, key=state.key("true network", _version(run)))
    meaning = "Choose a file first." if upload is None else "The model stays as it is."
    if st.button("Score against it", disabled=upload is None, help=meaning) and upload:
        with messages(), saved([upload]) as (path,):
            attach_truth(run, read_edges(path))
            st.rerun()


def _version(run: Run) -> int | None:
    path = run.folder / TRUTH
    return path.stat().st_mtime_ns if path.exists() else None


@st.cache_resource(max_entries=3, show_spinner=False, hash_funcs={Run: loaded.identity})
def _truth(run: Run, version: int) -> tuple[pd.DataFrame, str]:
    """The edges that are scored, and a warning about names that the log lacks."""
    truth: pd.DataFrame = stored_truth(run)
    truth = truth[truth["source"] != truth["target"]].drop_duplicates(["source", "target"])
    return numbered(truth, loaded.network(run).names), truth_warning(truth, loaded.data(run))
