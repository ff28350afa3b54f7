"""The import report on a page."""

import re
from collections.abc import Callable
from dataclasses import fields

import pandas as pd
import streamlit as st

from eventlens.charts.profile import histogram
from eventlens.intake import Options, Report, csv_bytes
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download, number, show_table
from eventlens.ui.text import plain

_FLAG = re.compile(
    rf"--({'|'.join(each.name.replace('_', '-') for each in fields(Options))})(?![\w-])"
)


def label_of(field: str) -> str:
    return field.replace("_", " ").replace("-", " ").capitalize()


def worded(message: str) -> str:
    """A message of the reader's as Markdown, with controls in place of flags."""
    message = re.sub(r" \(--[a-z][^()]*\)", "", message)
    return plain(_FLAG.sub(lambda flag: f"“{label_of(flag[1])}”", message))


def show_warnings(report: Report) -> None:
    for warning in report.warnings:
        st.warning(worded(warning), icon=":material/warning:")


def show_figures(report: Report, dropped: Callable[[], pd.DataFrame], owner: str) -> None:
    counts = {noun: count for noun, count in report.counts.items() if count}
    with st.container(horizontal=True, gap="medium"):
        for noun, count in counts.items():
            st.metric(noun.capitalize(), f"{count:,}", width="content")
    is_log = "events" in counts
    # As code, a time is copied exactly as Slice takes it.
    st.write(
        f"Kept {report.kept:,} of {report.rows:,} rows, from `{report.first_time}` to "
        f"`{report.last_time}`. {report.tie_share:.1%} of {'events' if is_log else 'orders'} "
        "have the same time as the one before."
    )
    st.write("\n".join(f"- {worded(note)}" for note in report.notes))
    if report.drops:
        _show_drops(report)
        meaning = "Every row that was not kept, with its line and the reason."
        download("Dropped rows", lambda: csv_bytes(dropped()), owner, "dropped.csv", meaning)
    left, right = st.columns(2)
    steps, wholes = ("Events", "Sequences") if is_log else ("Orders", "Customers")
    lengths = f"{steps} {'in a sequence' if is_log else 'of a customer'}"
    gaps = f"Gap between {steps.lower()} ({report.gap_unit or 'the file’s own unit'})"
    with left:
        show_chart(histogram(report.lengths, lengths, wholes), "lengths")
    with right:
        show_chart(histogram(report.gaps, gaps, "Gaps"), "gaps")


def show_rows(table: pd.DataFrame, count: int) -> None:
    first = table.head(count).dropna(axis="columns", how="all")
    show_table(first, dict.fromkeys(first.columns), row_height=28)


def _show_drops(report: Report) -> None:
    rows = [
        (*(("", None) if index else (drop.reason, drop.rows)), example.place, example.text)
        for drop in report.drops
        for index, example in enumerate(drop.examples)
    ]
    columns = {
        "reason": "Dropped because",
        "rows": number("Rows", "localized"),
        "place": "For example",
        "text": st.column_config.TextColumn("Which reads", width="large"),
    }
    show_table(pd.DataFrame(rows, columns=list(columns)), columns, row_height=28)
