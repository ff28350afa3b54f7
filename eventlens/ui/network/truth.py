"""Scoring a run against a true network that the user has."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import precision_recall
from eventlens.charts.network.selection import OUTCOMES, against_truth, numbered
from eventlens.failures import EXPECTED, describe
from eventlens.findings import truth_finding
from eventlens.intake import read_edges, read_topology
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs.network import (
    attach_truth,
    check_topology,
    check_truth,
    remove_truth,
    stored_truth,
    topology_warning,
    truth_warning,
)
from eventlens.runs.run import TOPOLOGY, TRUTH, Inputs
from eventlens.ui import session, state, uploads
from eventlens.ui.display import download_table, number, show_chart, show_table
from eventlens.ui.frame import messages, show_refusal
from eventlens.ui.labels import confirm_deletion
from eventlens.ui.text import plain
from eventlens.ui.uploads import saved
from eventlens.wording import counted, percent

# MERGED truth
# Scoring a run against a true network that the user has.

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


@st.cache_resource(max_entries=3, show_spinner=False, hash_funcs={Run: session.identity})
def _truth(run: Run, version: int) -> tuple[pd.DataFrame, str]:
    """The edges that are scored, and a warning about names that the log lacks."""
    truth: pd.DataFrame = stored_truth(run)
    truth = truth[truth["source"] != truth["target"]].drop_duplicates(["source", "target"])
    return numbered(truth, session.network(run).names), truth_warning(truth, session.data(run))


# MERGED inputs
# The tables that a run on an event log may be given beside it: a topology and a true network.


@dataclass(frozen=True)
class _Input:
    name: str  # in the address
    label: str
    row: str
    meaning: str
    read: Callable[..., pd.DataFrame]
    check: Callable[[pd.DataFrame, pd.DataFrame], None]
    warning: Callable[[pd.DataFrame, pd.DataFrame], str]


_INPUTS = {
    TOPOLOGY: _Input(
        "topology",
        "Topology",
        "link",
        "Which sequences, such as hosts, are neighbours: the columns source and target, or a "
        "square matrix. An event may then cause one in a neighbouring sequence.",
        read_topology,
        check_topology,
        topology_warning,
    ),
    TRUTH: _Input(
        "truth",
        "True network",
        "edge",
        f"To score the run against. No model sees it. {TRUTH_HELP}",
        read_edges,
        check_truth,
        truth_warning,
    ),
}


def choose_inputs(dataset: Dataset, like: Run | None) -> Inputs | None:
    """Those of `like`, unless the user replaces or removes them. None while one is refused."""
    carried, chosen, refused = like.inputs() if like else {}, {}, False
    for column, (file, kind) in zip(st.columns(2), _INPUTS.items(), strict=True):
        with column:
            try:
                if (table := _choose(kind, carried.get(file), dataset)) is not None:
                    chosen[file] = table
            except EXPECTED as error:
                show_refusal(plain(describe(error)))
                refused = True
    return None if refused else chosen


def _choose(kind: _Input, carried: pd.DataFrame | None, dataset: Dataset) -> pd.DataFrame | None:
    key = state.value(kind.name, None)
    if not (paths := uploads.files(key)) and key:
        state.warn(f"The file of the {kind.label.lower()} is no longer kept. Upload it again.")
    if not paths and (carried is None or key is not None):
        widget = state.key(kind.name)

        @state.while_open
        def hold() -> None:
            if upload := st.session_state[widget]:
                state.change(kind.name, uploads.hold([upload]))

        st.file_uploader(f"{kind.label} (optional)", help=kind.meaning, key=widget, on_change=hold)
        return None
    with st.container(border=True):
        origin = paths[0].name if paths else "kept from the earlier run"
        st.write(f"**{kind.label}**: {plain(origin)}")
        summary = st.container()
        st.button(
            f"Remove the {kind.label.lower()}",
            on_click=state.change,
            args=[kind.name, None if carried is None else ""],
            help="Train without it, or upload another.",
        )
    table: pd.DataFrame = kind.read(paths[0]) if paths else carried
    log = session.table(dataset)
    kind.check(table, log)
    summary.caption(counted(len(table), kind.row))
    if warning := kind.warning(table, log):
        st.warning(plain(warning), icon=":material/warning:")
    return table
