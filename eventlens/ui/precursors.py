"""The Early warnings tab: a target and a horizon, the rules that warn, and their time line."""

import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.precursors import MOST_LANES, busiest, marks, timeline
from eventlens.findings.precursors import (
    CHANCE_REASONS,
    counting_note,
    cut_on_file_clock,
    precursor_finding,
    span_text,
)
from eventlens.intake.clock import read_span
from eventlens.periods import on_file_clock, with_file_clock
from eventlens.runs import Dataset, Run
from eventlens.runs.jobs.stream import additions, with_later_events
from eventlens.ui import session, state
from eventlens.ui.display import download_table, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.result import show_finding
from eventlens.ui.text import plain
from eventlens.wording import Column, counted
from lantern_core import Precursors

_MOST_LISTED = 5000  # markers to choose from, and sequences
_USUAL_HORIZONS = {"1min": 60, "10min": 600, "1h": 3600, "6h": 21_600, "1d": 86_400, "7d": 604_800}
_COLUMNS = {
    "markers": Column("Rule", meaning="It fires when all its markers have come within the window."),
    "window": Column("Window"),
    "verdict": Column("Beats chance"),
    "precision": Column("Precision", ".1%", "The share of its warnings that a failure followed."),
    "chance_precision": Column(
        "By chance", ".1%", "The precision that rhythms, relapses, storms or busy sequences give."
    ),
    "chance_reason": Column("Chance from", meaning="Of those, the one that gives the most."),
    "recall": Column("Recall", ".1%", "The share of the failures that it warned of."),
    "median_lead": Column("Median lead"),
    "false_warnings": Column("False warnings", ",d"),
}


def show_precursors(run: Run, dataset: Dataset) -> None:
    """The tab on what warns of a chosen marker in `dataset`."""
    table = _events(run, dataset)
    dated = table["time"].dtype.kind == "M"
    targets, usual = _choices(run, dataset)
    form = "Such as 30min, 2h or 2d." if dated else "A number, in the unit of the log’s times."
    left, middle, right = st.columns([2, 1, 1])
    target = left.selectbox(
        "Warn of",
        index=None,
        placeholder="Choose the failure’s marker",
        **state.one_of("target", targets, None, of="file"),
    )
    within = middle.text_input(
        "Within",
        help=f"The horizon: a warning is right if the failure follows this soon. {form}",
        **state.linked("within", usual, of="file"),
    )
    lead = right.text_input(
        "Least lead",
        placeholder="Any",
        help=f"The time that you need to act. Later warnings do not count. {form}",
        **state.linked("lead", "", of="file"),
    )
    if target is None:
        st.info(
            "Choose a marker to see what warns of it: one other marker, or two or three within a "
            "window. Rules are chosen on the earlier part of the log, and scored on the later."
        )
        return
    with messages():
        horizon = read_span(within, dated, "horizon")
        least = read_span(lead, dated, "lead") if lead.strip() else 0
        _show_rules(_find(run, dataset, str(target), horizon, least), table, dataset.name)


_per_log = st.cache_resource(
    max_entries=3,
    show_spinner="Looking for rules",
    hash_funcs={
        Run: lambda it: (session.identity(it), [each.id for each in additions(it)]),
        Dataset: lambda it: it.fingerprint,
    },
)


@_per_log
def _events(run: Run, dataset: Dataset) -> pd.DataFrame:
    """The run's own data set stands for its stream, with the later files."""
    if dataset.fingerprint == run.dataset.fingerprint and additions(run):
        return with_later_events(run)
    return session.table(dataset)


@_per_log
def _choices(run: Run, dataset: Dataset) -> tuple[dict[str, str], str]:
    """The markers with their labels, and a horizon to start from."""
    table = _events(run, dataset)
    counts = table["marker"].astype("str").value_counts().head(_MOST_LISTED).sort_index()
    labels = {name: f"{name} ({counted(count, 'event')})" for name, count in counts.items()}
    times = table.groupby("sequence_id", observed=True)["time"]
    lasted = Clock().spans(times.max() - times.min()).median()
    span = lasted / 200 if session.network(run).model.is_stream else lasted / 2
    if table["time"].dtype.kind != "M":
        return labels, f"{float(f'{span or 1:.1g}'):.15g}"
    return labels, next((text for text, size in _USUAL_HORIZONS.items() if size >= span), "30d")


@_per_log
def _find(
    run: Run,
    dataset: Dataset,
    target: str,
    within: float | pd.Timedelta,
    lead: float | pd.Timedelta,
) -> Precursors:
    return session.network(run).model.precursors(_events(run, dataset), target, within, lead=lead)


def _show_rules(found: Precursors, table: pd.DataFrame, owner: str) -> None:
    show_finding(precursor_finding(found))
    scored = found.scored
    if not scored.empty:
        spans = {
            name: ["" if pd.isna(it) else span_text(it, found.dated) for it in scored[name]]
            for name in ("window", "median_lead")
        }
        names = scored["markers"].mask(
            scored["is_best_single"], scored["markers"] + " (best single marker)"
        )
        verdicts = scored["beats_chance"].map({True: "Yes", False: "No"})
        reasons = scored["chance_reason"].map(CHANCE_REASONS)
        shown = scored.assign(markers=names, verdict=verdicts, chance_reason=reasons, **spans)
        show_table(shown, _COLUMNS)
    st.caption(plain(counting_note(found, table)))
    if not found.rules.empty:
        download_table("The rules", found.rules, owner, "rules.csv")
    if not scored.empty:
        _show_timeline(found, table, owner)


def _show_timeline(found: Precursors, table: pd.DataFrame, owner: str) -> None:
    asked = ("file", "target", "within", "lead")
    left, right = st.columns(2)
    rules = found.scored["markers"].tolist()
    rule = left.selectbox("Time line of", **state.one_of("rule", rules, of=asked))
    every = marks(found.warnings, found.failures, str(rule))
    sequences = busiest(every)
    lanes = right.multiselect(
        "Sequences",
        placeholder="Those with the most failures" if len(sequences) > MOST_LANES else "All",
        **state.some_of("lanes", sequences[:_MOST_LISTED], of=(*asked, "rule")),
    )
    lanes = lanes or sequences[:MOST_LANES]
    local = every.assign(time=on_file_clock(every["time"], table))
    show_chart(timeline(local, lanes, cut_on_file_clock(found, table)), "warnings")
    notes = ["Drag across the chart to zoom in."]
    if found.cut is not None:
        notes.insert(0, "The figures above come from the shaded time alone.")
    if len(lanes) < len(sequences):
        notes.insert(
            0, f"{len(lanes):,} of the {len(sequences):,} sequences with a warning or a failure."
        )
    st.caption(" ".join(notes))
    download_table("This time line", with_file_clock(every, table, "time"), owner, "warnings.csv")
