"""Scoring a run against a true network that the user has."""

import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import precision_recall
from eventlens.charts.network.selection import OUTCOMES, against_truth, numbered
from eventlens.findings import event_tables as tables
from eventlens.findings.events import truth_finding
from eventlens.intake import read_edges
from eventlens.runs import Run
from eventlens.runs.jobs.network import (
    attach_truth,
    remove_truth,
    results,
    stored_truth,
    truth_warning,
)
from eventlens.runs.run import TRUTH
from eventlens.ui import session, state
from eventlens.ui.display import download_table, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.labels import confirm_deletion
from eventlens.ui.text import plain
from eventlens.ui.uploads import saved
from eventlens.wording import Column, percent
from lantern_core.results import TruthScores

_FORMATS = "A table with the columns source and target, a square matrix, or SNAP’s format."


def true_edges(run: Run) -> pd.DataFrame | None:
    """The true network of a `run`, with `tail` and `head`, or None if it was given none."""
    return _truth(run, version)[0] if (version := _version(run)) else None


def show_unknown_names(run: Run) -> None:
    """Warn of the names in a `run`'s true network that its log lacks, if there are any."""
    if (version := _version(run)) and (warning := _truth(run, version)[1]):
        st.warning(plain(warning), icon=":material/warning:")


def show_truth(run: Run) -> None:
    """The True network tab of a `run`: its scores, and the controls that give or remove one."""
    truth, measured = true_edges(run), results(run)
    if truth is None or measured.truth is None:
        st.write("If you know the true network, upload it to score this run. No model sees it.")
        _offer_upload(run, "True network")
        return
    show_unknown_names(run)
    _show_scores(measured.truth, measured.log.markers)
    _show_outcomes(run, truth)
    _offer_upload(run, "Another true network, in place of this one")
    with st.container(horizontal=True):
        download_table("The true network", truth[["source", "target"]], run.name, "truth.csv")
        question = "Remove the true network and its scores? The run itself stays as it is."
        meaning, key = "Stop scoring this run.", f"truth-{run.id}-{_version(run)}"
        if confirm_deletion(question, meaning, key=key, label="Remove the true network"):
            remove_truth(run)
            st.rerun()


def _show_scores(scores: TruthScores, markers: int) -> None:
    chance = tables.chance_precision(scores, markers)
    by_chance = percent(chance) if chance >= 0.001 else "under 0.1%"
    st.write(f"{truth_finding(scores)} Random pairs would score {by_chance}.")
    figures = (
        ("Average precision", scores.average_precision, "The area under the curve below."),
        ("Significant edges that are true", scores.significant_precision, "Their precision."),
        ("True edges that are significant", scores.significant_recall, "Their recall."),
    )
    for column, (label, share, meaning) in zip(st.columns(3), figures, strict=True):
        column.metric(label, None if share is None else percent(share), help=meaning)
    chart, table = st.columns([3, 2])
    with chart:
        show_chart(precision_recall(tables.truth_curve(scores), chance), "precision-recall")
    with table:
        st.caption("Keeping each marker’s K strongest effects")
        shares = {name: Column(name.capitalize(), ".1%") for name in ("precision", "recall", "f1")}
        show_table(pd.DataFrame(scores.top_k), {"k": Column("K")} | shares)


def _show_outcomes(run: Run, truth: pd.DataFrame) -> None:
    table = against_truth(session.network(run).edges, truth)
    counts = table["outcome"].value_counts()
    labels = {it: f"{it.capitalize()} ({counts.get(it, 0):,})" for it in OUTCOMES}
    outcome = st.segmented_control(
        "Edges",
        required=True,
        help="Right and wrong ones are significant. Missed ones are true, and not significant. "
        "On the Graph tab, “Colour by the truth” draws them.",
        **state.one_of("outcome", labels),
    )
    columns = tables.ENDS | {"score": Column("Strength", ",.1f")}
    if outcome == "missed":
        columns["reason"] = Column("Why it was missed")
    if outcome in counts:
        show_table(table[table["outcome"] == outcome], columns)
    else:
        st.caption(f"No edge is {outcome}.")
    download_table("Right, wrong and missed edges", table, run.name, "against-truth.csv")


def _offer_upload(run: Run, label: str) -> None:
    upload = st.file_uploader(label, help=_FORMATS, key=state.key("true network", _version(run)))
    meaning = "Choose a file first." if upload is None else "The model stays as it is."
    if st.button("Score against it", disabled=upload is None, help=meaning) and upload:
        with messages(), saved([upload]) as (path,):
            attach_truth(run, read_edges(path))
            st.rerun()


def _version(run: Run) -> int | None:
    """A number that changes with the stored true network, or None if there is none."""
    path = run.folder / TRUTH
    return path.stat().st_mtime_ns if path.exists() else None


@st.cache_resource(max_entries=3, show_spinner=False, hash_funcs={Run: session.identity})
def _truth(run: Run, version: int) -> tuple[pd.DataFrame, str]:
    """The edges that are scored, and a warning about names that the log lacks."""
    truth: pd.DataFrame = stored_truth(run)
    truth = truth[truth["source"] != truth["target"]].drop_duplicates(["source", "target"])
    return numbered(truth, session.network(run).names), truth_warning(truth, session.data(run))
